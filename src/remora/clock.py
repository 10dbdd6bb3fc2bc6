"""Time as it is stored: milliseconds since the epoch."""

import time
from datetime import UTC, datetime, timedelta, tzinfo

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    return time.time_ns() // 1_000_000


def to_millis(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def to_datetime(millis: int, zone: tzinfo = UTC) -> datetime:
    # Not fromtimestamp, which refuses times before 1970 on Windows.
    return (_EPOCH + timedelta(milliseconds=millis)).astimezone(zone)
