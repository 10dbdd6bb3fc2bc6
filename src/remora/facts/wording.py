"""Comparing statements by their wording alone. Each test errs toward "no", which leaves the decision to a person."""

from collections.abc import Iterable
from itertools import chain, takewhile
from operator import eq

from remora.facts.claims import Clause, Stance, Term, plain, read_claims
from remora.facts.sentences import SENTENCE, is_doubtful, is_hearsay, is_question
from remora.screening.patterns import HAN, lazy
from remora.screening.trivia import is_trivial

# Far longer than any fact. Past it, nothing is judged to follow from anything.
_LONGEST = 20_000

_SUBJECT = lazy(
    r"[-*•\s]{0,8}(?P<subject>[^\n:,;。!?\"“`(){}=<>*]{1,40}?)(?:\*\*)?[ ]?:(?![:/\\=])(?:\*\*)?(?P<gap>[ ]*)(?=\S)"
)
_LABEL = lazy(
    r"""(?:(?:an?|the|important|user|project|team|my|our)[ ])?(?:notes?|n\.?b\.?|ps|todo|fixme|fyi|btw|tips?|hint|warning|caution|important
    |remember|reminder|update|edit|fact|rule|decision|preference|convention|correction|lesson|gotcha|pitfall|summary|context|example|e\.g\.
    |error|bug|issue|problem|question|answer|reason|result|status|info|user|assistant|feat|fix|chore|step[ ]\d+|q|a|\d+)
    |(?:用户|项目|团队|重要|特别)?(?:注意|注意事项|注|备注|提示|提醒|警告|重要|记住|说明|补充|更新|更正|纠正|结论|总结|决定|决策|约定|规则|规范|偏好|事实|经验|教训
    |坑|背景|例如|比如|示例|问题|原因|结果|错误|报错|状态|待办|用户|助手|另外|第.[点条步])"""
)
_SENTENCE_NOT_SUBJECT = lazy(
    r"\b(?:is|are|was|we|i|you|use|uses|said|says|never|always|don't|must|should|following|follows|on|at)\b|如下|以下|以后|今后|[说是我你了]$|我们|不要|必须"
)

_WORDING = lazy(
    rf"""(?<![\w-])-[a-zA-Z]\b                                 # -p is not -P
    | (?<![\w-])--?(?=[\w.])                                    # a sign, or the dashes of a flag
    | \d+(?:[.,:-]\d+)*
    | (?:(?<!\w)\.(?=[a-z]{{2}})|)[a-zA-Z_]++(?:[.:][a-z_]++)*+
    | (?<=[不别没否])[,.。!] | (?:(?<=\b[Nn][Oo])|(?<=\b[Nn][Oo][Tt]))[,.!](?=\s*\S)   # 不，用 pnpm is not 不用 pnpm
    | !(?=[=\w]) | \.\.(?=/) | [{HAN}] | (?u:[^\W\d])++ | [^\s,.;:!?'"`()\[\]{{}}。、“”‘「」『』《》【】—–…·•\ufe0f\u200b\ufeff-]""",
    0,
)
_FLAG_OR_WORD = lazy(r"((?<![\w-])-[a-z]\b)|[^\s-]+")
_THOUSANDS = lazy(r"(?<=\d),(?=\d{3}\b)")
_CONTRACTED = lazy(r"\b(?:can't|cannot|won't)|n't\b")
_EXPANDED = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"}
_ARTICLE = lazy(
    r"(?<![\w./-])(?:the|an|a(?![ ]+(?:is|and|or|to|not)\b))[ ]+(?=[\w`\"'.])|的|(?<![不为除])了(?!解)|[吧啊呀啦哦嘛]"
)

_LINK = lazy(r"\b(?:is|are|uses?|using|runs?|moved|switched|migrated|written|prefers?)\b|[:用是为]|[改换迁]")
_CHANGE = lazy(r"\b(?:mov|switch|migrat|chang)(?:ed?|ing)\b|\bnow\b|改[用成为]|换|迁")
_ERRAND = lazy(
    r"^\W*(?:please[ ])?(?:fix|check|look|show|explain|find|debug|try|compare|tell)\b|帮我|看[看下一]|查一?下|试试|解释"
)

