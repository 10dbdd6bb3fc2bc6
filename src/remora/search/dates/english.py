"""English and all-digit time expressions. The text is already in lower case."""

import re
from dataclasses import replace

from remora.screening.patterns import lazy
from remora.search.dates import readings
from remora.search.dates.periods import containing, nth_within
from remora.search.dates.readings import Kind, Reading, Rule, Viewpoint, before

_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SMALL = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_COUNTS = {word: value for value, word in enumerate(_SMALL, 1)} | {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5}
_COUNTS |= {"fourteen": 14, "fifteen": 15, "twenty": 20, "thirty": 30, "sixty": 60, "ninety": 90}
_COUNTS |= {f"{tens}-{word}": _COUNTS[tens] + _COUNTS[word] for tens in ("twenty", "thirty") for word in _SMALL[:9]}
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_ORDINALS |= {"last": -1, "final": -1}
_STEPS = {"last": -1, "previous": -1, "past": -1, "this past": -1, "this": 0, "current": 0, "next": 1}
_DAYS = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1, "day after tomorrow": 2}

_MONTH = r"""(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?
    |oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"""
_NUMBER_STARTS = r"(?<![\w\#$/=:@-])(?<!\d[.,])"
_NUMBER_ENDS = r"(?![\w%/]|[.,:-]\d)"
_YEAR = rf"(?P<year>(?:19|20|21)\d\d){_NUMBER_ENDS}"
_OF_YEAR = rf"(?:(?:,[ ]?|[ ]|[ ]of[ ]|[ ]in[ ])(?:{_YEAR}|(?P<which_year>last|this|next)[ ]year\b))?"
_TH = "(?:st|nd|rd|th)"
_TO_DAY = rf"(?:(?:[ ]?[-–][ ]?|[ ](?:to|and|through)[ ])(?P<last_day>\d\d?){_TH}?\b(?!:|[ ]?[ap]m))?"
_WHICH = r"(?:(?P<which>this[ ]past|last|this|next)[ ])?"
COUNT = rf"""(?P<count>\d{{1,4}}(?:\.\d)?|(?:a[ ])?(?:couple(?:[ ]of)?|few)|several
    |{"|".join(word.replace(" ", "[ ]") for word in _COUNTS)})"""
UNIT = r"(?P<unit>minute|min|hour|hr|day|week|fortnight|month|quarter|year)s?\b"
WEEKDAY = r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekend|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)\b"

_PREPOSITION = lazy(
    r"""\b(?:in|on|during|since|before|after|until|till|through|between|from|around|over|starting|early|late|mid
    |(?:as|end|start|beginning|middle|half|week|weekend|day|rest)[ ]of)[ -](?:the[ ])?$"""
)
_SECOND_OF_RANGE = lazy(r"\b(?:between[ ]\w+(?:[ ]\d+)?[ ]and|from[ ]\w+(?:[ ]\d+)?[ ]to)[ ]$")
# What follows a quantity rather than a date: a unit, or a plural.
_COUNTED = lazy(
    r"[ ]?(?:[kmgt]i?b|px|ms|s|char|byte|line|k|rpm|[qr]ps)\b | [ ](?!(?:wa|ha|doe|thi|hi|it)s\b)[a-z]{2,}s\b"
)
_NOT_A_SEASON = lazy(r"[ -]?(?:boot|cloud|framework|mvc|security|data|app|bean|project|service|back|through)")
_ENDS_PHRASE = lazy(r"[.,?!;]|$|[ ](?:we|i)\b")
_PART = lazy(
    r"""\b(?:the[ ])?(?:(?P<early>early(?:[ ]in)?|(?:beginning|start)[ ]of)|(?P<middle>mid|middle[ ]of)
    |(?P<late>late(?:[ ]in)?|end[ ]of)|(?P<half>first|second)[ ]half[ ]of
    |(?P<nth>first|second|third|fourth|last|final|1st|2nd|3rd|4th)[ ](?P<unit>day|weekend|week|month)[ ](?:of|in)
    |(?P<week>week[ ]of))[ -](?:the[ ])?$"""
)


def count_of(words: str) -> float:
    if words[0].isdigit():
        return float(words)
    return _COUNTS.get(words, 2 if "couple" in words else 3)


def unit_of(word: str) -> str:
    return {"min": "minute", "hr": "hour"}.get(word, word)


