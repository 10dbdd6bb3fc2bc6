"""The periods that a question is about."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from remora.screening.patterns import lazy
from remora.search.dates import english, readings
from remora.search.dates.mentions import Mention, find_mentions, normalise, read_again
from remora.search.dates.periods import Period, containing, shift
from remora.search.dates.readings import Kind, Reading, Viewpoint

_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
_REACH = 40

RANGE = lazy(r"[ ]?(?:[-–—~到至]|to|until|till|through)[ ]?(?:the[ ])?")
_AND = lazy(r"[ ]?(?:and|和|与)[ ]?(?:the[ ])?")
_HABIT = lazy(r"(?:\b(?:every|each)[ ](?:other[ ])?|每个?|每年的?|每月的?)$")
_RELATION = lazy(
    rf"""\b(?:(?:(?:{english.COUNT}|the)[ ]{english.UNIT}|{english.WEEKDAY})[ ])?
    (?P<relation>before|prior[ ]to|after|since)[ ](?:the[ ])?$"""
)
_COUNTING = lazy(rf"{english.WEEKDAY}[ ](?:before|prior[ ]to|after)[ ](?:the[ ])?")
_CHINESE_RELATION = lazy(
    r"""[ ]?(?:(?P<before>[之以]前|前(?![端台缀后面]))|(?P<after>[之以]后|后(?![端台缀来面续]))
    |(?P<since>以来|至今|到现在))"""
)


def find_periods(text: str, now: datetime) -> list[Period]:
    """Each period that the text names, looking back from `now`: "Friday" is the latest one."""
    text = normalise(text)
    mentions = [found for found in find_mentions(text, Viewpoint(now)) if found.reading.kind is not Kind.LENGTH]
    periods: list[Period] = []
    while mentions:
        last = mentions.pop()
        with suppress(ValueError, OverflowError):
            if mentions and _is_range(text, mentions[-1], last):
                first = mentions.pop()
                if not is_habit(text, first):
                    periods.append(_range(text, first, last))
            elif not is_habit(text, last):
                if mentions and last.reading.kind is Kind.FIXED and _shares_year(text, mentions[-1], last):
                    reading = read_again(text, mentions[-1], Viewpoint(last.reading.start))
                    mentions[-1] = replace(mentions[-1], reading=reading)
                if mentions and _COUNTING().fullmatch(text, mentions[-1].start, last.start):
                    mentions.pop()
                periods.append(_related(text, last, now))
    return list(dict.fromkeys(period for period in reversed(periods) if period.start < period.end))


def is_habit(text: str, mention: Mention) -> bool:
    return bool(_HABIT().search(text, max(0, mention.start - 12), mention.start))


def _is_range(text: str, first: Mention, last: Mention) -> bool:
    if RANGE().fullmatch(text, first.end, last.start):
        return True
    is_between = text.endswith("between ", 0, first.start) or text.startswith("之间", last.end)
    return is_between and bool(_AND().fullmatch(text, first.end, last.start))


def _shares_year(text: str, first: Mention, last: Mention) -> bool:
    """As in "March and April 2023"."""
    return text[last.end - 4 : last.end].isdigit() and bool(_AND().fullmatch(text, first.end, last.start))


def _range(text: str, first: Mention, last: Mention) -> Period:
    """An end that leaves out its year or week takes it from the other end."""
    if first.reading.kind is Kind.RECURRING and last.reading.kind is not Kind.RECURRING:
        start = read_again(text, first, Viewpoint(last.reading.period.end - timedelta(seconds=1))).period.start
        return Period(start, last.reading.period.end)
    start = first.reading.period.start
    end = read_again(text, last, Viewpoint(start, forward=True)).period
    return Period(min(start, end.start), max(first.reading.period.end, end.end))


def _related(text: str, mention: Mention, now: datetime) -> Period:
    period = mention.reading.period
    if words := _RELATION().search(text, max(0, mention.start - _REACH), mention.start):
        relation = words["relation"].replace("prior to", "before")
        if relation != "since" and (words["unit"] or words["weekday"]):
            return _counted_from(mention.reading, words.groupdict(), forward=relation == "after")
    else:
        suffix = _CHINESE_RELATION().match(text, mention.end)
        relation = (suffix and suffix.lastgroup) or ""
    tonight = containing(now, "day").end
    if relation == "before":
        return Period(_LONG_AGO, period.start)
    if relation == "after":
        return Period(period.end, tonight if period.end < tonight else shift(period.end, 1, "year"))
    return Period(period.start, max(period.end, tonight)) if relation == "since" else period


def _counted_from(anchor: Reading, words: dict[str, str], *, forward: bool) -> Period:
    """As in "the Sunday before 25 May" and "two weeks after the 3rd"."""
    edge = anchor.period.end if forward else anchor.period.start
    if words["weekday"]:
        view = Viewpoint(edge if forward else edge - timedelta(seconds=1), forward)
        return readings.weekday(view, None, *english.days_named(words["weekday"])).period
    sign, unit = 1 if forward else -1, english.unit_of(words["unit"])
    if words["count"]:
        return readings.away(anchor.start, sign * english.count_of(words["count"]), unit).period
    return Period(*sorted((edge, shift(edge, sign, unit))))
