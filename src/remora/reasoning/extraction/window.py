"""The messages of one call, as the model sees them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from remora import limits
from remora.archive.messages import Message
from remora.llm import estimate_tokens, numbered, quoted
from remora.reasoning.extraction.mission import Mission
from remora.reasoning.extraction.prompts import DETAIL
from remora.screening.patterns import lazy
from remora.screening.trivia import is_trivial

WORTH_A_CALL = 2400
"""Tokens of messages, beside which the prompt is small."""
_MOST_TOKENS = 3600
_ANSWER_CHARS = {"off": 0, "brief": 600, "normal": 1600, "full": 4000}
_CONTEXT_CHARS = 500
# After a mere nudge, a shorter answer is small talk too.
_NOTABLE_TOKENS = 60

_ASSENT = lazy(
    r"""\W*(?:(?:yes|yeah|yep|sure|ok(?:ay)?|agreed|sounds[ ]good|go[ ](?:ahead|for[ ]it)|(?:let's[ ])?do[ ](?:it|that)
    |lgtm)\b|好|行|可以|同意|没问题|就这[样么]|对(?![了于])|是的)"""
)
_RESERVATION = lazy(r"[?？]|\b(?:but|not?|don't|later|maybe|instead|think|wait)\b|[不别但吗像]|再说|考虑|想想|等")
_ASSENT_CHARS = 40


@dataclass(frozen=True)
class Window:
    project: str
    agent: str
    branch: str | None
    mission: Mission
    new: Sequence[Message]
    before: Message | None = None
    """The answer that the first of them may reply to."""

    @cached_property
    def messages(self) -> list[Message]:
        context = [replace(self.before, text=self.before.text[-_CONTEXT_CHARS:])] if self.before else []
        return context + [replace(each, text=_clipped(each, self.mission)) for each in self.new]

    @cached_property
    def accepted(self) -> dict[str, Message]:
        """For an answer that the user said yes to, that yes."""
        pairs = pairwise(self.messages)
        return {one.id: reply for one, reply in pairs if one.role != "user" == reply.role and _assents(reply.text)}

    @property
    def is_small_talk(self) -> bool:
        if any(not is_trivial(each.text) for each in self.messages if each.id in self.accepted):
            return False
        nudges = {each.id for each in self.new if each.role == "user" and is_trivial(each.text)}
        return all(
            is_trivial(each.text) or (each.turn in nudges and estimate_tokens(each.text) < _NOTABLE_TOKENS)
            for each in self.new
        )

    def text(self) -> str:
        lines = [f"The user wants kept: {quoted(self.mission.words)}"] if self.mission.words else []
        lines += [DETAIL[self.mission.detail]] if self.mission.detail in DETAIL else []
        entries = [
            (each.role, f"({each.speaker}) {each.text}" if each.speaker else each.text) for each in self.messages
        ]
        if self.before:
            entries[0] = ("assistant, already read", entries[0][1])
        return "\n".join([*lines, numbered(entries)])


def tokens_of(message: Message, mission: Mission | None = None) -> int:
    return estimate_tokens(_clipped(message, mission or Mission()))


def in_batches(said: Iterable[Message], mission: Mission) -> Iterator[list[Message]]:
    batch: list[Message] = []
    room = _MOST_TOKENS
    for message in said:
        tokens = tokens_of(message, mission)
        if batch and tokens > room:
            yield batch
            batch, room = [], _MOST_TOKENS
        batch.append(message)
        room -= tokens
    if batch:
        yield batch


def _clipped(message: Message, mission: Mission) -> str:
    """What is asked and what is concluded stand at the two ends of a long message."""
    half = (limits.EXTRACTED_CHARS if message.role == "user" else _ANSWER_CHARS[mission.detail]) // 2
    text = message.text
    return text if len(text) <= 2 * half else f"{text[:half]}\n[…]\n{text[len(text) - half :]}"


def _assents(text: str) -> bool:
    return len(text) <= _ASSENT_CHARS and bool(_ASSENT().match(text)) and not _RESERVATION().search(text)