_MEMORY = r"(?:memor(?:y|ies)|notes?|rules?|facts?|preferences?|what[ ]i[ ](?:just[ ])?(?:said|told[ ]you))\b|[那这][一几两]?条|记忆|规则|约定|我?说过?的"
_FORGET = lazy(
    r"(?<!\bi[ ])(?<!\bwe[ ])(?<!\bi[ ]always[ ])\bforget\b(?![ ]it\W*$|[ ]to\b)|(?<!我)忘(?:掉|记(?!了)|了(?=.*吧))|(?:别|不用|不要)再?记[着住]?"
)
_DROP = lazy(
    r"""\b(?:delete|remove|drop|erase|discard|scratch|retract|disregard|wrong|outdated|obsolete|out[ ]of[ ]date|incorrect)\b
    |删[掉除了]?|去掉|移除|清[除掉]|撤[销回]|取消|不对|错了|过时|不要了"""
)
_VOID = lazy(
    r"\b(?:no[ ]longer|not|isn't)[ ](?:true|valid|appl(?:y|ies)|holds?|the[ ]case)\b|\bscratch[ ]that\b|作废|不再?(?:成立|适用|算数)|记错了"
)
_ABOUT_MEMORY = lazy(_MEMORY)
_KEEP = lazy(
    r"(?:\b(?:not|never|don't|dont)[ ](?:\w+[ ])?(?:forget|delete|remove|drop|erase)|(?:别|不要|不能|不许|不用|没)(?:把[^,。]{0,20})?[忘删])"
)
_POLITE = lazy(r"^\W*(?:can|could|would)[ ]you[ ]|^(?:能不能|可以|能)(?=.*[忘删])|[,]?(?:好|可以|行)?吗")
_POINTING = lazy(
    r"""\b(?:about|earlier|before|previous|last|one|thing|everything|stored|saved|said|mentioned|regarding)\b
    |刚才|刚刚|之前|以前|上面|上一条|前面|关于|有关|那件事|的事|帮我|麻烦|内容|记录|记的|掉"""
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
    # Full-width marks always end a clause, so they must not join two words or numbers once narrowed.
    text = _THOUSANDS().sub("", plain(text.replace("，", ", ").replace("：", ": ").replace("！", "! ")))
    text = _CONTRACTED().sub(lambda short: _EXPANDED[short[0].lower()], text)
    text = _FLAG_OR_WORD().sub(lambda found: found[1] or found[0].casefold(), text)
    return " ".join(_WORDING().findall(_ARTICLE().sub(" ", text))) or text.strip()


def may_contradict(one: str, other: str) -> bool:
    """Whether two statements use much the same words, with opposite negation or one differing value."""
    if max(len(one), len(other)) > _LONGEST:
        return False
    first, second = _terms(read_claims(one)), _terms(read_claims(other))
    shared = _stems(first) & _stems(second)
    if _opposed(first, second):
        return _weight(term for term in first + second if term.stem in shared) >= 0.6 * _weight(first + second)
    if any(term.stance is Stance.DENIED for term in first + second):
        return False
    stems, other_stems = [term.stem for term in first], [term.stem for term in second]
    head = _common_start(stems, other_stems)
    tail = _common_start(stems[head:][::-1], other_stems[head:][::-1])
    values = first[head : len(first) - tail], second[head : len(second) - tail]
    if not all(value and _weight(value) <= (1 if value[0].stem.isascii() else 2) for value in values):
        return False
    leads = [value[0].lead.split() for value in values]
    is_number = all(value[0].stem[-1].isdigit() for value in values)
    # Another subject, or another purpose, can hold at the same time.
    return is_number or all(lead[-1:] != ["for"] and (head or _LINK().search(" ".join(lead))) for lead in leads)


def states(words: str, statement: str) -> bool:
    """Whether the user's words state this fact, and the statement adds no more than a name for its subject."""
    if max(len(words), len(statement)) > _LONGEST or is_trivial(words):
        return False
    asserted = " ".join(each for each in SENTENCE().findall(words) if _is_asserted(each, statement))
    said, claimed = read_claims(asserted), read_claims(statement)
    shared = _stems(_terms(said)) & _stems(_terms(claimed))
    relevant = _terms(clause for clause in said if _stems(clause) & shared)
    claims = _terms(claimed)
    if not _stances(relevant) & _stances(claims) or _opposed(relevant, claims) or _swapped(relevant, claims):
        return False
    # What the user turned down, or gave up for this, need not be repeated.
    left_out = [term for term in relevant if term.stem not in shared and term.stance is not Stance.DENIED]
    if _weight(left_out) >= _weight(term for term in relevant if term.stem in shared):
        return False
    if any(term.stance is Stance.DENIED for term in claims) and not any(
        s is Stance.DENIED for _, s in _stances(relevant) & _stances(claims)
    ):
        names_the_old = _CHANGE().search(asserted) and all(term.stance is not Stance.DENIED for term in relevant)
        replaced = [term for term in claims if term.stance is Stance.DENIED]
        if not (names_the_old and len(replaced) == 1 and replaced[0].lead == "instead"):
            return False
        claimed = [kept for clause in claimed if (kept := [term for term in clause if term not in replaced])]
    added = [term for term in _terms(claimed) if term.stem not in shared]
    if not added:
        return True
    if left_out or any(term.exact or term.stance is Stance.DENIED for term in added):
        return False
    if not all(_stems(clause) & shared for clause in claimed):
        return False
    return _weight(added) <= _weight(claims) / 5 or (len(claimed) == 1 and _names_a_subject(claimed[0], added))


def asks_to_forget(words: str, statement: str) -> bool:
    """Whether the user's words ask to drop this statement, or deny it. A bare "forget that" fits any statement."""
    if max(len(words), len(statement)) > _LONGEST:
        return False
    claims = _terms(read_claims(statement))
    for sentence in SENTENCE().findall(plain(words)):
        request = _POLITE().sub("", sentence)
        request = request if request == sentence else request.rstrip("?")
        if (
            is_question(request)
            or is_doubtful(request)
            or is_hearsay(_ABOUT_MEMORY().sub("", request))
            or _KEEP().search(request)
        ):
            continue
        for part in request.split(","):
            if (
                _FORGET().search(part)
                or _VOID().search(part)
                or (_DROP().search(part) and _ABOUT_MEMORY().search(part))
            ):
                if _points_at(part, claims) if _named(part) else _points_at(request, claims):
                    return True
        if _denies(read_claims(request), claims):
            return True
    return False


def _named(request: str) -> list[Term]:
    for wording in (_ABOUT_MEMORY, _VOID, _FORGET, _DROP, _POINTING):
        request = wording().sub(" ", request)
    return _terms(read_claims(request))


def _points_at(request: str, claims: list[Term]) -> bool:
    named, stems = _named(request), _stems(claims)
    foreign = [term for term in named if term.stem not in stems]
    return not foreign or (_weight(foreign) < _weight(named) / 2 and not any(term.exact for term in foreign))


def _denies(said: list[Clause], claims: list[Term]) -> bool:
    """The denial must reach the statement's value: "don't run the tests" leaves "tests run with Jest" standing."""
    values = [term for term in claims if term.exact] or claims[-1:]
    stems = _stems(claims)
    for clause in said:
        about = [term for term in clause if term.stem in stems or term.stance is not Stance.AFFIRMED]
        if _stems(about) <= stems and _opposed(about, values):
            return any(term.stance is Stance.DENIED for term in about) or _stems(about) == stems
    return False


def _is_asserted(sentence: str, statement: str) -> bool:
    tests = (is_doubtful, is_hearsay, _ERRAND().search)
    return not is_question(sentence) and not any(test(sentence) and not test(statement) for test in tests)


def _names_a_subject(clause: Clause, added: list[Term]) -> bool:
    """As "Tests" in "Tests run with Vitest" or in "Use Vitest for tests"."""
    count = len(added)
    opens = clause[:count] == added and any(_LINK().search(term.lead) for term in clause[count:])
    closes = clause[-count:] == added and bool({"for", "as", "作为", "做", "跑", "进行"} & set(added[0].lead.split()))
    return _weight(added) <= 2 and (opens or closes)


def _opposed(one: list[Term], other: list[Term]) -> bool:
    """Whether one denies something that the other only affirms."""
    first, second = _stances(one), _stances(other)
    flip = {Stance.AFFIRMED: Stance.DENIED, Stance.DENIED: Stance.AFFIRMED}
    agreed = {stem for stem, _ in first & second}
    return any((stem, flip[stance]) in second and stem not in agreed for stem, stance in first)


def _swapped(one: list[Term], other: list[Term]) -> bool:
    """The same sentence with its terms in each other's places: "A calls B" and "B calls A"."""
    same_frame = [term.lead for term in one[1:]] == [term.lead for term in other[1:]] and _stems(one) == _stems(other)
    return same_frame and [term.stem for term in one] != [term.stem for term in other]


def _common_start(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _terms(clauses: Iterable[Clause]) -> list[Term]:
    return list(chain.from_iterable(clauses))


def _stems(terms: Iterable[Term]) -> set[str]:
    return {term.stem for term in terms}


def _stances(terms: Iterable[Term]) -> set[tuple[str, Stance]]:
    return {(term.stem, term.stance) for term in terms if term.stance is not Stance.TOPIC}


def _weight(terms: Iterable[Term]) -> float:
    return sum(term.weight for term in terms)
