"""Whether the words that a user typed take a fact back."""

from remora.facts.claims import (
    LONGEST,
    Clause,
    Stance,
    Term,
    opposed,
    plain,
    read_claims,
    stems_of,
    terms_of,
    weight_of,
)
from remora.facts.sentences import SENTENCE, is_doubtful, is_hearsay, is_question
from remora.screening.patterns import lazy

_MOST_SENTENCES = 20

_FORGET = lazy(
    r"""(?<!\bi[ ])(?<!\bwe[ ])(?<!\bi[ ]always[ ])\bforget\b(?![ ]it\W*$|[ ]to\b)|(?<!我)忘(?:掉|记(?!了)|了(?=.*吧))
    |(?:别|不用|不要)再?记[着住]?"""
)
_DROP = lazy(
    r"""\b(?:delete|remove|drop|erase|discard|scratch|retract|disregard|wrong|outdated|obsolete|out[ ]of[ ]date
    |incorrect)\b
    |删[掉除了]?|去掉|移除|清[除掉]|撤[销回]|取消|不对|错了|过时|不要了"""
)
_VOID = lazy(
    r"""\b(?:no[ ]longer|not|isn't)[ ](?:true|valid|appl(?:y|ies)|holds?|the[ ]case)\b|\bscratch[ ]that\b|作废
    |不再?(?:成立|适用|算数)|记错了"""
)
_ABOUT_MEMORY = lazy(
    r"""(?:memor(?:y|ies)|notes?|rules?|facts?|preferences?|what[ ]i[ ](?:just[ ])?(?:said|told[ ]you))\b
    |[那这][一几两]?条|记忆|规则|约定|我?说过?的"""
)
_KEEP = lazy(
    r"""(?:\b(?:not|never|don't|dont)[ ](?:\w+[ ])?(?:forget|delete|remove|drop|erase)
    |(?:别|不要|不能|不许|不用|没)(?:把[^,。]{0,20})?[忘删])"""
)
_POLITE = lazy(r"^\W*(?:can|could|would)[ ]you[ ]|^(?:能不能|可以|能)(?=.*[忘删])|[,]?(?:好|可以|行)?吗")
_POINTING = lazy(
    r"""\b(?:about|earlier|before|previous|last|one|thing|everything|stored|saved|said|mentioned|regarding|gave|told)\b
    |刚才|刚刚|之前|以前|上面|上一条|前面|关于|有关|那件事|的事|帮我|麻烦|内容|记录|记的|掉"""
)


def asks_to_forget(words: str, statement: str) -> bool:
    """Whether the user's words ask to drop this statement, or deny it. A bare "forget that" fits any statement."""
    if max(len(words), len(statement)) > LONGEST:
        return False
    claims = terms_of(statement)
    for sentence in SENTENCE().findall(plain(words))[:_MOST_SENTENCES]:
        request = _POLITE().sub("", sentence)
        request = request if request == sentence else request.rstrip("?")
        if not _is_meant(request):
            continue
        if part := next(filter(_is_request, request.split(",")), None):
            return _points_at(part if _named(part) else request, claims)
        if _denies(read_claims(request), claims):
            return True
    return False


def _is_meant(sentence: str) -> bool:
    if is_question(sentence) or is_doubtful(sentence) or _KEEP().search(sentence):
        return False
    return not is_hearsay(_ABOUT_MEMORY().sub("", sentence))


def _is_request(clause: str) -> bool:
    """Deleting counts only for a memory: "delete the cache" is about the code."""
    return bool(
        _FORGET().search(clause)
        or _VOID().search(clause)
        or (_DROP().search(clause) and _ABOUT_MEMORY().search(clause))
    )


def _named(request: str) -> list[Term]:
    for wording in (_ABOUT_MEMORY, _VOID, _FORGET, _DROP, _POINTING):
        request = wording().sub(" ", request)
    return terms_of(request)


def _points_at(request: str, claims: list[Term]) -> bool:
    named, stems = _named(request), stems_of(claims)
    foreign = [term for term in named if term.stem not in stems]
    return not foreign or (weight_of(foreign) < weight_of(named) / 2 and not any(term.exact for term in foreign))


def _denies(said: list[Clause], claims: list[Term]) -> bool:
    """The denial must reach the statement's value: "don't run the tests" leaves "tests run with Jest" standing."""
    values = [term for term in claims if term.exact] or claims[-1:]
    stems = stems_of(claims)
    for clause in said:
        about = [term for term in clause if term.stem in stems or term.stance is not Stance.AFFIRMED]
        if stems_of(about) <= stems and opposed(about, values):
            return any(term.stance is Stance.DENIED for term in about) or stems_of(about) == stems
    return False
