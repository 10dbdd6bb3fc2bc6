"""Keeps the model that the settings name, without ever making a caller wait for it."""

from __future__ import annotations

import logging
import threading
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from remora.app import App
from remora.errors import Invalid, RemoraError
from remora.jobs.queue import enqueue, wake
from remora.search.embedding.loading import NotDownloaded, Progress, load_model
from remora.search.embedding.model import Model
from remora.search.embedding.queries import projects_with_passages

if TYPE_CHECKING:
    from pydantic import SecretStr

    from remora.search.embedding.backlog import Backlog

log = logging.getLogger(__name__)

State = Literal["ready", "loading", "failed", "off"]

FIRST_RETRY_SECONDS = 5.0
LAST_RETRY_SECONDS = 900.0
_LOADING = "Loading the embedding model"


class _Choice(NamedTuple):
    name: str
    url: str | None
    key: SecretStr | None
    mirror: str | None
    download: bool

    def same_model(self, other: _Choice) -> bool:
        return (self.name, self.url, self.key) == (other.name, other.url, other.key)


class _Status(NamedTuple):
    state: State
    detail: str = ""
    model: Model | None = None


class _Abandoned(Exception):
    """The settings changed, or the service is stopping."""


@dataclass
class _Attempt:
    choice: _Choice
    status: _Status
    abandoned: bool = False
    # Set when a ready model fails or is no longer wanted.
    disturbed: threading.Event = field(default_factory=threading.Event)
    thread: threading.Thread | None = None


class Embeddings:
    def __init__(self, app: App) -> None:
        self._app = app
        self._lock = threading.Lock()
        self._attempt: _Attempt | None = None
        self._backlog: Backlog | None = None
        self._closed = False

    @property
    def model(self) -> Model | None:
        return self._status().model

    @property
    def state(self) -> State:
        return self._status().state

    @property
    def detail(self) -> str:
        """The download's progress, or what is wrong and what to do about it."""
        return self._status().detail

    def start(self) -> None:
        """Begin loading what the settings name, unless that is in hand. Reading any property does this too."""
        try:
            now = self._app.settings
            download = self._app.may_download
            # A machine that is logged in searches on its server.
            name = "off" if self._app.login else now.embedding_model
        except Invalid:
            return  # Whoever needs the settings reports that; the last good choice stands.
        choice = _Choice(name, now.embedding_url, now.embedding_key, now.embedding_mirror, download)
        with self._lock:
            last = self._attempt
            if self._closed or (
                last and (last.choice == choice or (last.status.model and last.choice.same_model(choice)))
            ):
                return
            self._abandon()
            if choice.name.strip().lower() == "off":
                self._attempt = _Attempt(choice, _Status("off", "embedding_model is off, so search is by keyword."))
            else:
                attempt = self._attempt = _Attempt(choice, _Status("loading", _LOADING))
                attempt.thread = threading.Thread(target=self._keep, args=[attempt], name="embedding", daemon=True)
                attempt.thread.start()

    def backlog(self) -> int:
        """How many passages lack a vector of the chosen model."""
        status = self._status()
        if status.state == "off" or self._attempt is None:
            return 0
        return self.waiting_for(status.model.name if status.model else self._attempt.choice.name).count()

    def waiting_for(self, model: str) -> Backlog:
        from remora.search.embedding.backlog import Backlog

        with self._lock:
            if self._backlog is None or self._backlog.model != model:
                self._backlog = Backlog(self._app.db, model)
            return self._backlog

    def report_failure(self, model: Model, error: RemoraError) -> None:
        """Take a model that has stopped working out of use, until it can be loaded again."""
        attempt = self._attempt
        if attempt and attempt.status.model is model:
            attempt.status = _Status("failed", str(error))
            attempt.disturbed.set()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            last = self._abandon()
        if last and last.thread:
            last.thread.join(timeout=2)

    def _status(self) -> _Status:
        self.start()
        attempt = self._attempt
        return attempt.status if attempt else _Status("off")

    def _abandon(self) -> _Attempt | None:
        last, self._attempt = self._attempt, None
        if last:
            last.abandoned = True
            last.disturbed.set()
        return last

    def _keep(self, attempt: _Attempt) -> None:
        pause = FIRST_RETRY_SECONDS
        while not attempt.abandoned:
            attempt.status = self._load(attempt)
            wake()
            if attempt.status.state == "off":
                return
            if attempt.status.state == "ready":
                since = time.monotonic()
                attempt.disturbed.wait()
                attempt.disturbed.clear()
                if time.monotonic() - since > pause:
                    pause = FIRST_RETRY_SECONDS
            if not attempt.abandoned:
                log.warning("%s Trying again in %.0f s.", attempt.status.detail, pause)
                attempt.disturbed.wait(pause)
                pause = min(pause * 2, LAST_RETRY_SECONDS)

    def _load(self, attempt: _Attempt) -> _Status:
        def progress(message: str) -> None:
            if attempt.abandoned:
                raise _Abandoned
            attempt.status = _Status("loading", message)

        try:
            model = self._open(attempt.choice, progress)
            progress(_LOADING)
            # Before it counts as ready, so that status never shows it ready with work left and nothing pending.
            with self._app.db.write() as connection:
                for project in projects_with_passages(connection):
                    enqueue(connection, "embed", project)
        except _Abandoned:
            return _Status("off")
        except NotDownloaded as error:
            return _Status("off", str(error))
        except RemoraError as error:
            return _Status("failed", str(error))
        except Exception as error:
            log.exception("The embedding model cannot be loaded")
            return _Status("failed", f"The embedding model cannot be loaded: {type(error).__name__}: {error}")
        return _Status("ready", model=model)

    def _open(self, choice: _Choice, progress: Progress) -> Model:
        if not choice.url:
            return load_model(choice.name, download=choice.download, mirror=choice.mirror, progress=progress)
        from remora.screening.screen import clean
        from remora.search.embedding.remote import RemoteModel

        key = choice.key.get_secret_value() if choice.key else None
        return RemoteModel(choice.url, choice.name, key, lambda text: clean(text, self._app.settings))
