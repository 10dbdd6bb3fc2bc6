"""Comparing statements by their wording alone. Each test errs toward "no", which leaves the decision to a person."""

from collections.abc import Callable
from itertools import takewhile
from operator import eq

from remora.facts.claims import (
    LINK,
    LONGEST,
    Stance,
    Term,
    opposed,
    plain,
    stems_of,
    terms_of,
    weight_of,
)
from remora.screening.patterns import HAN, lazy

_SUBJECT = lazy(
    r"[-*•\s]{0,8}(?P<subject>[^\n:,;。!?\"“`(){}=<>*]{1,40}?)(?:\*\*)?[ ]?:(?![:/\\=])(?:\*\*)?(?P<gap>[ ]*)(?=\S)"
)
_LABEL = lazy(
    r"""(?:(?:an?|the|important|user|project|team|my|our)[ ])?
    (?:notes?|n\.?b\.?|ps|todo|fixme|fyi|btw|tips?|hint|warning|caution|important
    |remember|reminder|update|edit|fact|rule|decision|preference|convention|correction|lesson|gotcha|pitfall|summary
    |context|example|e\.g\.
    |error|bug|issue|problem|question|answer|reason|result|status|info|user|assistant|feat|fix|chore|step[ ]\d+|q|a|\d+)
    |(?:用户|项目|团队|重要|特别)?(?:注意|注意事项|注|备注|提示|提醒|警告|重要|记住|说明|补充|更新|更正|纠正|结论|总结
        |决定|决策|约定|规则|规范|偏好|事实|经验|教训
    |坑|背景|例如|比如|示例|问题|原因|结果|错误|报错|状态|待办|用户|助手|另外|第.[点条步])"""
)
_SENTENCE_NOT_SUBJECT = lazy(
    r"""\b(?:is|are|was|we|i|you|use|uses|said|says|never|always|don't|must|should|following|follows|on|at)\b|如下
    |以下|以后|今后|[说是我你了]$|我们|不要|必须"""
)

_WORDING = lazy(
    rf"""(?<![\w-])-[a-zA-Z]\b                                 # -p is not -P
    | (?<![\w-])--?(?=[\w.])                                    # a sign, or the dashes of a flag
    | (?:(?<![\w.])\.)?\d+(?:[.,:-]\d+)*
    | (?:(?<!\w)\.(?=[a-z]{{2}})|)[a-zA-Z_]++(?:[.:][a-z_]++)*+
    | (?<=[不别没否])[,.。!] | (?:(?<=\b[Nn][Oo])|(?<=\b[Nn][Oo][Tt]))[,.!](?=\s*\S)   # 不，用 pnpm is not 不用 pnpm
    | !(?=[=\w]) | \.\.(?=/) | [{HAN}] | (?u:[^\W\d])++
    | [^\s,.;:!?'"`()\[\]{{}}。、“”‘「」『』《》【】—–…·•\ufe0f\u200b\ufeff-]""",
    0,
)
# A full-width mark ends a clause, so it must not join two words or numbers once narrowed.
_MARKS = str.maketrans({"，": ", ", "：": ": ", "！": "! ", "–": "-", "−": "-"})
_FLAG_OR_WORD = lazy(r"((?<![\w-])-[a-z]\b)|[^\s-]+")
_THOUSANDS = lazy(r"(?<=\d),(?=\d{3}\b)")
_CONTRACTED = lazy(r"\b(?:can't|cannot|won't)|n't\b")
_EXPANDED = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"}
_ARTICLE = lazy(
    r"(?<![\w./-])(?:the|an|a(?![ ]+(?:is|and|or|to|not)\b))[ ]+(?=[\w`\"'.])|的|(?<![不为除])了(?!解)|[吧啊呀啦哦嘛]"
)


def subject_of(text: str) -> str | None:
    """The subject of a text written as "subject: value", in lower case."""
    text = plain(text[:200].replace("：", ": "))
    found = _SUBJECT().match(text)
    if not found:
        return None
    subject = " ".join(found["subject"].casefold().split())
    # localhost:8080, node:20 and 10:30 are single words.
    is_one_word = not found["gap"] and subject[-1:].isascii() and text[found.end()].isascii() and subject[-1:].isalnum()
    is_long = len(subject.split()) > 5 or sum(not each.isascii() for each in subject) > 12
    if is_one_word or is_long or _LABEL().fullmatch(subject) or _SENTENCE_NOT_SUBJECT().search(subject):
        return None
    return subject.removeprefix("the ") if any(map(str.isalpha, subject)) else None


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in case, width, spacing, punctuation, articles or particles."""
    text = _THOUSANDS().sub("", plain(text.translate(_MARKS)))
    text = _CONTRACTED().sub(lambda short: _EXPANDED[short[0].lower()], text)
    text = _FLAG_OR_WORD().sub(lambda found: found[1] or found[0].casefold(), text)
    return " ".join(_WORDING().findall(_ARTICLE().sub(" ", text))) or text.strip()


def denies(one: str, other: str) -> bool:
    """Whether one of two sentences denies something that the other affirms."""
    return max(len(one), len(other)) <= LONGEST and opposed(terms_of(one), terms_of(other))


def may_contradict(one: str, other: str, read: Callable[[str], list[Term]] = terms_of) -> bool:
    """Whether two statements use much the same words, with opposite negation or one differing value."""
    if max(len(one), len(other)) > LONGEST:
        return False
    first, second = read(one), read(other)
    shared = stems_of(first) & stems_of(second)
    if opposed(first, second):
        return weight_of(term for term in first + second if term.stem in shared) >= 0.6 * weight_of(first + second)
    if any(term.stance is Stance.DENIED for term in first + second):
        return False
    stems, other_stems = [term.stem for term in first], [term.stem for term in second]
    head = _common_start(stems, other_stems)
    tail = _common_start(stems[head:][::-1], other_stems[head:][::-1])
    values = first[head : len(first) - tail], second[head : len(second) - tail]
    if not all(value and weight_of(value) <= (1 if value[0].stem.isascii() else 2) for value in values):
        return False
    leads = [value[0].lead.split() for value in values]
    is_number = all(value[0].stem[-1].isdigit() for value in values)
    # Another subject, or another purpose, can hold at the same time.
    return is_number or all(lead[-1:] != ["for"] and (head or LINK().search(" ".join(lead))) for lead in leads)


def _common_start(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
