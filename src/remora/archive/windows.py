"""The stretch of time that a listing is limited to."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, and_, true

from remora import clock
from remora.errors import Invalid
from remora.operation import FromHost, InProject, Name
from remora.search.dates import Period, find_periods
from remora.search.moments import now_for, read_moment


class InWindow(InProject):
    since: Name | None = Field(None, description="From this time on, such as 2027-03-05 or '3 days ago'.")
    until: Name | None = Field(None, description="Up to the end of this time.")
    during: Name | None = Field(None, description="Within this period, such as 'last week' or '上个月'.")

    def window(self) -> "Window":
        return read_window(self, since=self.since, until=self.until, during=self.during)


@dataclass(frozen=True)
class Window:
    """From `start` up to, but not including, `end`."""

    start: int | None = None
    end: int | None = None

    def holds(self, time: ColumnElement[Any]) -> ColumnElement[bool]:
        return and_(
            true() if self.start is None else time >= self.start, true() if self.end is None else time < self.end
        )


def read_window(
    request: FromHost, *, since: str | None = None, until: str | None = None, during: str | None = None
) -> Window:
    """Words look back from now, in the asker's zone. Every bound that is given holds."""
    if not (since or until or during):
        return Window()
    now = now_for(request)
    given = {"since": since, "until": until, "during": during}
    periods = {field: _period(field, text, now) for field, text in given.items() if text}
    start = max((clock.to_millis(each.start) for field, each in periods.items() if field != "until"), default=None)
    end = min((clock.to_millis(each.end) for field, each in periods.items() if field != "since"), default=None)
    if start is not None and end is not None and start >= end:
        raise Invalid("The time window is empty: it must begin before it ends, and `during` needs a day or longer.")
    return Window(start, end)


def _period(field: str, text: str, now: datetime) -> Period:
    # A time of day is an instant, where a question would mean the whole day.
    periods = [] if ":" in text else find_periods(text, now)
    if len(periods) > 1:
        raise Invalid(f"{field}: {text!r} names more than one time.")
    return periods[0] if periods else Period(read_moment(field, text, now), read_moment(field, text, now, end=True))
