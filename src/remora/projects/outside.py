"""Switches that were flipped behind the service's back: in the settings, or by a host that could not reach it."""

import json
import logging
import threading

from sqlalchemy import func, select

from remora import clock
from remora.app import App
from remora.errors import Invalid
from remora.projects.finding import project_for
from remora.projects.scopes import USER_WIDE
from remora.projects.switches import BY_DEFAULT, EVERYWHERE, Switches, flip
from remora.projects.tables import switches
from remora.settings import Settings

log = logging.getLogger(__name__)


class OutsideFlips:
    def __init__(self, app: App) -> None:
        self._app = app
        self._noted: Settings | None = None
        self._lock = threading.Lock()

    def take_in(self) -> None:
        """Record them with the time they were made. Call this before consulting the switches."""
        with self._lock:
            if (settings := self._app.settings) is not self._noted:
                self._note_settings(settings)
                self._noted = settings
            if self._app.home.left_switches.is_dir():
                self._note_left_by_hosts()

    def _note_settings(self, settings: Settings) -> None:
        config = self._app.home.config
        with self._app.db.write() as connection:
            before = Switches(connection, settings, None)
            own = (switches.c.project_id == USER_WIDE, switches.c.session.in_(["", self._app.db.node]))
            last = connection.scalar(select(func.max(switches.c.time)).where(*own))
            saved = config.stat().st_mtime_ns // 1_000_000 if config.exists() else 0
            # A file no newer than the last flip means that the change came through the environment.
            time = min(saved, clock.now()) if saved > (last or 0) else clock.now()
            for name, enabled in ((EVERYWHERE, settings.capture), (BY_DEFAULT, not settings.opt_in_only)):
                if enabled != (before.setting_at(name, None) is not False):
                    flip(connection, USER_WIDE, self._app.db.node, name, enabled, time)

    def _note_left_by_hosts(self) -> None:
        for file in sorted(self._app.home.left_switches.glob("*.json")):
            try:
                left = json.loads(file.read_bytes())
                project, time = project_for(self._app, left["workspace"]), int(left["at"])
                session = left["session"] if left["level"] == "session" else ""
            except (ValueError, KeyError, TypeError, Invalid):
                log.exception("Cannot read the switch in %s", file)
                file.replace(file.with_suffix(".bad"))
                continue
            with self._app.db.write() as connection:
                for feature in {"capture", "recall"} & left.keys():
                    flip(connection, project, session, feature, bool(left[feature]), time)
            file.unlink()
