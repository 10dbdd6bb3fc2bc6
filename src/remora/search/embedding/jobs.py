"""Fills in missing vectors, newest passage first."""

import time

from sqlalchemy import bindparam, select

from remora.app import App
from remora.errors import Unavailable
from remora.jobs.queue import job
from remora.projects.revisions import raise_revision
from remora.search.embedding.embeddings import Embeddings
from remora.search.embedding.model import Model, quantize
from remora.search.embedding.queries import LACKS_VECTOR
from remora.search.searcher import Searcher
from remora.search.tables import passages, vectors
from remora.store.database import upsert

SLICE_PASSAGES = 64
# The index takes in new vectors this often, and at the end, so that no search has to read them all.
INDEX_EVERY = 1024
# Being searchable by keyword comes first, so an import has the processor until it pauses for this long.
IMPORT_PAUSE_SECONDS = 0.3

# The project is compared in Python: in SQL it tempts the planner to walk the whole project's index.
_LACKING = select(passages.c.id, passages.c.project_id, passages.c.text).where(
    passages.c.id.in_(bindparam("ids", expanding=True)), LACKS_VECTOR
)
_SAVE = upsert(vectors)
_SAVE = _SAVE.on_conflict_do_update(
    [vectors.c.passage_id], set_={column.name: column for column in _SAVE.excluded if column.name != "passage_id"}
)


def _ready(app: App) -> bool:
    """A node with no model leaves the work to one that has."""
    state = app.part(Embeddings).state
    return state == "ready" if app.db.shared else state != "loading"


# The request made at the start names no project. It stays pending for as long as the model is loading.
@job("embed", at_start=True, ready=_ready)
def embed(app: App, project: str) -> float | None:
    embeddings = app.part(Embeddings)
    model = embeddings.model
    if model is None:
        # A model that becomes ready asks for this job again.
        return 0 if embeddings.state in ("loading", "ready") else None
    backlog = embeddings.waiting_for(model.name)
    ids = backlog.newest(project, SLICE_PASSAGES)
    if not ids:
        return None
    if (pause := backlog.imported_at + IMPORT_PAUSE_SECONDS - time.monotonic()) > 0:
        time.sleep(pause)
        return 0
    try:
        _embed_slice(app, model, project, ids)
    except Unavailable as error:
        embeddings.report_failure(model, error)
        return None
    if backlog.remove(project, ids) % INDEX_EVERY < SLICE_PASSAGES:
        app.part(Searcher).catch_up(project)
    return 0 if backlog.newest(project, 1) else None


def _embed_slice(app: App, model: Model, project: str, ids: list[int]) -> None:
    wanted = {"ids": ids, "model": model.name}
    with app.db.read() as connection:
        rows = [row for row in connection.execute(_LACKING, wanted) if row.project_id == project]
    encoded = quantize(model.encode([row.text for row in rows]))
    with app.db.write() as connection:
        # A passage may have been erased, hidden or moved while the model ran.
        unchanged = set(connection.execute(_LACKING, wanted))
        saved = [
            {"passage_id": row.id, "project_id": project, "model": model.name, "data": vector.tobytes()}
            for row, vector in zip(rows, encoded, strict=True)
            if row in unchanged and vector.any()
        ]
        if saved:
            revision = raise_revision(connection, project)
            connection.execute(_SAVE, [values | {"revision": revision} for values in saved])