def days_named(word: str) -> tuple[int, int]:
    """The first day of the week that a word names, and how many days."""
    return (5, 2) if word == "weekend" else (_WEEKDAYS.index(word[:3]), 1)


def narrow(text: str, start: int, whole: Reading) -> tuple[int, Reading]:
    """Take in words such as "the first week of" that stand before an expression, and say where they start."""
    words = _PART().search(text, max(0, start - 32), start)
    if not words:
        return start, whole
    period = whole.period
    if words["nth"]:
        return words.start(), Reading(nth_within(period, _ORDINALS[words["nth"]], words["unit"]), whole.kind)
    if words["week"]:
        return words.start(), Reading(containing(period.start, "week"), whole.kind)
    if words["half"]:
        length = period.end - period.start
        middle = containing(period.start + length / 2, "month" if length.days > 360 else "day").start
        half = replace(period, end=middle) if words["half"] == "first" else replace(period, start=middle)
        return words.start(), Reading(half, whole.kind) if middle > period.start else whole
    return words.start(), readings.part(whole, 0 if words["early"] else 1 if words["middle"] else 2)


def _introduced(match: re.Match[str], view: Viewpoint) -> bool:
    words = before(match, 32)
    return view.certain or bool(_PREPOSITION().search(words) or _SECOND_OF_RANGE().search(words))


def _counts_something(match: re.Match[str]) -> bool:
    return bool(_COUNTED().match(match.string, match.end()))


def _year(match: re.Match[str], view: Viewpoint) -> int | None:
    if match["which_year"]:
        return view.now.year + _STEPS[match["which_year"]]
    return int(match["year"]) if match["year"] else None


def _months(match: re.Match[str], view: Viewpoint, first: int, count: int) -> Reading:
    year = _year(match, view)
    if year or not match["which"]:
        return readings.months(view, year, first, count)
    step = _STEPS[match["which"]]
    current = readings.months(Viewpoint(view.now), None, first, count).period
    under_way = current.end > view.now
    if step == 0:
        return readings.months(view, current.start.year if under_way else view.now.year, first, count)
    return readings.months(view, current.start.year + (1 if step > 0 else -under_way), first, count)


def _digits(match: re.Match[str], view: Viewpoint) -> Reading | None:
    if match["mark"] == "." and len(match[0]) < len("2024.03.05") and not _introduced(match, view):
        return None  # A calendar version, such as 2024.3.5.
    if match["day"]:
        return readings.date(view, int(match["year"]), int(match["month"]), int(match["day"]))
    is_month = view.certain or (len(match["month"]) == 2 and match["mark"] != "." and not _counts_something(match))
    return readings.months(view, int(match["year"]), int(match["month"])) if is_month else None


def _digits_year_last(match: re.Match[str], view: Viewpoint) -> Reading:
    month, day = sorted((int(match["one"]), int(match["other"])))
    if month != day <= 12:
        raise ValueError("it could be day/month or month/day; write the year first, as in 2024-02-01")
    return readings.date(view, int(match["year"]), month, day)


def _digits_no_year(match: re.Match[str], view: Viewpoint) -> Reading | None:
    month, day = sorted((int(match["one"]), int(match["other"])))
    is_date = before(match).endswith(("on ", "until ", "since ")) and not _counts_something(match)
    return readings.date(view, None, month, day) if is_date and day > 12 else None


def _named_date(match: re.Match[str], view: Viewpoint) -> Reading | None:
    year = _year(match, view)
    if not (year or match["th"] or _introduced(match, view)):
        is_verb = match["month"] in ("may", "march") and match.start("day") < match.start("month")
        if is_verb or (match["month"] == "may" and _counts_something(match)):
            return None
    month = _MONTH_NAMES.index(match["month"][:3]) + 1
    return readings.date(view, year, month, int(match["day"]), int(match["last_day"] or 0))


def _month(match: re.Match[str], view: Viewpoint) -> Reading | None:
    name, which = match["month"], match["which"]
    if which == "this" and name == "may" and not _ENDS_PHRASE().match(match.string, match.end()):
        return None
    also_a_word = len(name) <= 3 or name in ("march", "april", "june", "august", "sept")
    if also_a_word and not (which or _year(match, view) or _introduced(match, view)):
        return None
    return _months(match, view, _MONTH_NAMES.index(name[:3]) + 1, 1)


