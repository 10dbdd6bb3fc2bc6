"""Whether capture and recall are on.

A conversation's switch beats its project's, which beats the default. The settings can turn either off everywhere.
"""

from collections import defaultdict
from typing import Literal

from sqlalchemy import Connection, bindparam, func, select

from remora import clock
from remora.projects.scopes import USER_WIDE
from remora.projects.tables import switches
from remora.settings import Settings
from remora.store.database import put
from remora.store.sharing import node_of

Feature = Literal["capture", "recall"]

# The history of the two settings that govern capture is kept as switches of the user-wide scope.
# Each node has its own settings, so its name stands in the place of a session.
EVERYWHERE, BY_DEFAULT = "capture everywhere", "capture by default"

_FLIPS = (
    select(switches)
    .where(
        switches.c.project_id.in_([bindparam("project"), USER_WIDE]),
        switches.c.session.in_(["", bindparam("session"), bindparam("parent"), bindparam("node")]),
    )
    .order_by(switches.c.time.desc())
)


class Switches:
    def __init__(
        self,
        connection: Connection,
        settings: Settings,
        project: str | None,
        session: str | None = None,
        parent: str | None = None,
    ) -> None:
        """A fork follows its `parent` until it is switched itself."""
        self._settings = settings
        self._levels = [(project, name) for name in (session, parent) if name] + [(project, "")]
        self._flips: dict[tuple[str | None, str, str], list[tuple[int, bool]]] = defaultdict(list)
        self._node = node_of(connection)
        wanted = {"project": project, "session": session, "parent": parent, "node": self._node}
        for flip in connection.execute(_FLIPS, wanted):
            self._flips[flip.project_id, flip.session, flip.feature].append((flip.time, flip.enabled))

    def on(self, feature: Feature) -> bool:
        chosen = self._chosen(feature, None)
        return bool(getattr(self._settings, feature)) and (not self._settings.opt_in_only if chosen is None else chosen)

    @property
    def ahead_of_clock(self) -> bool:
        """The clock was set back past a flip, so a message's time no longer tells which side of it it is on."""
        return any(flips[0][0] > clock.now() for flips in self._flips.values())

    def captured_at(self, time: int) -> bool:
        if not self._flips:
            return True
        if self.setting_at(EVERYWHERE, time) is False:
            return False
        chosen = self._chosen("capture", time)
        return self.setting_at(BY_DEFAULT, time) is not False if chosen is None else chosen

    def setting_at(self, name: str, time: int | None) -> bool | None:
        own = self._value((USER_WIDE, self._node, name), time)
        # What was imported from another home has no node.
        return self._value((USER_WIDE, "", name), time) if own is None else own

    def _chosen(self, feature: Feature, time: int | None) -> bool | None:
        values = (self._value((*level, feature), time) for level in self._levels)
        return next((value for value in values if value is not None), None)

    def _value(self, switch: tuple[str | None, str, str], time: int | None) -> bool | None:
        return next((enabled for since, enabled in self._flips.get(switch, ()) if time is None or since <= time), None)


def flip(connection: Connection, project: str, session: str, feature: str, enabled: bool, time: int) -> None:
    switch = {"project_id": project, "session": session, "feature": feature}
    last = connection.scalar(select(func.max(switches.c.time)).filter_by(**switch))
    put(connection, switches, **switch, time=time, enabled=enabled)
    # The clock was set back. The newest decision must still be the last.
    if last is not None and last > max(time, clock.now()):
        put(connection, switches, **switch, time=last + 1, enabled=enabled)
