"""A server cannot see a repository. These let a person's machine bring it what a sync has found."""

from contextlib import suppress

from pydantic import Field
from sqlalchemy import select

from remora import limits
from remora.documents.keeping import drop, keep
from remora.documents.tables import documents
from remora.errors import Invalid, Refused
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.projects.anchor_tables import anchors
from remora.projects.finding import writable_project
from remora.projects.revisions import current_revision
from remora.projects.scopes import team_of
from remora.recall.why_operations import WhyReply, behind
from remora.remote.intake_operations import draft_of
from remora.remote.shapes import AnchorState, AnchorThere, CommitThere, DocumentThere, Hash, Label, from_a_machine
from remora.repository.anchoring import Verdict, anchors_of, save_anchors, save_verdicts, texts_since
from remora.repository.history import write_commits
from remora.repository.progress import holdings
from remora.repository.syncing import tell_listeners
from remora.repository.tables import commits
from remora.safekeeping.layout import map_text
from remora.screening.screen import clean
from remora.search.dates import zone_of
from remora.store.audit import record

_BATCH = 5_000


def _scope(call: Call, request: InProject, *, team: bool = True) -> str:
    from_a_machine(call)
    own = writable_project(call.app, request)
    return team_of(own) if team else own


class OfRepository(InProject):
    repository: Name = Field(description="Stands for the clone on the person's machine.")


class HeldCommit(Model):
    id: str
    hash: str
    with_diff: bool
    own: bool = Field(description="It came from this clone.")


class HeldDocument(Model):
    id: str
    path: str | None
    digest: str
    own: bool


class Holdings(Reply):
    writable: bool
    commits: list[HeldCommit]
    newest: tuple[int, str] | None = Field(description="When the newest commit was made, and its hash.")
    documents: list[HeldDocument]


@operation(people="read")
def repository_holdings(call: Call, request: OfRepository) -> Holdings:
    """What the team has of a repository, without the texts."""
    team, clone = _scope(call, request), request.repository
    read = (documents.c.origin == "survey") | documents.c.repository.is_not(None)
    columns = commits.c["id", "hash", "with_diff", "repository", "committed_at"]
    with call.app.db.read() as connection:
        history = connection.execute(select(*columns).where(commits.c.project_id == team)).all()
        docs = connection.execute(select(documents).filter_by(project_id=team, hidden=False).where(read)).all()
    return Holdings(
        writable=call.level != "read",
        commits=[HeldCommit(id=e.id, hash=e.hash, with_diff=e.with_diff, own=e.repository == clone) for e in history],
        newest=max(((each.committed_at, each.hash) for each in history), default=None),
        documents=[
            HeldDocument(id=e.id, path=e.path, digest=e.digest, own=(e.repository, e.origin) == (clone, "repository"))
            for e in docs
        ],
    )


class RepositoryChange(OfRepository):
    commits: list[CommitThere] = Field([], max_length=limits.HITS)
    documents: list[DocumentThere] = Field([], max_length=limits.HITS, description="The survey's have no path.")
    gone: list[Name] = Field([], max_length=_BATCH, description="Commits and docs that this clone no longer has.")


class RepositoryKept(Reply):
    added: int
    removed: int
    docs_changed: int
    commits: int
    docs: int


@operation(people="write")
def keep_repository(call: Call, request: RepositoryChange) -> RepositoryKept:
    """Bring the team's commits, docs and survey up to date with a clone on a person's machine."""
    team, clone, settings = _scope(call, request), request.repository, call.app.settings
    rows = {
        each.id: dict(each)
        | {name: map_text(getattr(each, name), lambda text: clean(text, settings)) for name in ("author", "files")}
        | {"text": clean(each.text, settings), "repository": clone}
        for each in request.commits
    }
    changed = 0
    with call.app.db.write() as connection:
        had = set(connection.scalars(select(commits.c.id).filter_by(project_id=team).where(commits.c.id.in_(rows))))
        written = write_commits(connection, team, list(rows.values()), had)
        for each in request.documents:
            with suppress(Refused, Invalid):
                draft = (
                    draft_of(each, "repository", settings, clone) if each.path else draft_of(each, "survey", settings)
                )
                changed += keep(connection, team, draft).outcome != "unchanged"
        gone = {}
        for table, only in ((commits, {}), (documents, {"origin": "repository"})):
            own = select(table.c.id).filter_by(project_id=team, repository=clone, hidden=False, **only)
            gone[table] = list(connection.scalars(own.where(table.c.id.in_(request.gone))))
            drop(connection, team, table, gone[table])
        if count := len(gone[commits]) + len(gone[documents]):
            record(connection, team, call.actor, "drop what a repository no longer has", count=count)
        if written or changed or count:
            tell_listeners(connection, team)
        held, docs = holdings(connection, team)
    changed += len(gone[documents])
    return RepositoryKept(
        added=len(written - had), removed=len(gone[commits]), docs_changed=changed, commits=held, docs=docs
    )


