"""The day's tokens. A call is booked at its worst before it is made, so neither a race nor a crash overspends."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, bindparam, func, select

from remora import clock
from remora.app import App
from remora.llm.exchange import Tokens
from remora.llm.tables import model_usage
from remora.store.database import upsert

_COUNTS = [column.name for column in model_usage.c if not column.primary_key]
_ADD = upsert(model_usage)
_ADD = _ADD.on_conflict_do_update(
    list(model_usage.primary_key), set_={name: model_usage.c[name] + _ADD.excluded[name] for name in _COUNTS}
)
_SPENT = select(func.sum(model_usage.c.input + model_usage.c.output)).where(model_usage.c.day == bindparam("day"))


@dataclass(frozen=True)
class Booking:
    day: str
    purpose: str
    model: str
    tokens: Tokens


def day_of(time: int) -> str:
    return clock.to_datetime(time).astimezone().date().isoformat()


def spent_today(connection: Connection) -> int:
    return int(connection.execute(_SPENT, {"day": day_of(clock.now())}).scalar() or 0)


def reserve(app: App, purpose: str, model: str, worst: Tokens) -> Booking | None:
    """None if the budget has no room for it."""
    booking = Booking(day_of(clock.now()), purpose, model, worst)
    with app.db.write() as connection:
        if spent_today(connection) + worst.input + worst.output > app.settings.llm_daily_tokens:
            return None
        _add(connection, booking, failed=True)
    return booking


def settle(app: App, reserved: Booking, model: str, tokens: Tokens, *, failed: bool) -> None:
    with app.db.write() as connection:
        _add(connection, reserved, failed=True, sign=-1)
        _add(connection, Booking(reserved.day, reserved.purpose, model, tokens), failed=failed)
        connection.execute(model_usage.delete().where(model_usage.c.day == reserved.day, model_usage.c.calls == 0))


def _add(connection: Connection, booking: Booking, *, failed: bool, sign: int = 1) -> None:
    counts = {"calls": 1, "failed": int(failed), **asdict(booking.tokens)}
    key = {"day": booking.day, "purpose": booking.purpose, "model": booking.model}
    connection.execute(_ADD, key | {name: sign * count for name, count in counts.items()})
