"""Which of the server's projects each of this home's is."""

import json
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from remora import clock
from remora.errors import Invalid
from remora.files import write_atomic
from remora.store.ids import derived_id


@dataclass
class Offer:
    """Projects on the server that have a repository's git remote."""

    names: dict[str, str]
    """By id."""
    session: str | None = None
    """The one conversation in which the user is told."""
    told: bool = False

    def text(self) -> str:
        listed = ", ".join(f"{name} ({id_})" for id_, name in self.names.items())
        command = "remora link " + (next(iter(self.names)) if len(self.names) == 1 else "ID")
        return f"The server has a project with this repository's git remote: {listed}. To use it here: `{command}`."


class Upload(NamedTuple):
    id: str
    """On the server."""
    new: bool


@dataclass
class _Saved:
    links: dict[str, str] = field(default_factory=dict)
    offers: dict[str, Offer] = field(default_factory=dict)
    progress: dict[str, Any] = field(default_factory=dict)


class Links:
    def __init__(self, file: Path, person: str) -> None:
        self._file, self._person = file, person
        self._lock = threading.Lock()
        try:
            saved = json.loads(file.read_bytes())
            offers = {project: Offer(**each) for project, each in saved["offers"].items()}
            self._saved = _Saved(saved["links"], offers, saved["progress"])
        except FileNotFoundError:
            self._saved = _Saved()
        except (ValueError, KeyError, TypeError):
            raise Invalid(f"{file} is damaged. Delete it, then run `remora link` in each shared project.") from None

    def there(self, project: str) -> str:
        return self._saved.links.get(project) or self.own(project)

    def own(self, project: str) -> str:
        """The id that it has until it is linked. Nobody has to ask the server for it, so it works offline."""
        return derived_id("p", self._person, project)

    def is_linked(self, project: str) -> bool:
        return project in self._saved.links

    def link(self, project: str, there: str | None) -> None:
        with self._lock:
            self._saved.links.pop(project, None)
            if there:
                self._saved.links[project] = there
            self._save()

    def offer_for(self, project: str | None) -> Offer | None:
        offer = self._saved.offers.get(project or "")
        return offer if offer and offer.names and project not in self._saved.links else None

    def offer(self, project: str, names: dict[str, str]) -> None:
        with self._lock:
            before = self._saved.offers.get(project, Offer({}))
            if names != before.names:
                self._saved.offers[project] = Offer(names, before.session, before.told)
                self._save()

    def make_offer(self, project: str | None, session: str | None, *, telling: bool) -> Offer | None:
        """The offer, if it is to be shown now: for one conversation, and in words only once."""
        with self._lock:
            offer = self.offer_for(project)
            if offer is None or session is None or offer.session not in (None, session) or (telling and offer.told):
                return None
            if offer.session is None or telling:
                offer.session, offer.told = session, offer.told or telling
                self._save()
            return offer

    def progress(self, project: str, work: str) -> Any:
        """How far some work on the server's project has come."""
        return self._saved.progress.get(f"{self.there(project)} {work}")

    def note_progress(self, project: str, work: str, value: Any) -> None:
        with self._lock:
            if value != self.progress(project, work):
                self._saved.progress[f"{self.there(project)} {work}"] = value
                self._save()

    def uploads(self, project: str) -> dict[str, Upload]:
        """What has been sent to the server's project, by its id here."""
        return {id_: Upload(*each) for id_, each in (self.progress(project, f"uploads {project}") or {}).items()}

    def note_uploads(self, project: str, sent: dict[str, Upload]) -> None:
        self.note_progress(project, f"uploads {project}", sent)

    def originals(self, id_: str) -> list[tuple[str, str]]:
        """The project and the id here of whatever has this id on the server since it was uploaded."""
        with self._lock:
            sent = [(key.partition(" uploads ")[2], each) for key, each in self._saved.progress.items()]
        return [(project, own) for project, each in sent if project for own in each if each[own][0] == id_]

    @property
    def last_capture(self) -> int | None:
        return self._saved.progress.get("capture")

    def note_capture(self) -> None:
        """To the minute, so that few turns wait for the disk."""
        with self._lock:
            if abs(clock.now() - (self.last_capture or 0)) > 60 * clock.SECOND:
                self._saved.progress["capture"] = clock.now()
                self._save()

    def _save(self) -> None:
        write_atomic(self._file, json.dumps(asdict(self._saved), indent=2))