class OfAnchors(InProject):
    team: bool = Field(description="The team's memory, and not the caller's own.")


class TextsRequest(OfAnchors):
    since: int = Field(0, ge=0, lt=2**62, description="The revision of an earlier reply.")


class TextToAnchor(Model):
    ref: str
    text: str
    time: int
    branch: str | None


class TextsReply(Reply):
    writable: bool
    revision: int
    texts: list[TextToAnchor]


@operation(people="read")
def texts_to_anchor(call: Call, request: TextsRequest) -> TextsReply:
    """The facts, rules and pages that have changed, for a person's machine to look for in its checkout."""
    scope, writable = _scope(call, request, team=request.team), not request.team or call.level != "read"
    with call.app.db.read() as connection:
        revision = current_revision(connection, scope)
        # After a restore, the count is lower than one that was handed out.
        texts = texts_since(connection, scope, request.since * (request.since <= revision)) if writable else []
    return TextsReply(writable=writable, revision=revision, texts=[TextToAnchor(**each._asdict()) for each in texts])


class AnchorsReply(Reply):
    anchors: list[AnchorThere]


@operation(people="read")
def list_anchors(call: Call, request: OfAnchors) -> AnchorsReply:
    """The files and symbols that memory names, and where each was last seen."""
    scope = _scope(call, request, team=request.team)
    with call.app.db.read() as connection:
        standing = anchors_of(connection, scope)
    return AnchorsReply(anchors=[AnchorThere.model_validate(each, extra="ignore") for each in standing])


class VerdictThere(Model):
    change: AnchorState
    keys: list[tuple[Name, Name]] = Field(max_length=_BATCH)


class AnchorsChange(OfAnchors):
    refs: list[Name] = Field([], max_length=_BATCH, description="The texts that were looked through.")
    found: list[AnchorThere] = Field([])
    verdicts: list[VerdictThere] = Field([], max_length=limits.HITS)


@operation(people="read")
def keep_anchors(call: Call, request: AnchorsChange) -> Reply:
    """Note where a person's checkout has the files and symbols that memory names."""
    scope, settings = _scope(call, request, team=request.team), call.app.settings
    call.require("write" if request.team else "read", "Changing the team's anchors")
    verdicts = [Verdict(each.change.model_dump(exclude_unset=True), each.keys) for each in request.verdicts]
    for change, _ in verdicts:
        if not change or any(value is None and not anchors.c[name].nullable for name, value in change.items()):
            raise Invalid("A verdict must change something, and cannot take away a path or a repository.")
    paths = ("name", "path", "first_path")
    found = [dict(each) | {name: clean(getattr(each, name), settings) for name in paths} for each in request.found]
    with call.app.db.write() as connection:
        save_anchors(connection, scope, request.refs, found)
        save_verdicts(connection, settings, scope, verdicts)
    return Reply()


class WhyNamedRequest(InProject):
    names: list[Label] = Field(min_length=1, max_length=50, description="The file's path, then its other names.")
    hashes: list[Hash] = Field([], max_length=limits.HITS, description="The commits that touched it.")
    limit: int = Field(10, ge=1, le=limits.HITS)


@operation(people="read")
def why_named(call: Call, request: WhyNamedRequest) -> WhyReply:
    """`why`, for a file that a person's machine has traced."""
    scopes = list(dict.fromkeys((_scope(call, request, team=False), _scope(call, request))))
    return behind(call, scopes, request.names, request.hashes, request.limit, zone_of(request.zone))
