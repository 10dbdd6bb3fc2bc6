"""What a server takes from the machines that are logged in to it. It screens everything again."""

from typing import Any

from pydantic import Field
from sqlalchemy import select

from remora import limits
from remora.archive.capture import capture
from remora.archive.operations import IngestReply
from remora.archive.transcript import Attached, Said, Transcript
from remora.attachments.documents import Extract
from remora.attachments.intake import save_text
from remora.documents.intake import submit_read
from remora.documents.keeping import Draft, Origin, clean_title, drop
from remora.documents.store_operations import StoreReply
from remora.documents.tables import documents
from remora.documents.views import JobView
from remora.errors import Invalid
from remora.operation import Call, InProject, Name, Reply, Request, operation
from remora.people.gate import enter
from remora.people.grants import granted
from remora.people.tables import shares
from remora.projects.finding import scopes_of_team, visible_projects, writable_project
from remora.projects.people_tables import grants
from remora.projects.scopes import USER_WIDE, is_team, project_of, scope_of, team_of
from remora.projects.tables import aliases, places
from remora.projects.things import Ref
from remora.remote.shapes import AttachedThere, DocumentThere, Label, Millis, SaidThere, Words, from_a_machine
from remora.repository.tables import commits
from remora.safekeeping.forget_operations import ForgetRequest, reach_of_purge
from remora.safekeeping.markdown import markdown_blocks
from remora.safekeeping.project_operations import merging
from remora.screening.blocks import one_line
from remora.screening.screen import clean, clean_tags
from remora.search.dates import zone_of
from remora.settings import Settings
from remora.store.database import put
from remora.store.migrate import known_revisions


class TranscriptRequest(InProject):
    session: Name
    title: Name | None = None
    parent: Name | None = None
    branch: Name | None = None
    compacted_at: Millis | None = None
    messages: list[SaidThere] = Field(max_length=limits.MESSAGES_PER_CALL)
    attachments: list[AttachedThere] = Field([], max_length=limits.MESSAGES_PER_CALL)


@operation(people="read")
def keep_transcript(call: Call, request: TranscriptRequest) -> IngestReply:
    """Add a part of a conversation that a person's machine has read."""
    from_a_machine(call)
    transcript = Transcript(
        request.session,
        call.folder,
        request.agent or "api",
        request.title,
        request.parent,
        branch=request.branch,
        compacted_at=request.compacted_at,
        messages=[Said(**dict(each)) for each in request.messages],
        attachments=[Attached(**dict(each)) for each in request.attachments],
    )
    outcome = capture(call.app, transcript, writable_project(call.app, request))
    return IngestReply(added=outcome.added, capture_off=outcome.paused)


class AttachmentTextRequest(InProject):
    id: Name
    carrier: Name | None = Field(None, description="The message that it came with.")
    text: Words
    note: Label | None = None


@operation(people="read")
def keep_attachment_text(call: Call, request: AttachmentTextRequest) -> Reply:
    """Make the text of an attachment searchable, which a person's machine has read."""
    from_a_machine(call)
    found = Extract(request.text, request.note and clean(request.note, call.app.settings))
    save_text(call.app, Ref(writable_project(call.app, request), request.id), found, "done")
    return Reply()


class FileRequest(InProject):
    file: DocumentThere


@operation(hosts=True, people="write")
def keep_file(call: Call, request: FileRequest) -> StoreReply:
    """Store as a document what a person's machine has read from a file."""
    from_a_machine(call)
    row = submit_read(call, request, draft_of(request.file, "agent" if call.by_agent else "user", call.app.settings))
    return StoreReply(id=row.ref, new=row.state != "unchanged", job=JobView.of(row))


def draft_of(sent: DocumentThere, origin: Origin, settings: Settings, repository: str | None = None) -> Draft:
    if not (text := clean(sent.text, settings).strip()):
        raise Invalid("The document has no text, or all of it is private.")
    return Draft(
        title=clean_title(sent.title, settings),
        titled=sent.titled,
        text=text,
        origin=origin,
        time=sent.time,
        path=sent.path and clean(sent.path, settings),
        tags=clean_tags(sent.tags, settings),
        repository=repository,
        note=sent.note and one_line(clean(sent.note, settings)),
    )


