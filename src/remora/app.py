"""One open home: its settings, its database and the long-lived parts built on them."""

import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from remora.home import Home
from remora.login import Login, LoginFile
from remora.settings import Settings, load_settings
from remora.store.database import Database

Part = TypeVar("Part")


class App:
    def __init__(self, home: Home, *, by_hand: bool = False) -> None:
        """`by_hand` says that a person started the service, not a host."""
        home.create()
        self.home = home
        self.by_hand = by_hand
        self.activity: dict[str, str] = {}
        """Progress of long work, by its name, for status."""
        self.wanted_at = -math.inf
        """When, on the monotonic clock, a client last asked for more than the status."""
        self._loaded: tuple[object, Settings] | None = None
        self._login = LoginFile(home.login)
        self._parts: dict[Callable[[App], Any], Any] = {}
        self._parts_lock = threading.RLock()
        self.db = Database(home, self.settings.database_url)

    @property
    def settings(self) -> Settings:
        """Follows edits to the file."""
        try:
            stat = self.home.config.stat()
            version: object = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
        except FileNotFoundError:
            version = None
        if self._loaded is None or self._loaded[0] != version:
            self._loaded = (version, load_settings(self.home))
        return self._loaded[1]

    @property
    def login(self) -> Login | None:
        """If there is one, memory is on that server."""
        return self._login.current()

    @property
    def may_download(self) -> bool:
        settings = self.settings
        if settings.embedding_download is None:
            return self.by_hand or "embedding_model" in settings.model_fields_set
        return settings.embedding_download

    def part(self, kind: Callable[["App"], Part]) -> Part:
        """The one `kind(app)`, built on first use."""
        if kind not in self._parts:
            with self._parts_lock:
                if kind not in self._parts:
                    self._parts[kind] = kind(self)
        return cast(Part, self._parts[kind])

    def close(self) -> None:
        for part in list(self._parts.values()):
            if hasattr(part, "close"):
                part.close()
        self.db.close()
