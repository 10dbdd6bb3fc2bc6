"""Times in requests and replies."""

from datetime import UTC, datetime, tzinfo

from remora import clock, limits
from remora.errors import Invalid
from remora.operation import FromHost
from remora.search.dates import parse_moment, zone_of


def now_for(request: FromHost) -> datetime:
    """When it was asked, which for a write that waited for the server is a while ago."""
    waited = request.relayed.waited_ms if request.relayed else 0
    return clock.to_datetime(clock.now() - waited, zone_of(request.zone))


def read_moment(field: str, text: str, now: datetime, *, end: bool = False) -> datetime:
    try:
        moment = parse_moment(text, now, end=end)
    except Invalid as error:
        raise Invalid(f"{field}: {error}") from None
    if moment.year not in limits.YEARS:
        raise Invalid(f"{field}: the year {moment.year} is out of range.")
    return moment


def read_millis(field: str, text: str | None, now: datetime, *, end: bool = False) -> int | None:
    # Scripts write 9999-12-31 for "never".
    return (
        None
        if text is None or (end and text.startswith("9999-"))
        else clock.to_millis(read_moment(field, text, now, end=end))
    )


def day(millis: int, zone: tzinfo = UTC) -> str:
    return clock.to_datetime(millis, zone).date().isoformat()
