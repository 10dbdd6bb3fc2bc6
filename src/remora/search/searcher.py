"""Search over one or several projects. Safe to call from any thread."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from sqlalchemy import bindparam, func, select

from remora.app import App
from remora.errors import Unavailable
from remora.search import index_files
from remora.search.arrays import Array
from remora.search.background import background_of
from remora.search.candidates import gather
from remora.search.catalog import Record
from remora.search.embedding import Embeddings, Model
from remora.search.index_files import Contents
from remora.search.keywords import Occurrences
from remora.search.open_indexes import OpenIndexes
from remora.search.pool import Pool
from remora.search.query import Match, Query
from remora.search.question import Question, read_question
from remora.search.ranking import Ranking, rank
from remora.search.relevance import worth_showing
from remora.search.tables import passages
from remora.search.wording import closing_question, leans_on_previous
from remora.store.database import batches
from remora.store.prepared import Prepared

_SHOWN = ("project_id", "kind", "ref", "source_id", "role", "speaker", "time", "text")
_READ = Prepared(
    select(passages.c.id, *passages.c[_SHOWN]).where(
        passages.c.id.in_(bindparam("ids", expanding=True)), passages.c.state != "erased"
    )
)


class Searcher:
    def __init__(self, app: App) -> None:
        self._app = app
        self.indexes = OpenIndexes(app)
        self._background: tuple[Model, Array] | None = None

    def search(self, projects: Sequence[str], query: Query) -> list[Match]:
        """The best matches, one for each ref. By keyword alone until the embedding model is ready."""
        previous = query.previous if leans_on_previous(query.text) else ""
        question, pool = self.candidates(projects, query, query.text, previous)
        if not pool:
            return []
        ranking = rank(pool, question)
        return self._matches(ranking, ranking.order[: query.limit], query.explain)

    def relevant(self, projects: Sequence[str], query: Query) -> list[Match]:
        """The matches that are worth injecting unasked; for most prompts, none."""
        readings = [(query.text, "")]
        if query.previous and leans_on_previous(query.text):
            readings.insert(0, (query.text, query.previous))
        if ending := closing_question(query.text):
            readings.append((ending, ""))
        found: dict[tuple[str, str], Match] = {}
        for text, previous in readings:
            question, pool = self.candidates(projects, query, text, previous)
            if pool:
                ranking = rank(pool, question)
                for match in self._matches(ranking, worth_showing(ranking, question)[: query.limit]):
                    found.setdefault((match.project_id, match.ref), match)
        return sorted(found.values(), key=lambda match: -match.score)[: query.limit]

    def candidates(
        self, projects: Sequence[str], query: Query, text: str, previous: str = ""
    ) -> tuple[Question, Pool | None]:
        """One reading of a query, and the evidence on everything that might answer it."""
        model, background = self._model_and_background()
        with self._current(projects, model) as indexes:
            speakers = {name for contents in indexes for name in contents.catalog.speaker_names()}
            embedded = any(contents.vectors.count for contents in indexes)
        # No index is held while the model works, which with an endpoint takes a while.
        question = read_question(text, previous, query, speakers, model if embedded else None)
        with self._current(projects, model, fresh=False) as indexes:
            filled = [contents for contents in indexes if len(contents.catalog.rows)]
            return question, gather(filled, question, query.within, query.limit, background) if filled else None

    def sources_with(self, project: str, keyword: str) -> Occurrences:
        """The sources in which the keyword occurs."""

        def read_texts(ids: list[int]) -> dict[int, str]:
            return {passage: row.text for passage, row in self._read(ids).items()}

        with self._current([project], None) as (contents,):
            return Occurrences(contents, keyword, read_texts)

    def catch_up(self, project: str) -> None:
        """Indexes what has been written, so that the next search does not have to."""
        with self._current([project], self.model()):
            pass

    def drop(self, project: str) -> None:
        """Deletes a project's index. The next use builds it again from the database."""
        with self.indexes.held([project]) as (index,):
            index.drop()

    def describe(self) -> dict[str, int]:
        with self._app.db.read() as connection:
            count = connection.scalar(select(func.count()).where(passages.c.state != "erased")) or 0
        return {"version": index_files.VERSION, "passages": count, "bytes": index_files.size(self._app.home.index)}

    def warm(self) -> None:
        """Opens the project that was written to last, which is the likeliest to be searched first."""
        with self._app.db.read() as connection:
            project = connection.scalar(select(passages.c.project_id).order_by(passages.c.id.desc()).limit(1))
        if project:
            self.catch_up(project)

    def close(self) -> None:
        self.indexes.close()

    def model(self) -> Model | None:
        return self._app.part(Embeddings).model

    def _model_and_background(self) -> tuple[Model | None, Array]:
        model, known = self.model(), self._background
        if model is None:
            return None, np.zeros(0)
        if known is None or known[0] is not model:
            try:
                known = self._background = model, background_of(model)
            except Unavailable:
                return None, np.zeros(0)
        return known

    @contextmanager
    def _current(self, projects: Sequence[str], model: Model | None, fresh: bool = True) -> Iterator[list[Contents]]:
        """Holds these projects' indexes, caught up."""
        with self.indexes.held(projects) as indexes:
            if fresh or not all(index.follows(model) for index in indexes):
                with self._app.db.read() as connection:
                    for index in indexes:
                        index.catch_up(connection, model)
            yield [index.contents for index in indexes]
        if fresh:
            self.indexes.make_room()

    def _matches(self, ranking: Ranking, places: Array, explain: bool = True) -> list[Match]:
        ids = ranking.best_passage_ids(places)
        rows = self._read(ids)
        explained = ranking.explain(places) if explain else [{} for _ in ids]
        return [
            Match(
                **dict(zip(_SHOWN, rows[passage][1:], strict=True)), score=float(ranking.scores[place]), signals=signals
            )
            for place, passage, signals in zip(places.tolist(), ids, explained, strict=True)
            if passage in rows
        ]

    def _read(self, ids: Sequence[int]) -> dict[int, Record]:
        if not ids:
            return {}
        with self._app.db.read() as connection:
            return {row[0]: row for batch in batches(ids) for row in _READ.rows(connection, ids=batch)}
