from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora.errors import Invalid
from remora.search.dates import Period, event_time, find_periods, find_validity, parse_moment, zone_of

CHINA = timezone(timedelta(hours=8))
NOW = datetime(2027, 3, 10, 0, 30, tzinfo=CHINA)  # A Wednesday, and still 9 March in UTC.
seeded = settings(derandomize=True, deadline=None, max_examples=200)


def at(text):
    """A moment in China; the year may be left out."""
    return text and datetime.fromisoformat(text if text[4] == "-" else f"2027-{text}").replace(tzinfo=CHINA)


def table(rows):
    return [[cell.strip() or None for cell in row.split("|")] for row in rows.strip().splitlines()]


PERIODS = """
昨天发了什么 | 03-09 | 03-10
昨晚的报错 | 03-09 | 03-10
大前天 | 03-07 | 03-08
我们上周讨论了什么 | 03-01 | 03-08
上週的決定 | 03-01 | 03-08
上上个星期 | 02-22 | 03-01
上周五的会 | 03-05 | 03-06
上周末 | 03-06 | 03-08
上周一起改的代码 | 03-01 | 03-08
上周一直在报错 | 03-01 | 03-08
这周日志里有什么 | 03-08 | 03-15
线上周五出的故障 | 03-05 | 03-06
看一下周一的记录 | 03-08 | 03-09
3天前 | 03-07 | 03-08
３ 天前 | 03-07 | 03-08
两周前 | 02-21 | 02-28
前几天 | 03-03 | 03-10
最近三天 | 03-07 | 03-11
这两周 | 02-24 | 03-11
过去半年 | 2026-09-10 | 03-11
上个月 | 02-01 | 03-01
上个月15号 | 02-15 | 02-16
上月底 | 02-21 | 03-01
去年 | 2026-01-01 | 01-01
去年年底 | 2026-10-01 | 01-01
去年五月 | 2026-05-01 | 2026-06-01
去年夏天 | 2026-06-01 | 2026-09-01
去年下半年 | 2026-07-01 | 01-01
2025年第三季度 | 2025-07-01 | 2025-10-01
上季度 | 2026-10-01 | 01-01
十二月中旬 | 2026-12-11 | 2026-12-21
六月第一周 | 2026-06-01 | 2026-06-08
2023年5月8日 | 2023-05-08 | 2023-05-09
2023 年 5 月 8 日 | 2023-05-08 | 2023-05-09
二〇二三年五月八号 | 2023-05-08 | 2023-05-09
3月1日周一 | 03-01 | 03-02
3月1日到5日 | 03-01 | 03-06
2023年5月到7月 | 2023-05-01 | 2023-08-01
上周一到周三 | 03-01 | 03-04
二月以来 | 02-01 | 03-11
what broke yesterday? | 03-09 | 03-10
the day before yesterday | 03-08 | 03-09
last Friday | 03-05 | 03-06
last Wednesday | 03-03 | 03-04
on Monday | 03-08 | 03-09
Tuesday last week | 03-02 | 03-03
last weekend | 03-06 | 03-08
last week's bug | 03-01 | 03-08
in the last week | 03-03 | 03-11
over the past 3 months | 2026-12-10 | 03-11
in May 2023 | 2023-05-01 | 2023-06-01
in May | 2026-05-01 | 2026-06-01
last March | 2026-03-01 | 2026-04-01
in June last year | 2026-06-01 | 2026-07-01
on 8 May 2023 | 2023-05-08 | 2023-05-09
on 8 May, 2023 | 2023-05-08 | 2023-05-09
Monday, May 8th, 2023 | 2023-05-08 | 2023-05-09
the 3rd of Feb | 02-03 | 02-04
on Feb 29 | 2024-02-29 | 2024-03-01
two weeks ago | 02-21 | 02-28
a few days ago | 03-04 | 03-09
3 years ago | 2024-01-01 | 2025-01-01
twenty-one days ago | 02-17 | 02-18
on 2/15 | 02-15 | 02-16
the second half of 2023 | 2023-07-01 | 2024-01-01
last summer | 2026-06-01 | 2026-09-01
in the summer of 2022 | 2022-06-01 | 2022-09-01
the first week of June | 2026-06-01 | 2026-06-08
the last week of October 2023 | 2023-10-25 | 2023-11-01
in early February | 02-01 | 02-11
mid-August 2023 | 2023-08-11 | 2023-08-21
Q3 2025 | 2025-07-01 | 2025-10-01
what shipped in 2023? | 2023-01-01 | 2024-01-01
2024-03-05 | 2024-03-05 | 2024-03-06
在2024/3/5那天 | 2024-03-05 | 2024-03-06
at 2024-03-05T10:00:00 | 2024-03-05 | 2024-03-06
on 25/12/2024 | 2024-12-25 | 2024-12-26
between May and July 2023 | 2023-05-01 | 2023-08-01
between August 11 and August 15, 2023 | 2023-08-11 | 2023-08-16
from 2021 to 2023 | 2021-01-01 | 2024-01-01
May 3-5, 2023 | 2023-05-03 | 2023-05-06
after February | 03-01 | 03-11
since Monday | 03-08 | 03-11
the Sunday before 25 May 2023 | 2023-05-21 | 2023-05-22
the week before 9 June 2023 | 2023-06-02 | 2023-06-09
two days after 1 March | 03-03 | 03-04
"""


