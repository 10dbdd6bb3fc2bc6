"""Finding the time expressions in a text."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from remora import limits
from remora.screening.patterns import lazy
from remora.search.dates import chinese, english, readings
from remora.search.dates.periods import Period, containing
from remora.search.dates.readings import Kind, Reading, Viewpoint

_ALL_RULES = [*english.RULES, *chinese.RULES]
_ENGLISH_CUES = frozenset().union(*(rule.cues for rule in english.RULES))
_ALL_CUES = frozenset().union(*(rule.cues for rule in _ALL_RULES))
_TRADITIONAL = str.maketrans("週禮個這兩號後過來時鐘點為開從內", "周礼个这两号后过来时钟点为开从内")
_HAS_TRADITIONAL = lazy("[週禮個這兩號後過來時鐘點為開從內]")

_CLOCK = lazy(
    rf"""(?:t(?=\d)|,?[ ]?(?:at[ ])?)(?:
      (?P<daytime>凌晨|早上|早晨|上午|中午|下午|傍晚|晚上|[早晚夜]|(?:morning|afternoon|evening|night)\b)[ ]?
      (?:at[ ])?)?
    (?:(?P<hour>{chinese.SMALL})(?: :(?P<minute>\d\d)(?::(?P<second>\d\d))? | (?=[ ]?[ap]m\b)
        | [ ]?[点时]钟?(?:(?P<half>半)|(?P<chinese_minute>{chinese.SMALL})分?|整)? )(?:[ ]?(?P<meridiem>[ap]m)\b)?
      | (?P<noon>noon)\b | (?P<midnight>midnight)\b)?"""
)
_AFTERNOON = ("pm", "下午", "傍晚", "晚上", "晚", "夜", "afternoon", "evening", "night")


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    reading: Reading


def normalise(text: str) -> str:
    """Lower case, narrow digits and simplified characters. The middle of a very long text is pasted, and left out."""
    if len(text) > 2 * limits.DATED_EDGE_CHARS:
        text = f"{text[: limits.DATED_EDGE_CHARS]}\n{text[-limits.DATED_EDGE_CHARS :]}"
    text = unicodedata.normalize("NFKC", text).lower()
    return text.translate(_TRADITIONAL) if not text.isascii() and _HAS_TRADITIONAL().search(text) else text


def find_mentions(text: str, view: Viewpoint) -> list[Mention]:
    """The expressions of a normalised text, in order. Where two overlap, the earlier and then the longer one counts."""
    mentions: list[Mention] = []
    taken = 0
    for match, rule in sorted(_matches(text), key=lambda found: (found[0].start(), -found[0].end())):
        if match.start() < taken:
            continue
        try:
            if not (reading := rule.read(match, view)):
                continue
            start, reading = english.narrow(text, match.start(), reading)
        except (ValueError, OverflowError):
            if view.certain:
                raise
            taken = match.end()  # 2月30日 is no date, and not all of February either.
            continue
        mention = _with_clock(text, Mention(start, match.end(), reading))
        if mentions and _names_the_same_day(text, mentions[-1], mention):
            earlier = mentions.pop()
            later_is_weekday = text[mention.start] in "周星礼"
            mention = replace(
                _with_clock(text, replace(earlier, end=match.end())) if later_is_weekday else mention,
                start=earlier.start,
            )
        mentions.append(mention)
        taken = mention.end
    return mentions


def read_clock(text: str, view: Viewpoint) -> Reading | None:
    """A text that is only a time of day."""
    clock = _CLOCK().fullmatch(text)
    if not clock or not (moment := _moment(clock, containing(view.now, "day").start)):
        return None
    if view.forward and moment <= view.now:
        moment += timedelta(days=1)
    return Reading(containing(moment, "day"), focus=Period(moment, moment))


def _matches(text: str) -> Iterator[tuple[re.Match[str], readings.Rule]]:
    cues = {cue for cue in (_ENGLISH_CUES if text.isascii() else _ALL_CUES) if cue in text}
    for rule in _ALL_RULES:
        if not cues.isdisjoint(rule.cues):
            yield from ((match, rule) for match in rule.pattern().finditer(text))


def _is_one_day(reading: Reading) -> bool:
    return reading.kind is not Kind.LENGTH and reading.period.end - reading.period.start == timedelta(days=1)


def _names_the_same_day(text: str, earlier: Mention, later: Mention) -> bool:
    """As in "Monday, 8 May" and "5月8日周一", where the date decides."""
    if text[earlier.end : later.start] not in ("", " ", ", ", "(") or not _is_one_day(later.reading):
        return False
    first, second = text[earlier.start : earlier.end], text[later.start : later.end]
    return (first.endswith("day") and any(map(str.isdigit, second))) or (first[-1] in "日号" and second[0] in "周星礼")


def _with_clock(text: str, mention: Mention) -> Mention:
    if _is_one_day(mention.reading) and (clock := _CLOCK().match(text, mention.end)):
        with suppress(ValueError):
            if moment := _moment(clock, mention.reading.period.start):
                return Mention(mention.start, clock.end(), replace(mention.reading, focus=Period(moment, moment)))
        if clock["daytime"]:
            return replace(mention, end=clock.end("daytime"))
    return mention


def _moment(clock: re.Match[str], day: datetime) -> datetime | None:
    if clock["noon"] or clock["midnight"]:
        return day + timedelta(hours=12 if clock["noon"] else 24)
    # 快一点 and 一点问题 are "a little".
    if not clock["hour"] or (clock[0].strip() == "一点" and not clock["daytime"]):
        return None
    hour, daytime = chinese.number_of(clock["hour"]), clock["meridiem"] or clock["daytime"]
    minute = 30 if clock["half"] else chinese.number_of(clock["minute"] or clock["chinese_minute"] or "0")
    if (
        (daytime in _AFTERNOON and hour < 12)
        or (daytime == "中午" and hour < 3)
        or (daytime in ("晚上", "晚") and hour == 12)
    ):
        hour += 12
    elif daytime in ("am", "凌晨") and hour == 12:
        hour = 0
    if (hour, minute) == (24, 0):
        return day + timedelta(days=1)
    return day.replace(hour=hour, minute=minute, second=int(clock["second"] or 0))


def read_again(text: str, mention: Mention, view: Viewpoint) -> Reading:
    """Which Friday or May it is from another point of view."""
    if mention.reading.kind is Kind.RECURRING:
        with suppress(ValueError, OverflowError):
            if again := find_mentions(text[mention.start : mention.end], replace(view, certain=True)):
                return again[0].reading
    return mention.reading
