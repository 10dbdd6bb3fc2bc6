"""Whether what was said really supports a claim, and on whose word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from remora.archive.messages import Message
from remora.facts.claims import Stance, Term, opposed, plain, stems_of, terms_of, weight_of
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
_LITERAL = lazy(r"`[^`\n]+`|(?<![\w-])--?[a-z][\w-]*|\b\w+(?:[/\\_]\w+|\.[a-z]\w+)+")
_COMMA = lazy(r"[，；;]|,(?!\d)")
_OPEN_CHOICE = lazy(r"\b(?:if|or|whether|assuming|say)\b|如果|要是|的话|还是|或者|好处|区别|怎么样|如何")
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
        if sentence := _sentences_around(claim.quote, _spoken(message)):
            return _judge(claim, sentence, message, window, proposed) or _agreed_to(claim, message, window, proposed)
    return None


def _agreed_to(claim: Claim, reply: Message, window: Window, proposed: set[str]) -> Grounded | None:
    """Where the quote is the user's yes, the claim rests on what they said yes to."""
    stems = stems_of(terms_of(claim.text))
    for answer in window.messages:
        if window.accepted.get(answer.id) is reply and (sentences := SENTENCE().findall(answer.text)):
            closest = max(sentences, key=lambda each: len(stems & stems_of(terms_of(each))))
            return _judge(claim, closest.strip(), answer, window, proposed)
    return None


def _sentences_around(quote: str, text: str) -> str | None:
    """Whole sentences, so that a quote cannot leave out a "not" or a question mark."""
    signs = re.sub(_SPACING, "", quote).strip(_QUOTE_MARKS)
    if not signs or not (found := re.search(f"{_SPACING}*+".join(map(_either_width, signs)), text, re.I)):
        return None
    spans = [each.span() for each in SENTENCE().finditer(text) if each.end() > found.start()]
    spans = [span for span in spans if span[0] < found.end()]
    if not spans:
        return None
    start, end = spans[0][0], spans[-1][1]
    # "We use pnpm, why does the install fail?" states one thing and asks another.
    if is_question(text[start:end]) and (comma := _COMMA().search(text, found.end() - 1, end)):
        rest = text[comma.end() : end]
        if weight_of(terms_of(rest)) >= 2 and not _OPEN_CHOICE().search(text[start:end]):
            end = comma.start()
    return text[start:end].strip()


def _either_width(sign: str) -> str:
    pair = next((pair for pair in (",，", ":：", ";；", "(（", ")）", "'’") if sign in pair), None)
    return f"[{pair}]" if pair else re.escape(sign)


def _judge(claim: Claim, sentence: str, message: Message, window: Window, proposed: set[str]) -> Grounded | None:
    assent, read_before = window.accepted.get(message.id), window.before and window.before.id == message.id
    if not assent and (read_before or not _asserts(claim, sentence, message.role == "user")):
        return None
    claimed, spoken = terms_of(claim.text), terms_of(sentence)
    stems, named = stems_of(claimed), cited(claim.cites, window.messages)
    borrowed = [term for term in claimed if term.stem in proposed]
    if not spoken or any(term.exact and term.stance is not Stance.DENIED for term in borrowed):
        return None
    supporting = [each for each in named if each.id != message.id and stems & stems_of(terms_of(each.text))]
    evidence = [message, *supporting, *([assent] if assent and assent not in supporting else [])]
    by_user = message.role == "user" and claim.kind != "inference"
    # The user's authority covers only what the user typed.
    said = _words_in([each for each in evidence if each.role == "user"] if by_user else evidence)
    known = stems_of(terms_of(said))
    names_known = all(term.stem in known for term in claimed if term.exact)
    if bool(_CHINESE().search(claim.text)) != bool(_CHINESE().search(sentence)):
        faithful, related = False, names_known
    elif claim.kind == "inference":
        faithful = related = names_known
    else:
        share = weight_of(term for term in claimed if term.stem in known) / (weight_of(claimed) or 1)
        related = share >= _SPEAKERS_WORDING and bool(stems & stems_of(spoken))
        literal = names_known and all(each.strip("`") in plain(said) for each in _LITERAL().findall(plain(claim.text)))
        faithful = share >= _OWN_WORDING and literal and not borrowed and _same_sense(spoken, claimed)
    if not related or not (faithful or _stands_alone(claim, sentence, by_user)):
        return None
    return Grounded(claim, claim.text.strip() if faithful else sentence, sentence, message, evidence, by_user)


def _words_in(said: Sequence[Message]) -> str:
    return "\n".join(f"{each.speaker or ''} {_spoken(each)}" for each in said)


def _spoken(message: Message) -> str:
    return own_words(message.text) if message.role == "user" else message.text


def _asserts(claim: Claim, sentence: str, by_user: bool) -> bool:
    if not by_user:
        return not _proposes(sentence)
    # What someone asks or wonders may still tell what they are like.
    if claim.kind == "inference":
        return True
    hedged = any(test(sentence) and not test(claim.text) for test in (is_doubtful, is_hearsay))
    return not (hedged or is_question(sentence) or is_errand(claim.text))


def _proposes(sentence: str) -> bool:
    return is_question(sentence) or is_doubtful(sentence) or bool(_PROPOSAL().search(sentence))


def _only_proposed(window: Window) -> set[str]:
    """The terms that nobody used but in a proposal which the user did not accept."""
    proposed, used = set[str](), set[str]()
    for message in window.messages:
        for sentence in SENTENCE().findall(message.text):
            idle = message.role != "user" and message.id not in window.accepted and _proposes(sentence)
            (proposed if idle else used).update(stems_of(terms_of(sentence)))
    return proposed - used


def _same_sense(spoken: list[Term], claimed: list[Term]) -> bool:
    denied = {term.stem for term in claimed if term.stance is Stance.DENIED}
    unsaid_denial = denied and not any(term.stance is Stance.DENIED for term in spoken)
    return not opposed(spoken, claimed) and not unsaid_denial


def _stands_alone(claim: Claim, sentence: str, by_user: bool) -> bool:
    short = len(sentence) <= _SENTENCE_CHARS and claim.kind != "inference"
    return short and not (is_errand(sentence) if by_user else _proposes(sentence))