@pytest.mark.parametrize(("text", "start", "end"), table(PERIODS))
def test_a_question_names_its_period(text, start, end):
    assert find_periods(text, NOW) == [Period(at(start), at(end))]


@pytest.mark.parametrize("text", ["before May 2023", "2023年5月之前"])
def test_before_reaches_all_the_way_back(text):
    assert find_periods(text, NOW) == [Period(datetime(1970, 1, 1, tzinfo=UTC), at("2023-05-01"))]


def test_a_year_covers_both_months_before_it():
    assert [period.start for period in find_periods("in March and April 2023", NOW)] == [
        at("2023-03-01"),
        at("2023-04-01"),
    ]


def test_separate_periods_come_in_order():
    assert [period.start for period in find_periods("昨天和上周", NOW)] == [at("03-09"), at("03-01")]


NOT_DATES = """
port 2023|listen on port 2023|v1.2.3|v2023.1.2|issue #2024|3/4 of the tests|2048 bytes|in 2000 ms|after 2000 requests
may I ask|this may fail|step 5 may fail|June said so|march on|CVE-2023-1234|10.0.12.2023
build 2024.3.5|ES2022|1920x1080|RFC 2024
in Spring Boot|this spring boot app|fall back to it|we sat down|cache for 2 hours|it ran in 5 minutes|every Friday
01/02/2024|2月30日|目前天气|以后天天跑|3号机器|每周五发版|日志保留两周|三天后端都没改|版本周期|十分重要|说明天气|第3天|端口2023
"""


@pytest.mark.parametrize("text", NOT_DATES.strip().replace("\n", "|").split("|"))
def test_what_is_not_a_date_gives_nothing(text):
    assert find_periods(text, NOW) == []


MOMENTS = """
2027-03-05 | 03-05 | 03-06
20270305 | 03-05 | 03-06
2027/3/5 | 03-05 | 03-06
2027年3月5日 | 03-05 | 03-06
2027-03-05T10:00 | 03-05 10:00 | 03-05 10:00
2027-03-05T00:00:00Z | 03-05 08:00 | 03-05 08:00
2027-03-05 10:00:00.000+09:00 | 03-05 09:00 | 03-05 09:00
2027/3/5 14:30 | 03-05 14:30 | 03-05 14:30
1709251200000 | 2024-03-01 08:00 | 2024-03-01 08:00
2027-04 | 04-01 | 05-01
2028 | 2028-01-01 | 2029-01-01
now | 03-10 00:30 | 03-10 00:30
昨天 | 03-09 | 03-10
3天前 | 03-07 | 03-08
Friday | 03-05 | 03-13
until Friday | 03-05 | 03-13
Wednesday | 03-10 | 03-11
next Monday | 03-15 | 03-16
in two weeks | 03-24 | 03-25
两周后 | 03-24 | 03-25
in 2 hours | 03-10 02:30 | 03-10 02:30
for two weeks | 03-10 00:30 | 03-24 00:30
2w | 03-10 00:30 | 03-24 00:30
2027-03-05 10:00 UTC | 03-05 18:00 | 03-05 18:00
30 days | 03-10 00:30 | 04-09 00:30
一个半小时 | 03-10 00:30 | 03-10 02:00
这两周 | 02-24 | 03-24 00:30
月底 | 03-31 | 04-01
到月底为止 | 03-31 | 04-01
the end of next month | 04-30 | 05-01
年底 | 12-31 | 2028-01-01
May | 2026-05-01 | 06-01
15号 | 02-15 | 03-16
明天下午3点半 | 03-11 15:30 | 03-11 15:30
今晚8点 | 03-10 20:00 | 03-10 20:00
tomorrow at 5pm | 03-11 17:00 | 03-11 17:00
until 6 pm | 03-10 18:00 | 03-10 18:00
"""


