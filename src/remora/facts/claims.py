"""A sentence reduced to what it claims: its content terms, clause by clause, each affirmed or denied.

Chinese is compared by character, which needs no dictionary and cannot be cut differently in two sentences.
"""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import chain

import Stemmer

from remora.screening.patterns import HAN, lazy


class Stance(Enum):
    AFFIRMED = auto()
    DENIED = auto()
    # What a denial is about, as "tests" in "tests do not use Jest".
    TOPIC = auto()


@dataclass(frozen=True, slots=True)
class Term:
    stem: str
    stance: Stance
    # A number, an identifier or a proper name, for which no other word can stand.
    exact: bool
    # The filler words between the term before and this one.
    lead: str

    @property
    def weight(self) -> float:
        return 1 if self.stem.isascii() or len(self.stem) > 1 else 0.5


Clause = list[Term]

# Far longer than any fact. Past it, nothing is judged to follow from anything.
LONGEST = 10_000
# Words that tie a subject to its value.
LINK = lazy(r"\b(?:is|are|uses?|using|runs?|moved|switched|migrated|written|prefers?|call)\b|[:用是为叫]|[改换迁]")

# Words that a restatement may add or leave out without claiming anything else.
_ENGLISH_FILLER = """a an the this that these those it its i me my we us our you your they their user users team
everyone
is are was were be been being am do does did done has have had will would shall should must can may need needs let let's
to of in on at by for with as from into via over and so then also just please ok okay yes well actually really all every
each any always now currently already still here there today yesterday recently going forward onward future anymore
longer
use uses used using run runs running ran go goes went gone move moves moved moving switch switches switched switching
migrate migrated migrating change changed adopt adopted choose chose chosen pick picked decide decided prefer prefers
preferred preference want wants like likes write writes written wrote keep set make made get got called named allowed
remember note project projects repo repository codebase framework tool tooling library runner manager language default
new
directly current standard convention rule version number"""
_CHINESE_FILLER = """
从现在起 从现在开始 我们 咱们 大家 用户 团队 以后 今后 现在 目前 当前 已经 今天 昨天 最近 这个 那个 项目
仓库 所有 全部 一律 统一 始终 总是 一直 必须 应该 应当 需要 要求 可以 允许 使用 采用 改用 换用 改成 改为
换成 换到 切换 迁移 迁到 决定 选择 选用 偏好 喜欢 希望 记住 记得 进行 运行 编写 书写 撰写 框架 工具 管理器
语言 默认 约定 规则 规范 版本 一下 一个 作为 设置 设为 好的 对了 另外 其实 直接 我 你 叫 的 地 得 了 着 过
吧 啊 呀 哦 嗯 是 为 用 要 都 也 就 还 再 把 将 被 在 到 从 于 给 对 和 与 及 请 先 会 来 去 写 跑 做 已
个 这 那 号 里 时 之 以 应 需 均"""
_FILLER = {*_ENGLISH_FILLER.split(), *_CHINESE_FILLER.split(), "call me", "last week", "last month", "上周", "上个月"}
_NUMBERS = dict(zip("one two three four five six seven eight nine ten".split(), map(str, range(1, 11)), strict=True))  # noqa: SIM905
_NUMBERS |= dict(zip("一二三四五六七八九两", "1234567892", strict=True))

