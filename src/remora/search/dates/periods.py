"""Calendar arithmetic. Days and longer follow the wall clock, and weeks start on Monday."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

_SECONDS = {"minute": 60, "hour": 3600}
_DAYS = {"day": 1, "week": 7, "fortnight": 14}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True, slots=True)
class Period:
    """From `start` up to, but not including, `end`."""

    start: datetime
    end: datetime


def is_clock_unit(unit: str) -> bool:
    return unit in _SECONDS


def shift(moment: datetime, count: float, unit: str) -> datetime:
    if unit in _SECONDS:
        return (moment.astimezone(UTC) + timedelta(seconds=count * _SECONDS[unit])).astimezone(moment.tzinfo)
    if unit in _DAYS:
        return moment + timedelta(days=count * _DAYS[unit])
    months = count * _MONTHS[unit]
    year, month = divmod(moment.year * 12 + moment.month - 1 + int(months), 12)
    first = moment.replace(year=year, month=month + 1, day=1)
    last_day = ((first + timedelta(days=31)).replace(day=1) - timedelta(days=1)).day
    return first.replace(day=min(moment.day, last_day)) + timedelta(days=30 * (months - int(months)))


def lasting(start: datetime, count: float, unit: str) -> Period:
    return Period(start, shift(start, count, unit))


def containing(moment: datetime, unit: str, offset: int = 0) -> Period:
    """The calendar day, week, month, quarter or year that holds `moment`, or one `offset` away from it."""
    start = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit in _MONTHS:
        start = start.replace(month=start.month - (start.month - 1) % _MONTHS[unit], day=1)
    elif unit != "day":
        start -= timedelta(days=start.weekday())
    return lasting(shift(start, offset, unit), 1, unit)


def on_date(like: datetime, year: int, month: int = 1, day: int = 1) -> datetime:
    return datetime(year, month, day, tzinfo=like.tzinfo)


def days_of(week: Period, weekday: int, count: int = 1) -> Period:
    return lasting(shift(week.start, weekday, "day"), count, "day")


def third_of(period: Period, index: int) -> Period:
    """The early (0), middle (1) or late (2) part."""
    days = (period.end - period.start).days
    if days < 3:
        return period
    if days > 360:
        return lasting(shift(period.start, (0, 4, 9)[index], "month"), (3, 4, 3)[index], "month")
    step = 10 if 28 <= days <= 31 else days // 3
    start = shift(period.start, index * step, "day")
    return Period(start, period.end) if index == 2 else lasting(start, step, "day")


def nth_within(period: Period, number: int, unit: str) -> Period:
    """The first (1), second (2)… or last (-1) day, week, weekend or month of a longer period."""
    if unit == "weekend":
        week = nth_within(period, number, "week")
        return days_of(week, (5 - week.start.weekday()) % 7, 2)
    start = shift(period.end, -1, unit) if number < 0 else shift(period.start, number - 1, unit)
    if not period.start <= start < period.end:
        raise ValueError(f"the period has no such {unit}")
    return Period(start, min(shift(start, 1, unit), period.end))
