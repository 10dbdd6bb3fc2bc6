"""Whether what was said really supports a claim, and on whose word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from remora.archive.messages import Message
from remora.facts.claims import Stance, Term, flatten, opposed, plain, read_claims, stems_of, weight_of
from remora.facts.pasted import own_words
from remora.facts.sentences import SENTENCE, is_doubtful, is_hearsay, is_question
from remora.facts.support import is_errand
from remora.llm import cited
from remora.reasoning.extraction.prompts import Claim
from remora.reasoning.extraction.window import Window
from remora.screening.patterns import HAN, lazy

# How much of a claim's wording must come from its messages for it to stand, or for the speaker's sentence to.
_OWN_WORDING, _SPEAKERS_WORDING = 0.5, 0.25
_SENTENCE_CHARS = 400
_QUOTE_MARKS = "\"'“”‘’「」 .。"
# Models drop or add Markdown when they copy.
_SPACING = r"[\s*`]"

_CHINESE = lazy(f"[{HAN}]")
_LITERAL = lazy(r"`[^`\n]+`|(?<![\w-])--?[a-z][\w-]*|\w+(?:[/\\_]\w+|\.[a-z]\w+)+")
_PROPOSAL = lazy(
    r"""\b(?:suggest\w*|recommend\w*|propos\w+|could|should|would|(?:you|we)[ ](?:can|may)|i'd|how[ ]about|let's
    |option|alternative\w*|better|best|try)\b|建议|推荐|可以|不妨|最好|不如|应该|方案|试试|适合"""
)


@dataclass(frozen=True)
class Grounded:
    claim: Claim
    text: str
    """The claim's, or the speaker's own sentence where the model's wording cannot be trusted."""
    sentence: str
    message: Message
    """Where the sentence is."""
    evidence: Sequence[Message]
    by_user: bool


def ground(claims: Sequence[Claim], window: Window) -> list[Grounded]:
    """The claims that have a passage behind them, in the order in which they were said."""
    proposed = _only_proposed(window) if claims else set()
    kept = (_ground(claim, window, proposed) for claim in claims)
    return sorted(filter(None, kept), key=lambda each: (each.message.time, each.message.position))


def _ground(claim: Claim, window: Window, proposed: set[str]) -> Grounded | None:
    named = cited(claim.cites, window.messages)
    # A right quote under a wrong number is still right. Answers repeat the user, who said it first.
    for message in sorted(window.messages, key=lambda each: (each.role != "user", each not in named)):
        spoken = own_words(message.text) if message.role == "user" else message.text
        if sentence := _sentences_around(claim.quote, spoken):
            return _judge(claim, sentence, message, window, proposed)
    return None


def _sentences_around(quote: str, text: str) -> str | None:
    """Whole sentences, so that a quote cannot leave out a "not" or a question mark."""
    signs = re.sub(_SPACING, "", quote).strip(_QUOTE_MARKS)
    if not signs or not (found := re.search(f"{_SPACING}*+".join(map(_either_width, signs)), text, re.I)):
        return None
    spans = [each.span() for each in SENTENCE().finditer(text) if each.end() > found.start()]
    spans = [span for span in spans if span[0] < found.end()]
    return text[spans[0][0] : spans[-1][1]].strip() if spans else None


def _either_width(sign: str) -> str:
    pair = next((pair for pair in (",，", ":：", ";；", "(（", ")）", "'’") if sign in pair), None)
    return f"[{pair}]" if pair else re.escape(sign)


def _judge(claim: Claim, sentence: str, message: Message, window: Window, proposed: set[str]) -> Grounded | None:
    by_user, assent = message.role == "user", window.accepted.get(message.id)
    if not assent and (message.id == (window.before and window.before.id) or not _asserts(claim, sentence, by_user)):
        return None
    claimed = _terms(claim.text)
    stems, named = stems_of(claimed), cited(claim.cites, window.messages)
    supporting = [each for each in named if each.id != message.id and stems & stems_of(_terms(each.text))]
    evidence = [message, *supporting, *([assent] if assent and assent not in supporting else [])]
    said = "\n".join(f"{each.speaker or ''} {each.text}" for each in evidence)
    spoken, known = _terms(sentence), stems_of(_terms(said))
    names = {term.stem for term in claimed if term.exact}
    if not spoken or (borrowed := stems & proposed) & names:
        return None
    if bool(_CHINESE().search(claim.text)) != bool(_CHINESE().search(sentence)):
        faithful, related = False, names <= known
    elif claim.kind == "inference":
        faithful = related = names <= known
    else:
        share = weight_of(term for term in claimed if term.stem in known) / (weight_of(claimed) or 1)
        related = share >= _SPEAKERS_WORDING and bool(stems & stems_of(spoken))
        literal = names <= known and all(each.strip("`") in plain(said) for each in _LITERAL().findall(claim.text))
        faithful = share >= _OWN_WORDING and literal and not borrowed and _same_sense(spoken, claimed)
    if by_user and claim.kind != "inference":
        # The user's authority covers only the names that the user gave.
        typed = "\n".join(f"{each.speaker or ''} {own_words(each.text)}" for each in evidence if each.role == "user")
        faithful = faithful and names <= stems_of(_terms(typed))
    if not related or not (faithful or _stands_alone(claim, sentence, by_user)):
        return None
    text = claim.text.strip() if faithful else sentence
    return Grounded(claim, text, sentence, message, evidence, by_user and claim.kind != "inference")


def _asserts(claim: Claim, sentence: str, by_user: bool) -> bool:
    if not by_user:
        return not _proposes(sentence)
    # What someone asks or wonders may still tell what they are like.
    if claim.kind == "inference":
        return True
    return not is_question(sentence) and not any(
        test(sentence) and not test(claim.text) for test in (is_doubtful, is_hearsay)
    )


def _proposes(sentence: str) -> bool:
    return is_question(sentence) or is_doubtful(sentence) or bool(_PROPOSAL().search(sentence))


def _only_proposed(window: Window) -> set[str]:
    """The terms that nobody used but in a proposal which the user did not accept."""
    proposed, used = set[str](), set[str]()
    for message in window.messages:
        for sentence in SENTENCE().findall(message.text):
            idle = message.role != "user" and message.id not in window.accepted and _proposes(sentence)
            (proposed if idle else used).update(stems_of(_terms(sentence)))
    return proposed - used


def _same_sense(spoken: list[Term], claimed: list[Term]) -> bool:
    denied = {term.stem for term in claimed if term.stance is Stance.DENIED}
    unsaid_denial = denied and not any(term.stance is Stance.DENIED for term in spoken)
    return not opposed(spoken, claimed) and not unsaid_denial


def _stands_alone(claim: Claim, sentence: str, by_user: bool) -> bool:
    short = len(sentence) <= _SENTENCE_CHARS and claim.kind != "inference"
    return short and not (is_errand(sentence) if by_user else _proposes(sentence))


def _terms(text: str) -> list[Term]:
    return flatten(read_claims(text))
