"""Finds what a prompt asks: the person's own words amid what they pasted, and whether it leans on the last one."""

import re
from collections import Counter

from remora.search.analysis import content_terms

# A prompt this short is taken whole.
_SHORT = 300
# People put their own words before or after what they paste, so the middle of a huge prompt is not read.
_EDGE = 4000
_OWN_WORDS = 600

_FENCED = re.compile(r"^[ \t]*```.*?^[ \t]*```", re.DOTALL | re.MULTILINE)
_MACHINE_START = re.compile(
    r"\s{2,}(?![-*\s])|\t|\W*(?:\d+[-:/.]\d+[-:/.]|(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|Traceback)\b)"
)
_MACHINE_CHARACTER = re.compile(r"[\d_=/\\{}\[\]()<>|;:#$%*+@-]")
_NUMBER = re.compile(r"\d+")
_LAST_SENTENCE = re.compile(r"(?:[^\n.!?。！？]|[.!?](?=\w)){1,200}[.!?。！？\s]*\Z")
_POINTS_BACK = re.compile(
    r"\b(?:it|its|that|this|those|these|they|them|there|one|again|instead|(?:what|how) about)\b|^\W*(?:and|but|so)\b"
    r"|[它这那呢]|为什么|为啥|还有",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"[?？吗呢]|什么|怎么|为啥|如何|哪|多少|\b(?:what|why|how|when|where|which|who)\b", re.IGNORECASE
)


def edges(text: str) -> str:
    return text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}"


def own_words(text: str) -> str:
    """`text` without its logs and code, if it is long and has anything else."""
    if len(text) <= _SHORT:
        return text
    lines = [line for line in _FENCED.sub("", text).splitlines() if line.strip()]
    shapes = Counter(_NUMBER.sub("0", line) for line in lines)
    prose = [line for line in lines if shapes[_NUMBER.sub("0", line)] < 3 and not _by_machine(line)]
    if not prose and (ending := _LAST_SENTENCE.search(text[-_SHORT:])) and is_question(ending[0]):
        return ending[0]
    return "\n".join(prose) or text


def closing_question(text: str) -> str:
    """The question that a long text ends with, if any."""
    ending = _LAST_SENTENCE.search(text[-_SHORT:]) if len(text) > _OWN_WORDS else None
    return ending[0].strip() if ending and is_question(ending[0]) else ""


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))


def leans_on_previous(text: str) -> bool:
    """Whether `text` is a follow-up that means little without the message before it."""
    if len(text) > _SHORT:
        return False
    words = sum(content_terms(text).values())
    return (words <= 4 and bool(_POINTS_BACK.search(text))) or (words <= 1.5 and is_question(text))


def _by_machine(line: str) -> bool:
    if line.rstrip().endswith(("?", "？")):
        return False
    return bool(_MACHINE_START.match(line)) or len(_MACHINE_CHARACTER.findall(line)) > 0.25 * len(line) + 2
