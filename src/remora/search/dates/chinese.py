"""Chinese time expressions. The look-arounds keep out words that only contain one: 目前天气, 这周日志, 三天后端."""

import re

from remora.screening.patterns import HAN, lazy
from remora.search.dates import readings
from remora.search.dates.periods import containing, lasting, nth_within
from remora.search.dates.readings import Kind, Reading, Rule, Viewpoint, before

_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_YEARS = {"大前": -3, "前": -2, "去": -1, "上一": -1, "今": 0, "本": 0, "明": 1, "下一": 1, "后": 2}
_DAYS = {"大前": -3, "前": -2, "昨": -1, "今": 0, "明": 1, "后": 2, "大后": 3}
_SEASONS = {"春": 3, "夏": 6, "秋": 9, "冬": 12}
_THIRDS = {"初": 0, "上旬": 0, "中": 1, "中旬": 1, "底": 2, "末": 2, "下旬": 2}
_UNITS = {"分钟": "minute", "小时": "hour", "钟头": "hour", "天": "day", "日": "day", "月": "month", "年": "year"}
_UNITS |= {"周": "week", "星期": "week", "礼拜": "week", "季度": "quarter"}

_NO_NUMBER_BEFORE = r"(?<![\d.\#第零一二两三四五六七八九十百])"
SMALL = r"(?:\d\d?|[二三四五]?十[一二三四五六七八九]?|[零一二两三四五六七八九])"
_WHICH = r"(?:上上|下下|(?<![线马加以晚早网])上|(?<![一以线])下|这|(?<![版脚成文基样副])本)"
_WEEK = r"(?:周(?![期边围报会转])|星期|礼拜)"
_YEAR = rf"""(?:{_NO_NUMBER_BEFORE}(?P<year>(?:19|20|21)\d\d|[一二][九零〇][零〇一二三四五六七八九]{{2}}
    |\d\d(?=年{SMALL}月))[ ]?
    |(?P<which_year>大前|(?<![之以目当提])前|(?<![过失])去|(?<!如)今|本|(?<![说证声表])明|(?<![之以然最])后
        |[上下]一))年"""
_DAY = rf"(?P<day>{SMALL})[ ]?(?:[日号]?[ ]?[-~到至][ ]?(?P<last_day>{SMALL})[ ]?)?(?:日(?!志)|号)"
_IN_MONTH = rf"""(?:的?[ ]?(?:{_DAY}|(?P<short_day>\d\d?)(?![\w.:%]|[ ]?[个次条台人天点月万])
    |(?P<third>[上中下]旬|初(?![始步])|底(?![层部])|末(?!尾)|中(?![间文心]))
    |(?:第(?P<week>[一二三四五1-5])|(?P<last>最后一))个?{_WEEK}))?"""
_WEEKDAY = r"""(?P<weekday>末|日(?![志常程期报])|天(?![气天])
    |(?:一(?![直些共定般样切])|[二三四五六]|[1-7](?![\d.]))(?![个次条台种位人]|天(?!气)))"""
_COUNT = r"""(?P<count>\d{1,4}(?:\.\d)?|[一两二三]百
    |[二三四五六七八九]?十[一二三四五六七八九]?|两三|[一二两三四五六七八九半几])"""
_UNIT = rf"""[ ]?(?P<measure>个)?(?P<half>半)?多?
    (?P<unit>分钟|小时|钟头|天|日(?![志期])|{_WEEK}|月|季度|年)(?P<and_half>半)?多?"""
_DAY_CONTEXT = lazy(r"那天|当天|[之以]?前(?!端)|为止|开始|起|[上下]午|晚上")


def number_of(words: str) -> int:
    if words.isascii():
        return int(words)
    if words.endswith("百"):
        return 100 * _DIGITS[words[0]]
    tens, ten, ones = words.partition("十")
    if ten:
        return 10 * _DIGITS.get(tens, 1) + _DIGITS.get(ones, 0)
    return int("".join(str(_DIGITS[digit]) for digit in words))


def _step(which: str) -> int:
    return which.count("下") - which.count("上")


def _year(match: re.Match[str], view: Viewpoint) -> int | None:
    if match["which_year"]:
        return view.now.year + _YEARS[match["which_year"]]
    if not match["year"]:
        return None
    year = number_of(match["year"])
    return year if year >= 100 else year + (2000 if year < 70 else 1900)


def _in_month(match: re.Match[str], month: Reading) -> Reading:
    if day := match["day"] or match["short_day"]:
        first = number_of(day)
        count = max(first, number_of(match["last_day"] or day)) - first + 1
        return Reading(lasting(month.period.start.replace(day=first), count, "day"), month.kind)
    if match["week"] or match["last"]:
        return Reading(nth_within(month.period, number_of(match["week"] or "-1"), "week"), month.kind)
    return readings.part(month, _THIRDS[match["third"]]) if match["third"] else month


def _month(match: re.Match[str], view: Viewpoint) -> Reading:
    year, month = _year(match, view), number_of(match["month"])
    if day := match["day"] or match["short_day"]:
        return readings.date(view, year, month, number_of(day), number_of(match["last_day"] or day))
    return _in_month(match, readings.months(view, year, month))


def _relative_quarter(match: re.Match[str], view: Viewpoint) -> Reading:
    quarter = Reading(containing(view.now, "quarter", _step(match["which"])))
    return readings.part(quarter, _THIRDS[match["third"]]) if match["third"] else quarter


def _relative_month(match: re.Match[str], view: Viewpoint) -> Reading | None:
    if not (match["which"] or match["third"]):
        return None
    return _in_month(match, Reading(containing(view.now, "month", _step(match["which"] or ""))))


