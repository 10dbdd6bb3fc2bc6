"""Which commits and documents are worth injecting unasked.

There are thousands of them, and every routine request shares words with some. So they are searched apart, where they
cannot crowd out a conversation. And since an agent can read the repository for itself, its commits and docs come only
as the answer to a question, which one passage must cover.
"""

from collections.abc import Sequence, Set
from dataclasses import replace

from sqlalchemy import bindparam, exists, select

from remora.app import App
from remora.documents.tables import documents
from remora.projects.things import KINDS
from remora.repository.history import TRAILER
from remora.repository.tables import commits
from remora.screening.patterns import lazy
from remora.search.overlap import words_of
from remora.search.query import Match, Query
from remora.search.searcher import Searcher
from remora.search.wording import closing_question
from remora.store.prepared import Prepared

_KINDS = frozenset(("commit", "document"))
_DOCUMENTS = frozenset(("document",))
_STORED = ("user", "agent")
_MOST = 3
_COVERED = 0.7
_FEW_WORDS = 2

_document = exists().where(documents.c.project_id == bindparam("project"))
_HOLDS = Prepared(
    select(
        (exists().where(commits.c.project_id == bindparam("project")) | _document).label("has_any"),
        _document.where(documents.c.origin.in_(_STORED)).label("has_stored"),
    )
)

_HEADING = lazy(r"(?:^|\n)\#+[ ][^\n]+|^[^\n]{1,60}\n\n")
_CLAUSE = r"(?:^|[.!?,;:\n。，]|\b(?:and|but|so|me|us|explain|know|remember|recall|wonder))[ ]*"
_ASKS = lazy(
    rf"""{_CLAUSE}(?:why|how|what|who|which[ ]\w+[ ]\w+.*\?|(?:when|where)[ ](?:is|are|was|were|do|does|did)|did[ ]we)\b
    |\b(?:reason|rationale)[ ](?:for|behind)\b|为啥|为何|原因|怎么|怎样|如何|什么|哪[个些里儿次]|谁|多少|多久"""
)
_ASKS_WHY = lazy(r"\b(?:why|reason|rationale)\b|为什么|为啥|为何|原因")
_ASKS_OF_THE_PAST = lazy(r"\b(?:when|who|did|was|were|commits?|changed)\b|什么时候|谁|哪次|提交|当初|之前|改过")
_ABOUT_THE_AGENT = lazy(r"\byour?\b(?![ ](?:know|tell|explain|remember|recall))|你[是能会觉]")
# The words in which one asks about a decision, and which its record need not repeat.
_FRAME = lazy(
    r"""\b(?:why|use[sd]?|using|choose|chose|chosen|pick(?:ed)?|decided?|reason|rationale|behind|explain|tell|know|instead
        |project|repo(?:sitory)?|codebase|here|again|need|commit|remember|recall)\b
    |为什么|为啥|为何|原因|我们|咱们|[使采选改]?用了?|选择了?|决定|(?:这个)?(?:项目|仓库)里?|当初|而不是|要做|需要|什么(?:时候)?|怎么|如何"""
)


def relevant_to(app: App, projects: Sequence[str], query: Query) -> list[Match]:
    """As `Searcher.relevant`. The conversation's own project comes first in `projects`."""
    searcher = app.part(Searcher)
    with app.db.read() as connection:
        ((has_any, has_stored),) = _HOLDS.rows(connection, project=projects[0])
    if not has_any:
        return searcher.relevant(projects, query)

    def among(kinds: frozenset[str]) -> Query:
        return replace(query, within=replace(query.within, kinds=kinds))

    found = []
    question = (closing_question(query.text) or query.text).lower()
    why = _ASKS_WHY().search(question) is not None
    asks = _ASKS().search(question) and (why or not _ABOUT_THE_AGENT().search(question))
    if asks and (subject := words_of(words := _FRAME().sub(" ", question))):
        # Commits tell why and when; how things are now is in the docs.
        kinds = _KINDS if why or _ASKS_OF_THE_PAST().search(question) else _DOCUMENTS
        matches = searcher.search(projects[:1], replace(among(kinds), text=words))
        # That a commit touched a file of that name explains nothing.
        matches = [
            replace(each, text=TRAILER.sub("", each.text)) if each.kind == "commit" else each for each in matches
        ]
        found = [each for each in matches if not (why and each.role == "survey") and _covers(each, subject, why)]
    if has_stored:
        found += [each for each in searcher.relevant(projects[:1], among(_DOCUMENTS)) if each.role in _STORED]
    others = searcher.relevant(projects, among(frozenset(KINDS) - _KINDS))
    return others + list({match.ref: match for match in found}.values())[:_MOST]


def _covers(match: Match, subject: Set[str], why: bool) -> bool:
    # Two words meet by chance in some passage of any manual, but not in its headings.
    by_heading = not why and match.kind == "document" and _size(subject) <= _FEW_WORDS
    passage = "\n".join(_HEADING().findall(match.text)) if by_heading else match.text
    # Many ask in Chinese about a repository that is written in English, and name the thing in English.
    if why and passage.isascii():
        subject = {term for term in subject if term.isascii()}
    covered = _size(subject & words_of(passage))
    return covered > 0 and covered >= _COVERED * _size(subject)


def _size(terms: Set[str]) -> float:
    """In words. Chinese terms are overlapping pairs, so their characters are counted."""
    chinese = {char for term in terms if not term.isascii() for char in term}
    return sum(term.isascii() for term in terms) + len(chinese) / 2
