"""When each host last called from inside, which is the proof that it loads Remora."""

from remora import clock
from remora.app import App
from remora.hosts.tables import sightings
from remora.store.database import put


def note_sighting(app: App, host: str, place: str, version: str) -> None:
    with app.db.write() as connection:
        put(connection, sightings, host=host, place=place, version=version, time=clock.now())
