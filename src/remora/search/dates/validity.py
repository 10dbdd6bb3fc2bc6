"""What a statement says of its own time: when it holds, or when it happened.

A wrong expiry hides a true fact, so a time counts only where the wording ties it to the statement.
In "logs are kept for two weeks" the time is what is being said, and the statement does not expire.
"""

from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta

from remora.screening.patterns import lazy
from remora.search.dates.mentions import Mention, find_mentions, normalise, read_again
from remora.search.dates.questions import RANGE, is_habit
from remora.search.dates.readings import Kind, Viewpoint

_REACH = 120
_BREAK = lazy(r"[,;:!?。\n(] | \.(?=\s|$)")
_OPENING = lazy(
    r"""(?:[ ]|\b(?:and|but|so|please|ok|just|only|the|remember(?:[ ]that)?|note)\b
    |请|记住|那么?|但是?|我们|咱们|大家|我|就|在)*"""
)
_PREPOSITION = lazy(r"\b(?:for|from|between|until|before|after|during|starting|since)\b|从|到")

_ORDER = lazy(
    r"""\b(?:use|using|avoid|skip|stick|hold|pause|freeze|frozen|disable|ignore|don'?t|do[ ]not|no|never|stay
    |temporarily
    |on[ ](?:call|leave|vacation|holiday)|away|out[ ]of[ ]office|reply|answer)\b
    |(?<![首优原事预率])先|暂|临时|不要|(?<![特区分识级类告])别|禁止|不[准许能得再]|[只都]用|^[ ]?用(?!户)
    |不(?:发|部署|上线|合并|在|用)|冻结|[休请]假|值班"""
)
# Only what we do, or may not do for now, begins and ends. Of anything else, the dates are part of what is known.
_OUR_CONDUCT = lazy(
    r"""^(?:we|i|you|let's|use|avoid|skip|stick|hold|pause|freeze|disable|ignore|don'?t|do[ ]not|no|never|always|stay
    |keep|leave|prefer|call[ ]me)\b
    |^(?:write|reply|answer|run|deploy|work|switch|stop|install|build|test|commit|push|merge|release|ship|send|add|put
    |make|ask|tell|treat|name|format|check|review|target|pin|route|point|publish|tag|sign|log|store|save|enable|turn)\b
    (?!.{0,40}\b(?:is|are|has|have|will|costs?|uses?|expires?|runs?|stays?|lasts?)\b)
    |\b(?:is|are|stays?)[ ](?:disabled|frozen|paused|suspended|on[ ](?:hold|call|leave))\b|\btemporarily\b
    |(?<![首优原事预率])先|暂|临时(?!表|文件|目录)|冻结(?![账的])|(?<![费作使适信应可])用[到至]"""
)
_OUR_CONDUCT_CHINESE = lazy(
    r"我|咱|你|(?<![费作适信应可通])用(?!户)|不要|(?<![特区分识级类告])别|禁止"
    r"|不[准许再发]|都要|统一|一律|[休请]假|值班"
)
_ABOUT_US = lazy(r"\b(?:we|i)\b|我|咱")
_WAY = lazy(r"\b(?:use|using|write|run|don't|never|always)\b|(?<![费作适信应可通])用(?!户)|不要|别|都|统一|一律")
_LEAD = lazy(
    r"\b(?:on(?:wards?)?|till|through|beginning|effective|as[ ]of|in|rest[ ]of)\b"
    r"|开始|为止|截止|[之以]?[前后内]|[起自]"
)
_PAST = lazy(
    r"""\b(?:was|were|had|did|didn't|been|went|broke|made|took|got|ran|wrote|met|found|began|left|sent|built|chose)\b
    |(?<!is[ ])(?<!be[ ])(?<!are[ ])(?<!'s[ ])(?<!'re[ ])\b(?!need|speed|embed|feed|proceed)[a-z]{2,}ed\b
    |(?<![为除])了(?!解)|(?<![不通超跳经])过(?![期滤程去来])|曾|已经|刚"""
)
_STILL_AN_ORDER = lazy(
    r"先|暂|不要|别|不再|^[ ]*(?:please[ ])?(?:use|avoid|skip|keep|leave|don'?t|do[ ]not|no|never)\b"
)
_HABITUAL = lazy(r"\b(?:every|each|daily|weekly|monthly|usually|always)\b|每")
_LIFETIME = lazy(
    r"""\b(?:cach\w+|retain\w*|retention|kept|stored?|ttl|time[ ]?out|expir\w+|tokens?|sessions?|cookies?|cert\w*
    |licen[cs]e
    |contract|lease|trial|lock\w*|ban\w*|after|when|if)\b|缓存|保留|保存|超时|过期|证书|域名|合同|许可证|令牌|重复|最多|同一"""
)
_HAS_A_TERM = lazy(
    r"\b(?:valid|supported|runs|lasts|postponed|delayed)[ ](?:until|for)|有效期|[推延][迟期]?到|[改挪]到"
)
_DECIDED = lazy(r"\b(?:decided|agreed|switched)\b|决定|说好")
_RESTRICTION = lazy(r"\b(?:don'?t|do[ ]not|no|never|avoid|use)\b|不要|别|禁止|不[准许能得]|暂|冻结|[先都只]用")
_FOR_NOW = lazy(r"(?:先|暂时?|临时)(?:用|停|关|禁|冻结|跳过)")
_DESCRIBES = lazy(r"'s|[之以]?[内前]?的")
_QUALIFIES = lazy(r"\b(?:[a-z]{3,}ed|due|made|sent|written|\w+ing)[ ]before[ ]$")
_DATED = lazy(r"\b(?:dated|created|placed|issued|made|due)[ ]\w+[ ](?:the[ ])?$")
_FORECAST = lazy(r"\bwill[ ](?:be|stop|no[ ]longer)\b|将[会于在]|会(?:下线|停|被)")
_OBJECT = lazy(r"\b(?:of|as|is|are|to|than|from|by|on|in|about|due|dated|created)[ ](?:the[ ])?$")
_CLOSES = lazy(r"(?:[ ](?:only|please))?[ ]*(?:[ ](?:because|while|since|so|and)[ ].*)?")
_SHOWS = lazy(r"\b(?:show|list|display|forecast|predict|return|fetch|quer[yi]|generate|schedule)")
_ABOUT_ITSELF = lazy(
    r"\bthis[ ](?:is|holds|applies)\b|\bthis[ ](?:rule|note|fact)\b|^[ ]*(?:the[ ])?rule\b"
    r"|这条|本条|规则|约定|^[ ]*(?:valid|有效期)"
)

