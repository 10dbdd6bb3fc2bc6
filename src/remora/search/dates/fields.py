"""Values that are wholly a time or a zone, such as a request's `valid_to`."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from remora import limits
from remora.errors import Invalid
from remora.screening.patterns import lazy
from remora.search.dates.mentions import find_mentions, normalise, read_clock
from remora.search.dates.periods import shift
from remora.search.dates.readings import Viewpoint

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO = lazy(r"\d{4}-?\d\d-?\d\d(?P<time>[t ]\d\d[\d:.,z+-]*)?")
_ZONE_SUFFIX = lazy(r"(?<=:\d\d)[ ](?:(?P<utc>utc|gmt)$|(?=[+-]\d))")
_SHORT_LENGTH = lazy(r"(\d{1,4})([hdw])")
_SHORT_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_DAY_AND_MONTH = lazy(r"\d\d?[/.-]\d\d?(?:[/.-]\d\d)?")
_LEADING = lazy(
    r"""(?:(?:valid|until|till|through|to|by|before|on|in|at|for|from|since|starting|as[ ]of|within|during|the)[ ]
    |有效期?|截[止至]到?|直到|持续|[到至从自在于]|[ ])*"""
)
_TRAILING = lazy(r"(?:[ .。!)]|on(?:wards?)?|only|为止|截止|[之以]?[前内]|开始|起|有效|结束)*")
_OFFSET = lazy(r"(?:utc|gmt)?[ ]?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?")


def parse_moment(text: str, now: datetime, *, end: bool = False) -> datetime:
    """Read a whole value as one moment. A day or a longer period means its start.

    With `end`, read an expiry: "Friday" is the coming one, and a day or a period means the instant it is over.
    """
    if len(text) > limits.TIME_CHARS:
        raise Invalid(f"A time can be at most {limits.TIME_CHARS} characters long.")
    try:
        moment = _read(" ".join(normalise(text).split()), Viewpoint(now, forward=end, certain=True))
        moment.astimezone(UTC)  # Years 1 and 9999 can fall outside the calendar in another zone.
    except (ValueError, OverflowError) as error:
        raise Invalid(f"Cannot read {text!r} as a time: {error}.") from error
    return moment


def _read(text: str, view: Viewpoint) -> datetime:
    if text in ("now", "现在", "此刻"):
        return view.now
    if text.isascii() and text.isdigit() and len(text) in (10, 12, 13):
        milliseconds = int(text) * (1000 if len(text) == 10 else 1)
        return (_EPOCH + timedelta(milliseconds=milliseconds)).astimezone(view.now.tzinfo)
    if short := _SHORT_LENGTH().fullmatch(text):
        text = f"{short[1]} {_SHORT_UNITS[short[2]]}"
    text = _ZONE_SUFFIX().sub(lambda zone: "z" if zone["utc"] else "", text)
    if iso := _ISO().fullmatch(text):
        moment = datetime.fromisoformat(text.upper())
        moment = moment if moment.tzinfo else moment.replace(tzinfo=view.now.tzinfo)
        return shift(moment, 1, "day") if view.forward and not iso["time"] else moment
    if _DAY_AND_MONTH().fullmatch(text):
        raise ValueError("the order of day and month is unclear; write the year first, as in 2024-02-01")
    mentions = find_mentions(text, view)
    if len(mentions) > 1:
        raise ValueError("it names more than one time")
    if mentions and _LEADING().fullmatch(text, 0, mentions[0].start) and _TRAILING().fullmatch(text, mentions[0].end):
        reading = mentions[0].reading
    elif clock := read_clock(_LEADING().sub("", text, count=1), view):
        reading = clock
    else:
        raise ValueError("write a date such as 2027-03-05, or words such as 'Friday', 'in two weeks', '昨天' or '月底'")
    return reading.end if view.forward else reading.start


def zone_of(name: str | None) -> tzinfo:
    """The zone with this IANA name or offset. With no name, this machine's."""
    if name is None:
        from tzlocal import get_localzone

        return get_localzone()
    name = name.strip()
    if name.upper() in ("UTC", "Z"):
        return UTC
    if offset := _OFFSET().fullmatch(name):
        distance = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(distance if offset[1] == "+" else -distance)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise Invalid(
            f"Unknown time zone {name[: limits.TIME_CHARS]!r}: use a name like Asia/Shanghai, or +08:00."
        ) from error


@lru_cache(maxsize=64)
def known_zone(name: str | None) -> str | None:
    """A browser that cannot tell its zone says Etc/Unknown, and Windows has names of its own."""
    with suppress(Invalid):
        return name if name and zone_of(name) else None
    return None
