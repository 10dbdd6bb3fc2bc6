"""What a time expression means, whichever language it was written in."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from remora.search.dates.periods import Period, containing, days_of, is_clock_unit, lasting, on_date, shift, third_of


class Kind(Enum):
    FIXED = auto()  # yesterday, 8 May 2023, in two weeks
    RECURRING = auto()  # Friday, 8 May: which one depends on the way we look
    SPAN = auto()  # the last 3 days, 这两周
    LENGTH = auto()  # two weeks: a time only when the words around it say so


@dataclass(frozen=True, slots=True)
class Viewpoint:
    now: datetime
    forward: bool = False
    # The whole text is known to be a time, so "May", "2023" and "8号" need no preposition.
    certain: bool = False


@dataclass(frozen=True, slots=True)
class Reading:
    period: Period
    kind: Kind = Kind.FIXED
    # Narrower than a loose period: the one day of "two weeks ago", or the instant of "Friday 5 pm".
    focus: Period | None = None

    @property
    def start(self) -> datetime:
        return (self.focus or self.period).start

    @property
    def end(self) -> datetime:
        return (self.focus or self.period).end


class Rule:
    """A pattern and its meaning. It runs only on text that holds one of the space-separated cues."""

    def __init__(
        self,
        cues: str,
        pattern: Callable[[], re.Pattern[str]],
        read: Callable[[re.Match[str], Viewpoint], Reading | None],
    ) -> None:
        self.cues = frozenset(cues.split())
        self.pattern = pattern
        self.read = read


def nearest(view: Viewpoint, candidate: Callable[[int], Period]) -> Reading:
    """The next occurrence that has not ended, or looking back, the latest that has begun."""
    for step in range(-1, 9):
        with suppress(ValueError):  # Not every year has 29 February, nor every month a 31st.
            period = candidate(step if view.forward else -step)
            if period.end > view.now if view.forward else period.start <= view.now:
                return Reading(period, Kind.RECURRING)
    raise ValueError("there is no such day")


def in_year(view: Viewpoint, year: int | None, period: Callable[[datetime], Period]) -> Reading:
    """`period` maps 1 January to a part of that year."""
    if year is not None:
        return Reading(period(on_date(view.now, year)))
    return nearest(view, lambda step: period(on_date(view.now, view.now.year + step)))


def months(view: Viewpoint, year: int | None, first: int, count: int = 1) -> Reading:
    return in_year(view, year, lambda january: lasting(january.replace(month=first), count, "month"))


def date(view: Viewpoint, year: int | None, month: int, day: int, last_day: int | None = None) -> Reading:
    count = max(day, last_day or day) - day + 1
    return in_year(view, year, lambda january: lasting(january.replace(month=month, day=day), count, "day"))


def day_of_month(view: Viewpoint, day: int) -> Reading:
    return nearest(view, lambda step: lasting(containing(view.now, "month", step).start.replace(day=day), 1, "day"))


def weekday(view: Viewpoint, week: int | None, day: int, count: int = 1) -> Reading:
    if week is not None:
        return Reading(days_of(containing(view.now, "week", week), day, count))
    return nearest(view, lambda step: days_of(containing(view.now, "week", step), day, count))


def part(whole: Reading, index: int) -> Reading:
    """Early, middle or late. As a single day, "the end of the month" is its last."""
    period = third_of(whole.period, index)
    return Reading(period, whole.kind, containing(shift(period.end, -1, "day"), "day") if index == 2 else None)


def away(origin: datetime, count: float, unit: str) -> Reading:
    """So many units before or after, as loosely as people mean it."""
    moment = shift(origin, count, unit)
    day = containing(moment, "day")
    if is_clock_unit(unit):
        return Reading(Period(shift(moment, -1, "hour"), shift(moment, 1, "hour")), focus=Period(moment, moment))
    if unit == "year" and count == int(count):
        return Reading(containing(moment, "year"), focus=day)
    slack = {"day": 0, "week": 3, "fortnight": 3, "month": 15}.get(unit, 45)
    return Reading(Period(shift(day.start, -slack, "day"), shift(day.end, slack, "day")), focus=day)


def roughly(origin: datetime, least: int, most: int, unit: str) -> Reading:
    """Between `least` and `most` units away, as in "a few days ago"."""
    one, other = away(origin, least, unit).period, away(origin, most, unit).period
    period = Period(min(one.start, other.start), max(one.end, other.end))
    return Reading(period, focus=away(origin, (least + most) // 2, unit).focus)


def stretch(now: datetime, count: float, unit: str, kind: Kind = Kind.SPAN) -> Reading:
    """From now on, or with a negative count, up to the end of today."""
    other = shift(now, count, unit)
    if count > 0:
        return Reading(Period(now, other), kind)
    start = other if is_clock_unit(unit) else containing(other, "day").start
    return Reading(Period(start, containing(now, "day").end), kind)


def before(match: re.Match[str], length: int = 24) -> str:
    return match.string[max(0, match.start() - length) : match.start()]