class ExportTextRequest(Request):
    project: Name | None = Field(None, description="Only this project, or `user`.")
    zone: Name | None = None


class ExportedText(Reply):
    blocks: list[str] = Field(description="Markdown, to be joined by blank lines.")


@operation(people="any")
def export_text(call: Call, request: ExportTextRequest) -> ExportedText:
    """All that the caller may read, for `export markdown` on their machine."""
    from_a_machine(call)
    person, zone = str(call.person), zone_of(request.zone)
    chosen = enter(call, "read", request.project, None)[0] if request.project else None
    with call.app.db.read() as connection:
        names = {scope_of(row.team, person): row.name for row in granted(connection, person)}
        names[scope_of(USER_WIDE, person)] = "User-wide"
        blocks: list[str] = []
        for own in [chosen] if chosen else names:
            for scope in dict.fromkeys((team_of(own), own)):
                title = f"{names[own]}, private" if scope != team_of(own) else names[own]
                blocks += markdown_blocks(connection, scope, zone, title)
    return ExportedText(blocks=blocks)


class ExportedRecords(Reply):
    format: str
    tables: dict[str, list[dict[str, Any]]]


@operation(people="read")
def export_records(call: Call, request: InProject) -> ExportedRecords:
    """The caller's scope in a project and the team's, for `export json` on their machine."""
    from remora.remote.records import records_of

    from_a_machine(call)
    own = writable_project(call.app, request)
    with call.app.db.read() as connection:
        return ExportedRecords(format=known_revisions()[-1], tables=records_of(connection, own))


class Wording(Reply):
    project: str
    texts: list[str]


@operation(people="read")
def purge_wording(call: Call, request: ForgetRequest) -> Wording:
    """The words that this purge would look for, so that the caller's machine can do the same."""
    from_a_machine(call)
    projects = visible_projects(call.app, request)
    with call.app.db.read() as connection:
        reach = reach_of_purge(call, connection, projects, request.id)
    texts = [each.text for each in reach.statements if each.said_by_user_too and not each.still_holds]
    return Wording(project=project_of(reach.project), texts=texts)


class BringRequest(InProject):
    source: Name = Field(description="The project that the folder had until it was linked.")


class Brought(Reply):
    moved: bool = Field(description="False if it was shared.")


@operation(people="read")
def bring_along(call: Call, request: BringRequest) -> Brought:
    """Dissolve a project that only the caller has. All of it goes to their private scope in this one."""
    from_a_machine(call)
    target, source = writable_project(call.app, request), enter(call, "admin", request.source, None)[0]
    team = team_of(source)
    with call.app.db.read() as connection:
        # Somebody who has left may still have memory of their own in it.
        alone = set(scopes_of_team(connection, team)) == {team, source}
        shared = connection.execute(select(shares).filter_by(team=team, shared=True).limit(1)).first()
    if source == target or not (is_team(team) and is_team(team_of(target))) or shared or not alone:
        return Brought(moved=False)
    with merging(call) as (connection, move):
        # The team has the repository already, or gets it with the next sync.
        read = select(documents.c.id).filter_by(project_id=team).where(documents.c.origin.in_(("repository", "survey")))
        for table, ids in ((documents, read), (commits, select(commits.c.id).filter_by(project_id=team))):
            drop(connection, team, table, connection.scalars(ids.filter_by(hidden=False)).all())
        for scope in (source, team):
            move(scope, target)
        connection.execute(grants.delete().filter_by(team=team))
        connection.execute(places.delete().filter_by(key=f"@{team}"))
        # Another machine of this person may be linked to it, and follows. Its audit stays with the private scope.
        put(connection, aliases, alias=project_of(team), project_id=team_of(target))
    return Brought(moved=True)