_TOKEN = lazy(
    rf"""(?P<end>[,;。!?\n()]|\.(?!\w)|\b(?:no(?=[ ](?:we|i|use|it)\b)|but|because|since|so[ ]that
    |and(?=[ ](?:we|i|the|you|all|always|never|don't)\b))\b
        |但是?|因为|所以|而是|并且|而且|然后)
    | (?P<contrast>\b(?:instead[ ]of|rather[ ]than|replac(?:es|ing)|in[ ]place[ ]of)\b|而不是|而非|代替|替代|取代)
    | (?P<leaving>\b(?:from(?![ ]now)(?=[ ]\S+(?:[ ]\S+)?[ ]to[ ])|replaced?(?=[ ]\S+(?:[ ]\S+)?[ ]with[ ]))
        |[从把将由](?=[^,。]{{1,20}}?(?:换[成到为]|迁移?[到至]|切换?到))|[从由](?=[^,。]{{1,20}}?改[成为用]))
    | (?P<denial>\b(?:not|no|never|neither|nor|without|cannot|\w+n't|dont|avoid\w*|stop(?:ped)?(?=[ ]\w+ing)|dropped
        |ditched|banned
        |forbid\w*|prohibited|deprecated|abandoned|disabl\w+|skip\w*|used[ ]to(?=[ ](?:use|be|run|have)\b)
        |(?:away[ ]from|moved[ ]off))\b
        |不(?![同过错管论断仅])|(?<![特区级识分类告性])别(?![名的人])|没有?|勿|禁[止用]|严禁|避免|[弃停]用|放弃|废弃
        |无需|跳过|曾经|(?<![\d天周月年])以前|原来|原先)
    | (?P<word>call[ ]me\b|last[ ](?:week|month)\b|上周(?![一二三四五六日])|上个月
        |{"|".join(sorted((word for word in _CHINESE_FILLER.split() if len(word) > 1), key=len, reverse=True))}
        |(?:(?<!\w)-(?=\d))?\d+(?:[.:]\d+)*|[a-z][a-z_\d]*+(?:[./@-]\w++)*+(?:\+\+|\#)?|[<>=]=?|[{HAN}]
        |(?u:[^\W\d_])++)(?:'(?:s|re|ve|ll|d|m)\b)?
    | :"""
)
_OMISSIONS = ("skip", "disabl", "avoid", "without", "跳过", "禁用", "停用", "不")
_ARRIVAL = ("to", "with", "for", "换成", "换到", "迁到", "迁移", "切换", "改成", "改为", "改用", "到", "为")


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def read_claims(text: str) -> list[Clause]:
    text = plain(text)
    stemmer = Stemmer.Stemmer("english", 0)
    amid_chinese = not text.isascii()
    clauses: list[Clause] = [[]]
    stance, lead, leaving = Stance.AFFIRMED, "", False
    for token in _TOKEN().finditer(text):
        word = (token["word"] or token[0]).lower()
        if token["end"]:
            clauses[-1] = _settle(clauses[-1], stance)
            clauses.append([])
            stance, lead, leaving = Stance.AFFIRMED, "", False
        elif token["contrast"] or token["leaving"]:
            stance, lead, leaving = Stance.DENIED, "instead", bool(token["leaving"])
        elif token["denial"] and stance is Stance.DENIED and word.startswith(_OMISSIONS) and not _denies(clauses[-1]):
            stance = Stance.AFFIRMED  # "Never skip tests".
            clauses[-1] = [replace(term, stance=stance) for term in clauses[-1]]
        elif token["denial"]:
            # In "use pnpm not npm" and 用 pnpm 不用 npm the first half stands.
            stands = word in ("not", "without") and not lead.strip()
            if stance is Stance.AFFIRMED and not (stands or (clauses[-1] and "用" in clauses[-1][-1].lead)):
                clauses[-1] = [replace(term, stance=Stance.TOPIC) for term in clauses[-1]]
            stance, leaving = Stance.DENIED, word in ("dropped", "ditched")
        elif word in _FILLER or word == ":":
            lead = f"{lead[-60:]} {word}"
            if leaving and word in _ARRIVAL:
                stance, leaving = Stance.AFFIRMED, False
        else:
            word = _NUMBERS.get(word, word)
            is_name = token.start() > 0 and not token[0].islower() and bool(clauses[-1] or lead) and lead.strip() != ":"
            exact = word.isascii() and (amid_chinese or is_name or not word.isalpha())
            clauses[-1].append(Term(stemmer.stemWord(word) if word.isalpha() else word, stance, exact, lead.strip()))
            lead = ""
    clauses[-1] = _settle(clauses[-1], stance)
    return [clause for clause in clauses if clause]


def _denies(clause: Clause) -> bool:
    return bool(clause) and clause[-1].stance is Stance.DENIED


def _settle(clause: Clause, stance: Stance) -> Clause:
    """With nothing after it, as in "Jest is not used", a denial falls on what came before."""
    if stance is Stance.DENIED and not _denies(clause):
        return [replace(term, stance=Stance.DENIED) for term in clause]
    return clause


def flatten(clauses: Iterable[Clause]) -> list[Term]:
    return list(chain.from_iterable(clauses))


def terms_of(text: str) -> list[Term]:
    return flatten(read_claims(text))


def stems_of(terms: Iterable[Term]) -> set[str]:
    return {term.stem for term in terms}


def stances_of(terms: Iterable[Term]) -> set[tuple[str, Stance]]:
    return {(term.stem, term.stance) for term in terms if term.stance is not Stance.TOPIC}


def weight_of(terms: Iterable[Term]) -> float:
    return sum(term.weight for term in terms)


def opposed(one: list[Term], other: list[Term]) -> bool:
    """Whether one denies something that the other only affirms."""
    first, second = stances_of(one), stances_of(other)
    flip = {Stance.AFFIRMED: Stance.DENIED, Stance.DENIED: Stance.AFFIRMED}
    agreed = {stem for stem, _ in first & second}
    return any((stem, flip[stance]) in second and stem not in agreed for stem, stance in first)
