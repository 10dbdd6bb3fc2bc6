"""With no model: a statement of the user's that names an earlier one's value and turns it down takes its place."""

from functools import lru_cache

from sqlalchemy import Connection, or_, select

from remora.facts.claims import LINK, Stance, Term, flatten, opposed, read_claims, stems_of, weight_of
from remora.facts.fact import Authority, Fact, facts_by_id
from remora.facts.sentences import is_doubtful
from remora.facts.support import announces_change
from remora.facts.tables import facts
from remora.facts.tidying import retire
from remora.screening.patterns import lazy

_MOST_COMPARED = 100
# A change that is only planned, or is ruled out, leaves things as they are.
_NOT_MADE = lazy(
    r"""(?:\b(?:not|never|will|should|may|could|to|if|when|once|before)|n['’]t|['’]ll)[ ](?:\w+[ ]){0,2}
        (?:mov|switch|migrat|replac|chang|stop|drop)(?:e|ed|ing|ped)?\b
    |(?:不要|不能|不会|别|没有?|禁止|打算|计划|准备|将来|如果|等)[^，,。]{0,20}?(?:换|迁|改[用成为])"""
)
_JOINING = {"and", "also", "和", "与", "及"}

_claims = lru_cache(maxsize=4 * _MOST_COMPARED)(read_claims)


def replaces(later: str, earlier: str) -> bool:
    """Errs toward "no": the earlier must say nothing else, and the later must not narrow it to a part or a purpose."""
    new, clauses = flatten(_claims(later)), _claims(earlier)
    old = flatten(clauses)
    if not opposed(new, old) or _NOT_MADE().search(later) or is_doubtful(later):
        return False
    added = [term for term in new if term.stem not in stems_of(old)]
    if [term.stem for term in new] == [term.stem for term in old]:
        return True
    held, denied = _having(old, Stance.AFFIRMED), _having(new, Stance.DENIED)
    dropped = [term for term in held if term.stem in stems_of(denied)]
    says_more = sum(bool(_having(each, Stance.AFFIRMED)) for each in clauses) > 1 or any(
        _JOINING.intersection(term.lead.split()) for term in held[1:]
    )
    if says_more or not dropped or not _is_one_value(added, dropped[0]):
        return False
    changed, kept = announces_change(later), [term for term in held if term not in dropped]
    # "We use Postgres, not Redis" may leave Redis its purpose.
    if not changed and any(term.lead == "for" and term.stem not in stems_of(new) for term in kept):
        return False
    closes = bool(added) and dropped[-1] is held[-1] and dropped[0].lead in ("with", "in")
    is_value = bool(LINK().search(dropped[0].lead)) or closes or not kept
    return is_value and (bool(_having(new, Stance.AFFIRMED)) or changed or dropped[0].exact)


def _having(terms: list[Term], stance: Stance) -> list[Term]:
    return [term for term in terms if term.stance is stance]


def _is_one_value(terms: list[Term], in_place_of: Term) -> bool:
    """Such as "Vitest", "GitHub Actions" or 英文, or nothing."""
    is_name = all(term.exact for term in terms) or weight_of(terms) <= 1
    leads_in = not terms or terms[0].lead not in {"for", "in", "on", "at", "在"} - {in_place_of.lead}
    return is_name and leads_in and terms == _having(terms, Stance.AFFIRMED) and not any(t.lead for t in terms[1:])


def settle_succession(connection: Connection, fact: Fact, *, may_be_late: bool) -> None:
    """For a fact that was just added. One from an old conversation can come in after what replaced it."""
    terms = flatten(_claims(fact.text))
    named = _having(terms, Stance.DENIED)[:1]
    if may_be_late:
        named += [term for term in terms if LINK().search(term.lead)][:2] + terms[-1:]
    if not named or fact.authority < Authority.USER:
        return
    # A stem may end in another letter than its word.
    holding = or_(*(facts.c.text.icontains(term.stem.removesuffix("i"), autoescape=True) for term in named))
    query = select(facts).where(facts.c.project_id == fact.project_id, facts.c.id != fact.id, ~facts.c.hidden, holding)
    query = query.where(facts.c.kind == "world").order_by(facts.c.recorded_at.desc()).limit(_MOST_COMPARED)
    for other in sorted(map(Fact.of, connection.execute(query)), key=lambda each: each.time):
        old, new = (other, fact) if other.time <= fact.time else (fact, other)
        is_for_a_while = new.valid_to is not None and new.superseded_by is None
        if new.authority >= Authority.USER and not is_for_a_while and replaces(new.text, old.text):
            standing = facts_by_id(connection, fact.project_id, [old.id, new.id])
            retire(connection, standing[old.id], standing[new.id], "superseded")
