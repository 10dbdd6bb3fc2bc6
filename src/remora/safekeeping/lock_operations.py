from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from pydantic import Field, SecretStr

from remora import clock, limits
from remora.errors import Conflict, Forbidden
from remora.operation import Call, Reply, Request, operation
from remora.search.dates import zone_of
from remora.store.audit import WHOLE_HOME, record
from remora.store.lock import ReadLock


class LockReply(Reply):
    passphrase_set: bool
    locked: bool
    open_until: datetime | None

    def render(self) -> str:
        if self.open_until:
            return f"Unlocked until {self.open_until:%Y-%m-%d %H:%M}. `remora lock` closes it sooner."
        return "Locked. Your agents go on working." if self.locked else "There is no read lock."


class NewPassphrase(Request):
    passphrase: SecretStr = Field(
        min_length=8, max_length=limits.NAME_CHARS, description="New passphrase", json_schema_extra={"confirm": True}
    )


class Passphrase(Request):
    passphrase: SecretStr = Field(max_length=limits.NAME_CHARS, description="Passphrase")


class UnlockRequest(Passphrase):
    minutes: int = Field(15, ge=1, le=24 * 60, description="How long it stays open; 15 if left out.")


@operation(command="lock set", while_locked=True)
def set_lock(call: Call, request: NewPassphrase) -> LockReply:
    """Close remembered text to the CLI and the API until a passphrase is given. Nothing is encrypted."""
    if call.app.db.shared:
        advice = "Give each person a token instead, and keep the database's URL from them."
        raise Conflict(f"A read lock would close only this node, and others can use the same database. {advice}")
    ReadLock(call.app.home).set(request.passphrase.get_secret_value())
    return _done(call, "set lock")


@operation(command="lock", while_locked=True)
def lock(call: Call, request: Request) -> LockReply:
    """Close the read lock now. See also `lock set`, `lock status` and `lock remove`."""
    ReadLock(call.app.home).close()
    return _done(call, "lock")


@operation(command="unlock", while_locked=True)
def unlock(call: Call, request: UnlockRequest) -> LockReply:
    """Open the read lock for a while."""
    with _auditing_failure(call):
        ReadLock(call.app.home).open(request.passphrase.get_secret_value(), request.minutes)
    return _done(call, "unlock")


@operation(command="lock remove", while_locked=True)
def remove_lock(call: Call, request: Passphrase) -> LockReply:
    """Take the read lock away."""
    with _auditing_failure(call):
        ReadLock(call.app.home).remove(request.passphrase.get_secret_value())
    return _done(call, "remove lock")


@operation(command="lock status", while_locked=True)
def lock_status(call: Call, request: Request) -> LockReply:
    """Say whether the memory is locked."""
    state = ReadLock(call.app.home)
    until = state.open_until()
    shown = None if until is None else clock.to_datetime(until, zone_of(None))
    return LockReply(passphrase_set=state.is_set, locked=state.closed, open_until=shown)


@contextmanager
def _auditing_failure(call: Call) -> Iterator[None]:
    try:
        yield
    except Forbidden:
        _done(call, "wrong passphrase")
        raise


def _done(call: Call, action: str) -> LockReply:
    with call.app.db.write() as connection:
        record(connection, WHOLE_HOME, call.actor, action)
    return lock_status(call, Request())