_UNTIL = lazy(
    r"""(?:\b(?:until|till|til|through|thru)[ ](?:the[ ])?|直到
    |(?:用|持续|保持|维持|(?:冻结|暂停)[^到至]{0,8}|停|有效期?)[到至][ ]?)$"""
)
_UP_TO = lazy(r"[ ]?(?:为止|截止)")
_BEFORE = lazy(r"[ ]?[之以]?前(?![端台缀])")
_FOR = lazy(r"\b(?:for|over|during)[ ](?:the[ ]|another[ ])?(?:rest[ ]of[ ])?$")
_STARTING = lazy(
    r"""(?:(?<!is[ ])(?<!are[ ])(?<!be[ ])(?<!'[ms][ ])\b(?:starting|beginning|effective)(?:[ ](?:from|on|in))?
    |\bas[ ]of
    |\bsince)[ ](?:the[ ])?$"""
)
_FROM = lazy(r"(?:\b(?:from|between)[ ](?:the[ ])?|(?:自?从|自)[ ]?)$")
_ONWARD = lazy(r"[ ]?(?:on(?:wards?)?(?![ ](?:the|a)\b)\b|开始|起(?![来草床])|以来)")
_AFTER = lazy(r"[ ]?[之以]后")
_NOT_WHEN = lazy(r"(?:\b(?:until|till|before|by|than|after)[ ](?:the[ ])?|到|比|截至)$")


def _bare(words: str) -> str:
    """Less what leads into a sentence or a time."""
    return _OPENING().sub("", _LEAD().sub("", _PREPOSITION().sub("", words)), count=1).strip()


