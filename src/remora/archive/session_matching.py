"""Which of a project's sessions hold every keyword, in their title, messages or attachments."""

from collections.abc import Sequence

from sqlalchemy import or_, select

from remora.app import App
from remora.archive.tables import sessions
from remora.search.analysis import normalise
from remora.search.searcher import Searcher


class SessionMatcher:
    def __init__(self, app: App, project: str, keywords: Sequence[str]) -> None:
        searcher = app.part(Searcher)
        self._places = [(searcher.sources_with(project, each), _titled(app, project, each)) for each in keywords]
        each_keyword = [titled.union(texts.possible) for texts, titled in self._places]
        self.possible = set.intersection(*each_keyword) if keywords else set()
        """No other session can match."""

    def among(self, ids: Sequence[str]) -> dict[str, list[int]]:
        """Those of these sessions that do match, each with passages that hold the keywords."""
        found: dict[str, list[int]] = {id_: [] for id_ in ids}
        for texts, titled in self._places:
            sure = texts.among(found)
            found = {id_: own + sure.get(id_, []) for id_, own in found.items() if id_ in sure or id_ in titled}
        return found


def _titled(app: App, project: str, keyword: str) -> set[str]:
    # SQLite folds the case of ASCII letters only, and ends a pattern at a NUL.
    plain = keyword.replace("\0", "\ufffd")
    spellings = {plain} if plain.isascii() else {plain, normalise(plain), plain.lower(), plain.capitalize()}
    holds = or_(*(sessions.c.title.icontains(each, autoescape=True) for each in spellings))
    with app.db.read() as connection:
        return set(connection.scalars(select(sessions.c.id).where(sessions.c.project_id == project, holds)))