def _season(match: re.Match[str], view: Viewpoint) -> Reading | None:
    introduced = _introduced(match, view) and (match["season"] != "spring" or before(match).endswith("the "))
    if not (match["which"] or _year(match, view) or introduced or view.certain):
        return None
    if _NOT_A_SEASON().match(match.string, match.end()):
        return None
    return _months(match, view, _SEASONS[match["season"]], 3)


def _quarter(match: re.Match[str], view: Viewpoint) -> Reading | None:
    year = int(match["year_first"]) if match["year_first"] else _year(match, view)
    if not (year or _introduced(match, view)):
        return None
    return readings.months(view, year, 3 * int(match["number"] or _ORDINALS[match["nth"]]) - 2, 3)


def _bare_year(match: re.Match[str], view: Viewpoint) -> Reading | None:
    year = int(match["year"])
    plausible = 1970 <= year <= view.now.year + 10 and not _counts_something(match)
    return readings.months(view, year, 1, 12) if view.certain or (plausible and _introduced(match, view)) else None


def _weekday(match: re.Match[str], view: Viewpoint) -> Reading | None:
    name, which, week = match["weekday"], match["which"], match["week"] or match["week_first"]
    if not (name.endswith("day") or which or week or _introduced(match, view)):
        return None
    day, count = days_named(name)
    if week or which == "next":
        return readings.weekday(view, _STEPS[week or which], day, count)
    if which == "this" and not view.forward:
        return readings.weekday(view, 0, day, count)
    if which and which != "this":
        return readings.weekday(view, 0 if day + count <= view.now.weekday() else -1, day, count)
    return readings.weekday(view, None, day, count)


def _day(match: re.Match[str], view: Viewpoint) -> Reading:
    return Reading(containing(view.now, "day", _DAYS.get(match["name"], 0)))


def _calendar_unit(match: re.Match[str], view: Viewpoint) -> Reading:
    offset = -2 if match["earlier"] else 2 if match["later"] else _STEPS.get(match["which"], 0)
    return Reading(containing(view.now, match["unit"] or match["earlier"] or match["later"], offset))


def _end_of(match: re.Match[str], view: Viewpoint) -> Reading:
    unit = match["unit"] or {"d": "day", "w": "week", "m": "month"}[match["letter"]]
    whole = Reading(containing(view.now, unit))
    return whole if match["rest"] else readings.part(whole, 2)


def _span(match: re.Match[str], view: Viewpoint) -> Reading | None:
    # "Last week" is a calendar week and "the last week" is seven days. "The next day" is in someone's story.
    is_rolling = match["count"] or match["way"] == "past" or before(match).endswith(("the ", "the coming "))
    if not is_rolling or (match["unit"] == "day" and not match["count"] and match["way"] != "past"):
        return None
    count = count_of(match["count"] or "a")
    return readings.stretch(view.now, count if match["way"] in ("next", "coming") else -count, unit_of(match["unit"]))


def _amount(match: re.Match[str], view: Viewpoint) -> Reading | None:
    count, unit = count_of(match["count"]), unit_of(match["unit"])
    if match["ago"]:
        is_vague = match["count"].endswith(("few", "several", "couple", "of"))
        if is_vague:
            return readings.roughly(view.now, -1 if count == 2 else -2, -2 * int(count), unit)
        return readings.away(view.now, -count, unit)
    # Looking back, "in two weeks" and "two weeks later" are not counted from now.
    if match["hence"] or ((match["in"] or match["later"]) and (view.forward or view.certain)):
        return readings.away(view.now, count, unit)
    return readings.stretch(view.now, count, unit, Kind.LENGTH) if count else None


def _ordinal_day(match: re.Match[str], view: Viewpoint) -> Reading | None:
    is_day = _introduced(match, view) and _ENDS_PHRASE().match(match.string, match.end())
    return readings.day_of_month(view, int(match["day"])) if is_day else None


_ANY_MONTH = " ".join(_MONTH_NAMES)
_ANY_UNIT = "min hour hr day week fortnight month quarter year"

