"""Since when the user has agreed to this provider. What was said earlier is sent only at their request."""

import json
import os
import threading
from contextlib import suppress

from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.files import write_atomic
from remora.jobs.queue import CHORES
from remora.llm.tables import model_choice
from remora.store.database import insert_missing
from remora.store.ids import derived_id


class _Consent:
    """Kept in a file, so that it can be noted from inside a transaction and no restored database moves it."""

    def __init__(self, app: App) -> None:
        self._app, self._file = app, app.home.root / "model-choice.json"
        self._noting = threading.Lock()
        self._choice: str | None = None
        self._since: int | None = None
        self._reported: str | None = None

    def since(self) -> int | None:
        settings = self._app.settings
        choice = f"{settings.llm} {settings.llm_url if settings.llm == 'endpoint' else ''}"
        with self._noting:
            if choice != self._choice:
                self._since = None if settings.llm == "off" else self._recorded(choice) or self._record(choice)
                if self._since is None:
                    self._file.unlink(missing_ok=True)
                self._choice = choice
            return self._since

    def report(self) -> None:
        """Tells the other nodes, once for each choice. A different one, or none, ends what they agreed on."""
        self.since()
        with self._noting:
            choice, since = derived_id("choice", self._choice or ""), self._since
        if choice != self._reported:
            with self._app.db.write() as connection:
                connection.execute(model_choice.delete().where(model_choice.c.choice != choice))
                insert_missing(connection, model_choice, [{"choice": choice, "since": since}] if since else [])
            self._reported = choice

    def _of_other_nodes(self, choice: str) -> int | None:
        """A node that joins, or replaces another, would otherwise drop all that is waiting for the model."""
        if not self._app.db.shared:
            return None
        with self._app.db.read() as connection:
            since = connection.scalar(select(model_choice.c.since).filter_by(choice=derived_id("choice", choice)))
        return int(since) if since else None

    def _recorded(self, choice: str) -> int | None:
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
            return int(json.loads(self._file.read_bytes())[choice])
        return None

    def _record(self, choice: str) -> int:
        """A moment at which the choice had certainly been made, whether by a command, an edit or a variable."""
        config = self._app.home.config
        made = config.stat().st_mtime if config.exists() else 0
        if os.environ.get("REMORA_LLM") or os.environ.get("REMORA_LLM_URL"):
            import psutil

            made = max(made, psutil.Process().create_time())
        since = self._of_other_nodes(choice) or min(int(made * clock.SECOND), clock.now())
        write_atomic(self._file, json.dumps({choice: since}))
        return since


def chosen_since(app: App) -> int | None:
    """When the present provider was picked, or None if there is none."""
    return app.part(_Consent).since()


def _report_choice(app: App) -> None:
    app.part(_Consent).report()


CHORES.append(_report_choice)
