"""Plain marks of what sort of thing a text says, and of what sort of answer a question wants."""

import re
from collections.abc import Sequence
from enum import IntFlag, auto

from remora.search.analysis import index_terms, is_unspaced


class Cue(IntFlag):
    TIME = auto()
    AMOUNT = auto()
    CHANGE = auto()
    """Says that something is no longer as it was."""
    BARE_CHANGE = auto()
    """Names what was changed to, but not what was changed."""
    UNSPACED = auto()


def _terms(words: str) -> frozenset[str]:
    """An English word's stem, or a Chinese word of one or two characters."""
    return frozenset(index_terms(word)[-1] for word in words.split())


_CUE_TERMS = {
    Cue.TIME: _terms(
        "yesterday today tonight tomorrow ago recently last week weekend month year monday tuesday wednesday thursday "
        "friday saturday sunday january february march april june july august september october november december "
        "昨天 今天 明天 前天 上周 下周 周末 星期 去年 今年 最近 月"
    ),
    Cue.AMOUNT: _terms("two three four five six seven eight nine ten twice dozen hundred 两 三 四 五 六 七 八 九 十"),
}
_SPEAKER = _terms("i i'm i've my me we our 我")
_LISTENER = _terms("you your you're 你 您")
# Not by stem: "moved" announces a change, where "move" only asks for one.
_CHANGE = re.compile(
    r"\b(?:no longer|anymore|from now on|now uses?|is now|are now|instead|amend|supersed|correction"
    r"|(?:switch|mov|migrat|chang|replac|revis|revert|renam|upgrad|dropp)ed\b)"
    r"|[改换迁搬][为成用到了]|迁移|不再|更正|作废|取代|弃用"
)
_BARE_CHANGE = re.compile(
    r"(?:we(?:'ve| have)? )?(?:(?:moved|switched|migrated) to "
    r"|(?:我们)?(?:现在|已经)?(?:改用|换成|迁移到)了? ?)[!-~]+ ?了?[.。]?"
)
# What runs longer than this mentions a change in passing.
_ANNOUNCEMENT_CHARACTERS = 800
_DIGIT = re.compile(r"\d")
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。！？]")

WANTS_TIME = re.compile(
    r"\bwhen\b|how long|how many (?:days|weeks|months|years)|(?:what|which) (?:date|day|month|year)"
    r"|什么时候|何时|多久|哪天|哪一?年|几月|几号",
    re.IGNORECASE,
)
WANTS_AMOUNT = re.compile(r"how (?:many|much|long|often|old)|多少|多久|几", re.IGNORECASE)
WANTS_ASSISTANT = re.compile(
    r"\b(?:did you|you (?:\w+ed|said|told|gave|wrote|made)|your)\b|你(?:之前|以前|上次|当时|说|给|提|建议|推荐|写)",
    re.IGNORECASE,
)


def cues_of(text: str, terms: Sequence[str]) -> int:
    found = sum(cue.value for cue, marks in _CUE_TERMS.items() if not marks.isdisjoint(terms))
    if len(text) <= _ANNOUNCEMENT_CHARACTERS and _CHANGE.search(text.lower()):
        found |= (Cue.CHANGE | Cue.BARE_CHANGE if _BARE_CHANGE.fullmatch(text.lower()) else Cue.CHANGE).value
    if is_unspaced(text):
        found |= Cue.UNSPACED.value
    return found | Cue.AMOUNT.value if _DIGIT.search(text) else found


def listener_share(terms: Sequence[str]) -> float:
    """How far a text is about the one spoken to, as advice and courtesies are, and not about its speaker."""
    listener = sum(map(_LISTENER.__contains__, terms))
    return listener and listener / (listener + sum(map(_SPEAKER.__contains__, terms)) + 1)


def question_share(text: str) -> float:
    """The share of its sentences that are questions."""
    if "?" not in text and "？" not in text:
        return 0.0
    ends = _SENTENCE_END.findall(text)
    return (ends.count("?") + ends.count("？")) / max(len(ends), 1)