RULES = [
    Rule("/", lazy(rf"{_NUMBER_STARTS}(?P<one>\d\d?)/(?P<other>\d\d?){_NUMBER_ENDS}(?![ ]of\b)"), _digits_no_year),
    Rule(
        "19 20 21",
        lazy(
            rf"""{_NUMBER_STARTS}(?P<year>(?:19|20|21)\d\d)(?P<mark>[-/.])(?P<month>\d\d?)
            (?:(?P=mark)(?P<day>\d\d?)(?:(?=t\d)|(?!\w|[./-]\d))|{_NUMBER_ENDS})"""
        ),
        _digits,
    ),
    Rule("19 20 21", lazy(rf"{_NUMBER_STARTS}(?P<one>\d\d?)([-/.])(?P<other>\d\d?)\2{_YEAR}"), _digits_year_last),
    Rule(
        _ANY_MONTH,
        lazy(rf"{_NUMBER_STARTS}(?P<day>\d\d?)(?P<th>{_TH})?{_TO_DAY}(?:[ ]of[ ]|[ ]){_MONTH}{_OF_YEAR}"),
        _named_date,
    ),
    Rule(
        _ANY_MONTH,
        lazy(rf"\b{_MONTH}\.?[ ](?:the[ ])?(?P<day>\d\d?)(?P<th>{_TH})?\b(?![.:]\d){_TO_DAY}{_OF_YEAR}"),
        _named_date,
    ),
    Rule(_ANY_MONTH, lazy(rf"\b(?<![/._]){_WHICH}{_MONTH}{_OF_YEAR}"), _month),
    Rule(" ".join(_SEASONS), lazy(rf"\b{_WHICH}(?P<season>spring|summer|autumn|fall|winter)\b{_OF_YEAR}"), _season),
    Rule(
        "q1 q2 q3 q4 quarter",
        lazy(
            rf"""\b(?:(?P<year_first>20\d\d)[ -]?)?
            (?:q(?P<number>[1-4])|(?P<nth>first|second|third|fourth)[ ]quarter)\b{_OF_YEAR}"""
        ),
        _quarter,
    ),
    Rule("19 20 21", lazy(_NUMBER_STARTS + _YEAR), _bare_year),
    Rule(
        "day weekend mon tue wed thu fri sat sun",
        lazy(
            rf"""\b(?:(?P<week_first>last|this|next)[ ]week[ ](?:on[ ])?)?{_WHICH}{WEEKDAY}
            (?:[ ](?:of[ ])?(?P<week>last|this|next)[ ]week\b)?"""
        ),
        _weekday,
    ),
    Rule(
        "day night morning noon evening tomorrow",
        lazy(
            r"""\b(?P<name>day[ ]before[ ]yesterday|day[ ]after[ ]tomorrow|yesterday|last[ ]night|tomorrow|today|tonight
            |this[ ](?:morning|afternoon|evening))\b"""
        ),
        _day,
    ),
    Rule("other", lazy(r"\bthe[ ]other[ ]day\b"), lambda _, view: readings.roughly(view.now, -1, -7, "day")),
    Rule(
        "last past previous next coming",
        lazy(rf"\b(?P<way>last|past|previous|next|coming)[ ](?:{COUNT}[ ])?{UNIT}(?![ ](?:of|in)[ ])"),
        _span,
    ),
    Rule(
        "week month quarter year",
        lazy(
            r"""\b(?:(?P<which>last|previous|this|current|next)[ ](?P<unit>week|month|quarter|year)
            |(?P<earlier>week|month|year)[ ]before[ ]last|(?P<later>week|month|year)[ ]after[ ]next)\b
            (?![ ](?:of|week|month|year|\w+day)\b)"""
        ),
        _calendar_unit,
    ),
    Rule(
        "end rest eo",
        lazy(
            r"""\b(?:(?:end|(?P<rest>rest))[ ]of[ ](?:the[ ])?(?P<unit>day|week|month|quarter|year)
            |eo(?P<letter>[dwm]))\b"""
        ),
        _end_of,
    ),
    Rule(
        _ANY_UNIT,
        lazy(
            rf"""\b(?<![.,])(?<![a-z]-)(?P<in>in[ ])?{COUNT}[ ]?(?:more[ ])?{UNIT}
            (?:[ ](?:(?P<ago>ago|back)|(?P<hence>from[ ](?:now|today))|(?P<later>later))\b)?"""
        ),
        _amount,
    ),
    Rule("1st 2nd 3rd th", lazy(rf"\b(?P<day>\d\d?){_TH}\b"), _ordinal_day),
]