@pytest.mark.parametrize(("text", "moment", "expiry"), table(MOMENTS))
def test_a_field_is_read_as_a_moment_or_an_expiry(text, moment, expiry):
    assert (parse_moment(text, NOW), parse_moment(text, NOW, end=True)) == (at(moment), at(expiry))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2024", "day/month or month/day"),
        ("3/5", "order of day and month"),
        ("2027-02-30", "day"),
        ("2027年13月1日", "month"),
        ("tomorrow 25:00", "write a date"),
        ("Monday or Friday", "more than one"),
        ("not Friday", "write a date"),
        ("soon", "write a date"),
        ("", "write a date"),
        ("42", "write a date"),
        ("0001-01-01T00:00+08:00", "out of range"),
        ("x" * 1000, "at most"),
    ],
)
def test_a_bad_field_is_refused_with_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        parse_moment(text, NOW)


VALIDITY = """
这两周先用旧接口 | | 03-24 00:30
今天先别跑集成测试 | | 03-11
本周不要发版 | | 03-15
接下来三天我在上海 | | 03-13 00:30
两周内不要升级依赖 | | 03-24 00:30
暂时用旧接口两周 | | 03-24 00:30
到月底为止 | | 04-01
旧接口用到4月15日 | | 04-16
周五之前不要合并 | | 03-13
下周一开始 | 03-15 |
从下个月起，提交信息用英文 | 04-01 |
下周一起改用新接口 | 03-15 |
从明天开始到月底为止都用测试库 | 03-11 | 04-01
3月15日到3月20日暂停发版 | | 03-21
until Friday | | 03-13
Use the old API until Friday. | | 03-13
Deploys are disabled until the end of the month | | 04-01
for the next 3 days | | 03-13 00:30
For two weeks, use the old API | | 03-24 00:30
Use the staging database for two weeks | | 03-24 00:30
This rule is valid for two weeks | | 03-24 00:30
Don't deploy this week | | 03-15
Skip the slow tests for the rest of the day | | 03-11
Starting next Monday we use pnpm | 03-15 |
From April on, write commits in English | 04-01 |
Since February we have used Vitest | 02-01 |
Starting Monday, use the new API until Friday | 03-15 | 03-20
Starting Monday, skip lint for two weeks | 03-15 | 03-29
Freeze main from March 8 to March 12 | 03-08 | 03-13
use tabs from tomorrow | 03-11 |
No deploys today | | 03-11
We decided to use the old API until Friday | | 03-13
这两周提交信息用英文 | | 03-24 00:30
这条规则有效期两周 | | 03-24 00:30
暂停发版到下周一 | | 03-16
这两周每次提交都要跑全量测试 | | 03-24 00:30
月底前先别合并 | | 04-01
月底前要先完成迁移 | |
默认先查最近7天的数据 | |
报表展示未来7天的订单 | |
今天的日志不要删 | |
先等 3 天再重试 | |
申请了新的令牌，有效期 7 天 | |
Use a rolling window of the last 7 days | |
Don't use today as the default date | |
The report shows orders for the next 7 days | |
Use UTC for this year's reports | |
The deadline is next week, don't forget | |
releases go out on Friday | |
Summer sale prices use the discount table from June to August | |
Use the summer price table from June to August | |
夏季促销价6月到8月都用折扣表 | |
Invoices use the old numbering from 1 April to 30 April | |
Early-bird tickets cost 20 euros until 31 March | |
This coupon is valid until 31 March | |
Prices include VAT starting 1 June | |
Starting in June, the free plan has no API access | |
The dashboard uses cached totals today | |
Test accounts are free until 31 March | |
我下周一开始休假 | |
我们6月1日起涨价 | |
We bill in euros starting 1 June | |
临时表到月底为止会清空 | |
Use the old tax table for invoices dated until 31 March | |
The fiscal year runs from April on | |
Don't delete orders placed before Friday | |
6月1日起增值税率改为13% | |
新用户下个月起不能使用优惠券 | |
早鸟票到月底为止打八折 | |
I am on leave from March 15 to March 20 | | 03-21
never deploy on Friday | |
cache for 2 hours | |
Keep logs for 30 days | |
Use a cache that holds entries for 7 days | |
We have used Postgres for two years | |
We used Jest until March | |
The certificate is valid until 5 June | |
The office is open Monday through Friday | |
The sprint is starting Monday | |
We moved to Vitest today | |
The report is due by Friday | |
日志保留两周 | |
token 有效期 7 天 | |
证书有效期到6月5日 | |
每周五之前不要发版 | |
周五不要发版 | |
周一到周五不要重启 | |
周五前完成登录页 | |
会议下周一开始 | |
今天改用 Vitest 了 | |
这两周修了很多问题 | |
新用户7天内禁止发帖 | |
发布推迟到下周五 | |
The v1 API will be removed starting 1 June | |
The shop stays open until Friday each week | |
The retry loop waits until tomorrow if the quota is used up | |
Don't send reminders for tasks due tomorrow | |
24小时内不要重复发短信 | |
今天之前的记录不能修改 | |
"""


