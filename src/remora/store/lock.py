"""The read lock. Its state is a file beside the database, so that no restore or import can change it."""

import json
import math
import threading
import unicodedata
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from remora import clock, limits
from remora.errors import Conflict, Forbidden, RemoraError
from remora.files import write_atomic
from remora.home import Home

_LONGEST_WAIT_MINUTES = 60

_one_at_a_time = threading.RLock()


class Locked(RemoraError):
    code = "locked"
    status = 423


@dataclass(frozen=True)
class _State:
    argon2: str
    opened_at: int = 0
    open_until: int = 0
    failures: int = 0
    failed_at: int = 0


class ReadLock:
    def __init__(self, home: Home) -> None:
        self._file = home.root / "read-lock.json"

    @property
    def is_set(self) -> bool:
        return self._file.exists()

    @property
    def closed(self) -> bool:
        return self.is_set and self.open_until() is None

    def open_until(self) -> int | None:
        with suppress(Locked, Conflict):
            state = self._read()
            if state.opened_at <= clock.now() < state.open_until:
                return state.open_until
        return None

    def set(self, passphrase: str) -> None:
        from argon2 import PasswordHasher

        with _one_at_a_time:
            if self.is_set:
                raise Conflict("A passphrase is already set. To change it, run `remora lock remove` first.")
            self._write(_State(PasswordHasher().hash(_plain(passphrase))))

    def open(self, passphrase: str, minutes: int) -> None:
        with _one_at_a_time:
            state, now = self._verified(passphrase), clock.now()
            self._write(_State(state.argon2, now, now + minutes * clock.MINUTE))

    def close(self) -> None:
        with _one_at_a_time:
            self._write(replace(self._read(), open_until=0))

    def remove(self, passphrase: str) -> None:
        with _one_at_a_time:
            self._verified(passphrase)
            self._file.unlink()

    def _verified(self, passphrase: str) -> _State:
        from argon2 import PasswordHasher
        from argon2.exceptions import InvalidHashError, VerificationError

        state, now = self._read(), clock.now()
        if state.failures >= limits.PASSPHRASE_ATTEMPTS:
            wait = min(2 ** (state.failures - limits.PASSPHRASE_ATTEMPTS), _LONGEST_WAIT_MINUTES) * clock.MINUTE
            if 0 < (left := state.failed_at + wait - now) <= wait:
                message = f"Too many wrong passphrases. Try again in {math.ceil(left / clock.MINUTE)} min."
                raise RemoraError(message, code="too_many_attempts", status=429)
        # Counted first, so that stopping the service in the middle gains no attempt.
        self._write(replace(state, failures=state.failures + 1, failed_at=now))
        try:
            PasswordHasher().verify(state.argon2, _plain(passphrase))
        except (VerificationError, InvalidHashError):
            raise Forbidden("That is not the passphrase.", code="wrong_passphrase") from None
        return state

    def _read(self) -> _State:
        try:
            # Windows cannot replace a file while it is being read.
            with _one_at_a_time:
                return _State(**json.loads(self._file.read_bytes()))
        except FileNotFoundError:
            raise Conflict("No passphrase is set. `remora lock set` sets one.") from None
        except (ValueError, TypeError):
            raise Locked(f"{self._file} is damaged. Delete it and set the passphrase again.") from None

    def _write(self, state: _State) -> None:
        write_atomic(self._file, json.dumps(asdict(state)))


def _plain(passphrase: str) -> bytes:
    """An input method may give full-width letters on one day and ordinary ones on the next."""
    return unicodedata.normalize("NFKC", passphrase).encode("utf-8", "surrogatepass")