@dataclass(frozen=True, slots=True)
class _Clause:
    """The words on either side of a mention, up to the nearest punctuation."""

    before: str
    after: str
    # After a time that opens a sentence and a comma, the next clause is what it applies to.
    following: str

    @classmethod
    def around(cls, text: str, start: int, end: int) -> "_Clause":
        after, *rest = _BREAK().split(text[end : end + _REACH], maxsplit=2)
        before = _BREAK().split(text[max(0, start - _REACH) : start])[-1]
        stands_alone = len(after.strip()) <= 2 and not _bare(before)
        return cls(before, after, rest[0] if rest and stands_alone else "")

    @property
    def words(self) -> str:
        return f"{self.before} {self.after} {self.following}".strip()

    @property
    def is_past(self) -> bool:
        return bool(_PAST().search(self.words)) and not _STILL_AN_ORDER().search(self.words)

    @property
    def is_order(self) -> bool:
        return bool(_ORDER().search(self.words)) and not self.is_past

    @property
    def is_our_conduct(self) -> bool:
        if not (words := _bare(self.words)) or _OUR_CONDUCT().search(words) or _OUR_CONDUCT().search(self.words):
            return True
        # Words before the time name whom it concerns, as in 新用户下月起不能用优惠券.
        chinese = self.before if _bare(self.before) else self.words
        return bool(_OUR_CONDUCT_CHINESE().search(chinese) or _ABOUT_ITSELF().search(self.before))

    @property
    def can_wait(self) -> bool:
        """A way of working can wait until it applies. "I am on leave from Monday on" is needed today."""
        return self.is_our_conduct and (not _ABOUT_US().search(self.words) or bool(_WAY().search(self.words)))

    def opens(self, preposition: str = "") -> bool:
        return bool(_OPENING().fullmatch(self.before.removesuffix(preposition)))


def find_validity(text: str, now: datetime) -> tuple[datetime | None, datetime | None]:
    """The start and the expiry that a statement gives itself, if any."""
    text = normalise(text)
    mentions = deque(each for each in find_mentions(text, Viewpoint(now, forward=True)) if not is_habit(text, each))
    start = expiry = None
    while mentions and not (start and expiry):
        mention = mentions.popleft()
        if mentions and RANGE().fullmatch(text, mention.end, mentions[0].start):
            if span := _range(text, mention, mentions.popleft(), now):
                start, expiry = span
            continue
        clause = _Clause.around(text, mention.start, mention.end)
        if begins := _start(text, mention, clause, now):
            start = start or (begins if begins <= now or clause.can_wait else None)
        elif (
            expiry is None
            and (clause.is_our_conduct or (start and start > now))
            and _is_expiry(text, mention, clause, now, has_start=start is not None)
        ):
            expiry = read_again(text, mention, Viewpoint(max(start or now, now), forward=True)).end
            if start and start > now and mention.reading.kind in (Kind.LENGTH, Kind.SPAN):
                expiry += start - now
    return start, expiry if expiry and expiry > max(start or now, now) else None


def _range(text: str, first: Mention, last: Mention, now: datetime) -> tuple[datetime | None, datetime] | None:
    clause = _Clause.around(text, first.start, last.end)
    is_weekly = text[first.start] in "周星" or (
        text[first.end - 3 : first.end] == "day" and not _FROM().search(clause.before)
    )
    if (
        not (clause.is_order and clause.is_our_conduct)
        or _HABITUAL().search(clause.words)
        or Kind.LENGTH in (first.reading.kind, last.reading.kind)
    ):
        return None
    if is_weekly and first.reading.kind is Kind.RECURRING and not ("先" in clause.words or "暂" in clause.words):
        return None
    # The range may be under way, so its start is counted back from its end.
    end = read_again(text, last, Viewpoint(first.reading.start if first.reading.kind is Kind.FIXED else now, True)).end
    start = read_again(text, first, Viewpoint(end - timedelta(seconds=1))).start
    is_season = all(
        each.reading.kind is Kind.RECURRING and each.reading.end - each.reading.start > timedelta(days=7)
        for each in (first, last)
    )
    # A freeze that is yet to come must be known today.
    return None if is_season else (start if start <= now else None, end)


def _start(text: str, mention: Mention, clause: _Clause, now: datetime) -> datetime | None:
    reading = mention.reading
    if reading.kind in (Kind.LENGTH, Kind.SPAN) or _HABITUAL().search(clause.before):
        return None
    # "It will be removed starting in March" is true today, and today is when one needs to know.
    if _FORECAST().search(clause.words):
        return None
    is_after = _AFTER().match(clause.after) if clause.opens() else clause.opens("after ")
    if is_after and reading.start > now and clause.is_order:
        return reading.end
    lead, onward = _FROM().search(clause.before), _ONWARD().match(clause.after)
    # 会议下周一开始 says when a meeting starts; 下周一开始用新接口 says when the statement does.
    applies = bool(onward and (lead or clause.opens() or _ORDER().search(clause.after[onward.end() :])))
    if lead and lead[0].startswith("from"):
        applies = applies or clause.opens(lead[0]) or (clause.is_order and not clause.after and reading.end > now)
    if not (applies or _STARTING().search(clause.before)):
        return None
    looks_back = clause.is_past or clause.before.endswith("since ") or "以来" in clause.after[:3]
    if looks_back or reading.start - now > timedelta(days=183):
        reading = read_again(text, mention, Viewpoint(now))
    return (
        now
        if reading.start <= now < reading.end and reading.end - reading.start <= timedelta(days=1)
        else reading.start
    )


