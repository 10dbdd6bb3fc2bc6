"""Whether the words that a user typed really state a fact."""

from remora.facts.claims import (
    LINK,
    LONGEST,
    Clause,
    Stance,
    Term,
    flatten,
    opposed,
    read_claims,
    stances_of,
    stems_of,
    terms_of,
    weight_of,
)
from remora.facts.sentences import SENTENCE, is_doubtful, is_hearsay, is_question
from remora.screening.patterns import lazy
from remora.screening.trivia import is_trivial

_CHANGE = lazy(r"\b(?:mov|switch|migrat|chang)(?:ed?|ing)\b|\bnow\b|改[用成为]|换|迁")
_NO_MORE = lazy(r"\b(?:no[ ]longer|any[ ]?more|instead|replac\w+|dropped)\b|不再|[弃停]用|取代|代替")
_ERRAND = lazy(
    r"^\W*(?:please[ ])?(?:fix|check|look|show|explain|find|debug|try|compare|tell)\b|帮我|看[看下一]|查一?下|试试|解释"
)


def states(words: str, statement: str, replaced: str = "") -> bool:
    """Whether the user's words state this fact, and the statement adds no more than a name for its subject.

    Words that announce a change seldom repeat what it is about, so that may come from the `replaced` fact.
    """
    if max(len(words), len(statement)) > LONGEST or is_trivial(words):
        return False
    asserted = " ".join(each for each in SENTENCE().findall(words) if _is_asserted(each, statement))
    claimed = read_claims(statement)
    claimed_stems = stems_of(flatten(claimed))
    said = flatten(clause for clause in read_claims(asserted) if stems_of(clause) & claimed_stems)
    if _CHANGE().search(asserted) and not _denied(said):
        claimed = _without_the_replaced(claimed, said)
        known = stances_of(terms_of(replaced)) - stances_of(said)
        claimed = [kept for clause in claimed if (kept := [t for t in clause if (t.stem, t.stance) not in known])]
    return _agree(said, flatten(claimed)) and _covers(said, claimed)


def announces_change(sentence: str) -> bool:
    return bool(_CHANGE().search(sentence) or _NO_MORE().search(sentence))


def is_errand(sentence: str) -> bool:
    return bool(_ERRAND().search(sentence))


def _denied(terms: list[Term]) -> set[str]:
    return stems_of(term for term in terms if term.stance is Stance.DENIED)


def _without_the_replaced(claimed: list[Clause], said: list[Term]) -> list[Clause]:
    """After "we moved to Vitest", the statement may add "instead of Jest"."""
    denied = [term for term in flatten(claimed) if term.stance is Stance.DENIED]
    if len(denied) != 1 or denied[0].lead != "instead" or denied[0].stem in stems_of(said):
        return claimed
    return [kept for clause in claimed if (kept := [term for term in clause if term is not denied[0]])]


def _agree(said: list[Term], claims: list[Term]) -> bool:
    if opposed(said, claims) or _swapped(said, claims) or not stances_of(said) & stances_of(claims):
        return False
    return not _denied(claims) or bool(_denied(claims) & _denied(said))


def _covers(said: list[Term], claimed: list[Clause]) -> bool:
    """Whether the statement keeps most of what was said, and either drops words or adds a few, never both."""
    claims = flatten(claimed)
    shared = stems_of(said) & stems_of(claims)
    # What the user turned down, or gave up for this, need not be repeated.
    left_out = [term for term in said if term.stem not in shared and term.stance is not Stance.DENIED]
    kept = [term for term in said if term.stem in shared]
    if stems_of(left_out) & {"or", "或"} or weight_of(left_out) >= weight_of(kept):
        return False
    added = [term for term in claims if term.stem not in shared]
    if not added:
        return True
    if left_out or _denied(added) or any(term.exact for term in added):
        return False
    if not all(stems_of(clause) & shared for clause in claimed):
        return False
    is_sentence = any(term.lead for term in said)
    return weight_of(added) <= weight_of(claims) / 5 or (is_sentence and _names_a_subject(claimed[0], added))


def _is_asserted(sentence: str, statement: str) -> bool:
    tests = (is_doubtful, is_hearsay, is_errand)
    return not is_question(sentence) and not any(test(sentence) and not test(statement) for test in tests)


def _names_a_subject(clause: Clause, added: list[Term]) -> bool:
    """As "Tests" in "Tests run with Vitest" or in "Use Vitest for tests"."""
    count = len(added)
    opens = clause[:count] == added and any(LINK().search(term.lead) for term in clause[count:])
    closes = clause[-count:] == added and bool({"for", "as", "作为", "做", "跑", "进行"} & set(added[0].lead.split()))
    return weight_of(added) <= 2 and (opens or closes)


def _swapped(one: list[Term], other: list[Term]) -> bool:
    """The same sentence with its terms in each other's places: "A calls B" and "B calls A"."""
    same_frame = [term.lead for term in one[1:]] == [term.lead for term in other[1:]] and stems_of(one) == stems_of(
        other
    )
    return same_frame and [term.stem for term in one] != [term.stem for term in other]