@pytest.mark.parametrize(("text", "start", "expiry"), table(VALIDITY))
def test_a_statement_expires_only_when_it_says_so(text, start, expiry):
    assert find_validity(text, NOW) == (at(start), at(expiry))


EVENTS = """
昨天发了版 | 03-09
上周五把数据库迁到了 Postgres | 03-05
昨天下午3点服务挂了 | 03-09 15:00
今天改用 Vitest 了 | 03-10 00:30
We shipped it on Monday | 03-08
The outage was two days ago | 03-08
releases go out on Friday |
报表默认显示昨天的数据 |
明天发版 |
每周五都发了版 |
We used Jest until last week |
日志保留两周 |
"""


@pytest.mark.parametrize(("text", "moment"), table(EVENTS))
def test_a_past_event_is_dated_in_the_speakers_zone(text, moment):
    assert event_time(text, NOW) == at(moment)


def test_a_day_follows_the_wall_clock_across_a_change_of_time():
    [day] = find_periods("yesterday", datetime(2027, 3, 15, 9, tzinfo=ZoneInfo("America/New_York")))
    assert day.end.timestamp() - day.start.timestamp() == 23 * 3600


@pytest.mark.parametrize(
    ("name", "hours"), [("Asia/Shanghai", 8), ("+08:00", 8), ("UTC+8", 8), ("-0330", -3.5), ("utc", 0)]
)
def test_a_zone_is_a_name_or_an_offset(name, hours):
    assert NOW.astimezone(zone_of(name)).utcoffset() == timedelta(hours=hours)


def test_no_zone_means_this_machines():
    assert NOW.astimezone(zone_of(None)).utcoffset() == NOW.astimezone().utcoffset()


@pytest.mark.parametrize("name", ["", "Mars/Base", "Asia", "+25:00", "../x", "北京", "a\0", "x" * 5000])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(Invalid, match="time zone"):
        zone_of(name)


NOWS = st.builds(
    datetime.astimezone,
    st.datetimes(datetime(2000, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from([CHINA, UTC, ZoneInfo("America/New_York"), ZoneInfo("Australia/Lord_Howe")]),
)
WORDS = [row[0] for rows in (PERIODS, MOMENTS, VALIDITY) for row in table(rows)]
WORDS += [
    *"0129 -/.:年月日周天前后到半十两零几个点",
    "9999",
    " years",
    " ago",
    " before ",
    "the last day of ",
    "end of ",
]


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=6).map("".join), NOWS)
def test_any_text_gives_sound_answers_or_a_refusal(text, now):
    assert all(period.start < period.end for period in find_periods(text, now))
    start, expiry = find_validity(text, now)
    assert expiry is None or expiry > max(start or now, now)
    assert (event_time(text, now) or now) <= now
    try:
        assert parse_moment(text, now, end=True).tzinfo
    except Invalid as refusal:
        assert "time" in str(refusal)


@seeded
@given(
    NOWS,
    NOWS,
    st.sampled_from(["{0:%Y-%m-%d}", "{0.year}年{0.month}月{0.day}日", "{0.day} {0:%B %Y}", "{0:%b %d, %Y}"]),
)
def test_a_written_date_is_read_back(day, now, form):
    [period] = find_periods(form.format(day), now)
    assert period.start.date() == day.date()
    assert (parse_moment(form.format(day), now), parse_moment(form.format(day), now, end=True)) == (
        period.start,
        period.end,
    )


@seeded
@given(NOWS, st.integers(1, 999))
def test_both_languages_count_days_alike(now, days):
    [period] = find_periods(f"{days}天前", now)
    assert find_periods(f"{days} days ago", now) == [period]
    assert (now.date() - period.start.date()).days == days