def _is_expiry(text: str, mention: Mention, clause: _Clause, now: datetime, *, has_start: bool) -> bool:
    reading, words = mention.reading, text[mention.start : mention.end]
    if clause.is_past and not _DECIDED().search(clause.before):
        return False
    if _HAS_A_TERM().search(clause.before):
        lifetime = _LIFETIME().search(text, max(0, mention.start - _REACH), mention.start)
        return bool(_ABOUT_ITSELF().search(clause.before)) and not lifetime
    if reading.kind is Kind.LENGTH:
        return _lasts_that_long(clause, words, reading.end - now, has_start=has_start)
    is_weekly = reading.kind is Kind.RECURRING and _HABITUAL().search(clause.words)
    if _UNTIL().search(clause.before) or _UP_TO().match(clause.after):
        describes = is_weekly or _DATED().search(clause.before)
        return not describes and (clause.is_order or not _LIFETIME().search(clause.words))
    if _BEFORE().match(clause.after) or clause.before.endswith("before "):
        # "Finish it before Friday" is a deadline; only a restriction ends on the day.
        describes = _DESCRIBES().match(clause.after) or _QUALIFIES().search(clause.before)
        return bool(_RESTRICTION().search(clause.words)) and not (is_weekly or describes)
    if reading.kind is Kind.SPAN:
        return reading.start == now and _holds_during(clause, words, is_span=True)
    is_near = reading.kind is Kind.FIXED and not reading.focus and reading.start - now <= timedelta(days=7)
    return is_near and _holds_during(clause, words, is_span=False)


def _lasts_that_long(clause: _Clause, words: str, length: timedelta, *, has_start: bool) -> bool:
    """A bare "for two weeks" is more often a retention period than the life of the statement."""
    if _LIFETIME().search(clause.words) or _HABITUAL().search(clause.words):
        return False
    lead = _FOR().search(clause.before)
    if lead and clause.opens(lead[0]):
        return True
    tied = lead or (clause.opens() and words.endswith("内")) or _FOR_NOW().search(clause.before)
    return bool(tied) and length >= timedelta(days=1) and (clause.is_order or has_start)


def _holds_during(clause: _Clause, words: str, *, is_span: bool) -> bool:
    """Whether "today" or "the next 3 days" says when the statement holds, and is not what it talks about."""
    lead = _FOR().search(clause.before)
    if _DESCRIBES().match(clause.after) or (not lead and _OBJECT().search(clause.before)):
        return False
    opens = clause.opens(lead[0] if lead else "")
    if not words.isascii():
        ahead = f"{clause.after} {clause.following}"
        applies = _ORDER().search(ahead) or (
            is_span and opens and (not words.startswith(("这", "最近", "近")) or "用" in ahead or "都" in ahead)
        )
        return bool(applies)
    if not (opens or _CLOSES().fullmatch(clause.after)):
        return False
    if lead and (opens or is_span or "rest of" in lead[0] + words):
        return opens or not (_LIFETIME().search(clause.before) or _SHOWS().search(clause.before))
    return clause.is_order or "only" in clause.after or clause.before.endswith("just ")


def event_time(text: str, now: datetime) -> datetime | None:
    """When the event that a statement reports took place: the start of the day or period it names."""
    text = normalise(text)
    for mention in find_mentions(text, Viewpoint(now)):
        reading = mention.reading
        if reading.kind in (Kind.LENGTH, Kind.SPAN) or reading.start > now or is_habit(text, mention):
            continue
        clause = _Clause.around(text, mention.start, mention.end)
        if _NOT_WHEN().search(clause.before) or _BEFORE().match(clause.after):
            continue
        is_over = reading.end <= now
        is_rule = clause.is_order or _DESCRIBES().match(clause.after)
        if clause.is_past or (is_over and reading.kind is Kind.FIXED and not is_rule):
            # "Today" must not date it before what was said earlier today.
            return reading.start if is_over else now
    return None
