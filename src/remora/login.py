"""The server that this home is logged in to. The file holds the token, so it is apart from the settings."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from remora.errors import Invalid
from remora.files import write_atomic
from remora.home import Home


@dataclass(frozen=True)
class Login:
    url: str
    token: str = field(repr=False)
    person: str = ""
    account: str = ""
    """Stands for this person on this server, whatever the token."""
    since: int = 0
    """What was said earlier is sent only when asked for."""
    allow_http: bool = False
    authority: str | None = field(default=None, repr=False)
    """The certificates of a private CA, as PEM."""

    def save(self, home: Home) -> None:
        write_atomic(home.login, json.dumps(asdict(self), indent=2))


class LoginFile:
    """Follows the file, so that a new token needs no restart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded: tuple[object, Login] | None = None

    def current(self) -> Login | None:
        try:
            stat = self._path.stat()
            version, loaded = (stat.st_mtime_ns, stat.st_size, stat.st_ino), self._loaded
            if loaded is None or loaded[0] != version:
                loaded = self._loaded = (version, Login(**json.loads(self._path.read_bytes())))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):
            # Going on as if logged out would put what is said into the wrong memory.
            message = f"{self._path} is damaged. Run `remora login` again, or `remora logout`."
            raise Invalid(message, code="bad_login") from None
        return loaded[1]
