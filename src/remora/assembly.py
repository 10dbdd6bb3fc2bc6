"""Puts the packages together: each declares its tables, operations and jobs in modules with those names."""

from functools import cache
from importlib import import_module
from pathlib import Path

from remora.app import App
from remora.home import Home
from remora.settings import load_settings
from remora.store import audit
from remora.store.troubles import require_database


@cache
def load_declarations() -> None:
    package = Path(__file__).parent
    for file in sorted(package.rglob("*.py")):
        if file.stem.endswith(("tables", "operations", "jobs")):
            import_module(".".join(("remora", *file.relative_to(package).with_suffix("").parts)))


def open_app(home: Home, *, by_hand: bool = False) -> App:
    load_declarations()
    if load_settings(home).database_url is None:
        require_database(home)
    app = App(home, by_hand=by_hand)
    with app.db.read() as connection:
        audit.resume(connection)
    return app