def _part_of_year(match: re.Match[str], view: Viewpoint) -> Reading:
    year = _year(match, view)
    if match["season"]:
        return readings.months(view, year, _SEASONS[match["season"]], 3)
    if match["half"]:
        return readings.months(view, year, 1 if match["half"] == "上" else 7, 6)
    return readings.months(view, year, 3 * number_of(match["quarter"] or match["q"]) - 2, 3)


def _whole_year(match: re.Match[str], view: Viewpoint) -> Reading:
    year = readings.months(view, _year(match, view) or view.now.year, 1, 12)
    return readings.part(year, _THIRDS[match["third"]]) if match["third"] else year


def _week(match: re.Match[str], view: Viewpoint) -> Reading | None:
    step = _step(match["which"]) if match["which"] else None
    name = match["weekday"]
    # 上周一起 is "together last week"; 下周一起 is "from next Monday".
    if not name or (name == "一" and step is not None and step < 0 and match.string.startswith("起", match.end())):
        return None if step is None else Reading(containing(view.now, "week", step))
    if name == "末":
        return readings.weekday(view, step, 5, 2)
    return readings.weekday(view, step, 6 if name in "日天" else number_of(name) - 1)


def _amount(match: re.Match[str], view: Viewpoint) -> Reading | None:
    words, unit, way = match["count"], _UNITS[match["unit"]], match["way"]
    # 三月 and 3日 are dates, where 三个月 and 3日内 are lengths. 2023年前 is before that year.
    is_date = (unit == "month" and not match["measure"] and words != "半") or (match["unit"] == "日" and not way)
    if (is_date and not match["within"]) or (unit == "year" and len(words) == 4):
        return None
    count = {"半": 0.5, "几": 3, "两三": 3}.get(words) or (float(words) if words.isascii() else number_of(words))
    count += 0.5 if match["half"] or match["and_half"] else 0
    if not count:
        return None
    if way == "过" or (match["after"] and not way):
        return readings.away(view.now, count, unit)
    if (way == "前" and words in ("两", "几") and unit == "day") or (match["ago"] and words == "几"):
        return readings.roughly(view.now, -1, -7 if unit == "day" else -5, unit)
    if way:
        ahead = way in ("未来", "接下来", "今后", "往后", "以后") or (view.forward and way in ("这", "最近", "近"))
        return readings.stretch(view.now, count if ahead else -count, unit)
    if match["ago"]:
        return readings.away(view.now, -count, unit)
    return readings.stretch(view.now, count, unit, Kind.LENGTH)


def _bare_day(match: re.Match[str], view: Viewpoint) -> Reading | None:
    is_day = view.certain or before(match).endswith("到") or _DAY_CONTEXT().match(match.string, match.end())
    return readings.day_of_month(view, number_of(match["day"])) if is_day else None


RULES = [
    Rule(
        "月",
        lazy(rf"(?:{_YEAR}的?[ ]?|{_NO_NUMBER_BEFORE})(?P<month>{SMALL})[ ]?月份?{_IN_MONTH}"),
        _month,
    ),
    Rule(
        "月",
        lazy(rf"(?:(?P<which>{_WHICH})(?:一?个)?月(?!度)|(?<![每个])月(?=[初底末中])){_IN_MONTH}"),
        _relative_month,
    ),
    Rule(
        "春 夏 秋 冬 半年 季度 q",
        lazy(
            rf"""(?:{_YEAR}的?[ ]?)?(?:(?P<season>[春夏秋冬])[天季]|(?P<half>[上下])半年
            |第?(?<![上下这])(?P<quarter>[一二三四1-4])季度|(?:(?<=年)|(?<=年[ ]))q(?P<q>[1-4]))"""
        ),
        _part_of_year,
    ),
    Rule("年", lazy(rf"(?:{_YEAR}(?:年(?=[初底末]))?|(?<![每\d])年(?=[初底末]))(?P<third>[初底末])?"), _whole_year),
    Rule(
        "季度",
        lazy(rf"(?P<which>{_WHICH})一?个?季度(?P<third>[初末底])?"),
        _relative_quarter,
    ),
    Rule(
        "周 星期 礼拜",
        lazy(rf"(?:(?P<which>{_WHICH})一?个?|{_NO_NUMBER_BEFORE}){_WEEK}(?:(?:的?{_WEEK})?{_WEEKDAY})?"),
        _week,
    ),
    Rule(
        "天 日 晚 早 夜",
        lazy(
            r"""(?P<name>大[前后]|(?<![之以目当提])前(?=[天晚])|(?<![之以然最])后(?=天)|昨|(?<!如)今|(?<![说证声表])明)
            (?:天|日(?!志)|(?=[晚早夜]))"""
        ),
        lambda match, view: Reading(containing(view.now, "day", _DAYS[match["name"]])),
    ),
    Rule(
        " ".join(_UNITS),
        lazy(
            rf"""(?:(?P<way>最近|过去|未来|接下来|今后|往后|(?<![{HAN}])以后|这|近|(?<![之以目当提])前
            |(?<![超经不通跳])过)[的这]?[ ]?|{_NO_NUMBER_BEFORE})
            {_COUNT}{_UNIT}(?:(?P<ago>[之以]?前(?![端台缀]))|(?P<after>[之以]?后(?![端台缀]))|(?P<within>[之以]?内))?"""
        ),
        _amount,
    ),
    Rule("号 日", lazy(rf"{_NO_NUMBER_BEFORE}(?P<day>{SMALL})[ ]?(?:号(?![机线楼位])|日(?![志内]))"), _bare_day),
]
