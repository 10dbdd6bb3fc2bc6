from dataclasses import replace

from pydantic import Field

from remora.archive.sessions import session_row
from remora.archive.showings import note_given_to_agent, note_shown, shown
from remora.facts.perspective import viewer
from remora.operation import Call, InProject, Reply, Tool, operation
from remora.projects.access import is_on, readable_projects
from remora.projects.finding import visible_projects, writable_project
from remora.projects.scopes import seen_from
from remora.recall.briefing import briefing_of, build_brief, save_briefing
from remora.recall.notes import notes_for
from remora.recall.operations import Injection
from remora.recall.paged import Reader
from remora.repository.jobs import notice
from remora.screening.blocks import block
from remora.search.dates import zone_of
from remora.topics.topic import Topics

_TOPICS_NAMED = 50


def _reader(call: Call, request: InProject, projects: list[str]) -> Reader:
    return Reader(projects, zone_of(request.zone), viewer(call, request), request.session)


@operation(command="brief", hosts=True, people="read")
def brief(call: Call, request: InProject) -> Injection:
    """Show what stands in front of the model on every turn: notes, rules, a digest, open tasks and pages."""
    app, session, settings = call.app, request.session, call.app.settings
    project = writable_project(app, request) if session else visible_projects(app, request)[0]
    if not is_on(app, "recall", project, session):
        return Injection(text="")
    with app.db.read() as connection:
        conversation = session_row(connection, project, session)
        own = briefing_of(connection, project, session)
        # A fork has its parent's brief in its history.
        earlier = own or briefing_of(connection, project, conversation.parent if conversation else None)
        reader = _reader(call, request, seen_from(project))
        reader = replace(reader, conversation=conversation, summarising=settings.llm != "off")
        built = build_brief(connection, settings, reader, earlier)
        # Hosts put the brief back after compacting, while everything else that was shown is gone.
        since = (conversation.compacted_at if conversation else None) or 0
        new = set(built.ids) - shown(connection, project, session, since) if session and built.ids else set()
    if session and (new or built.briefing != own):
        with app.db.write() as connection:
            save_briefing(connection, project, session, built.briefing)
            note_shown(connection, project, session, new, "brief")
            if own is None and not call.person:
                notice(connection, request.workspace)
    notes = "" if call.person else notes_for(app, request.workspace, request.agent)
    return Injection(text="\n".join(filter(None, (notes, *built.blocks()))), ids=built.ids)


class ContextReply(Reply):
    digest: str = Field(description="The facts that matter most, in at most 400 characters.")
    tasks: str = Field(description="The open tasks, by topic.")
    topics: list[str]
    text: str = Field(description="All of it in labelled blocks, with the rules if the conversation has no brief.")

    def render(self) -> str:
        return self.text or "Nothing is remembered here yet."


@operation(tool=Tool("remora_context", "This project now: key facts, open tasks and topic names.", ()), people="read")
def context(call: Call, request: InProject) -> ContextReply:
    """The digest and the open tasks as they are now, where the brief has them as they were."""
    app, session = call.app, request.session
    projects = readable_projects(call, request)
    with app.db.read() as connection:
        built = build_brief(connection, app.settings, _reader(call, request, projects))
        names = Topics(connection, projects).names()
        if briefing_of(connection, projects[0], session):
            built = replace(built, rules="")
    note_given_to_agent(call, projects[0], session, built.ids)
    blocks = built.blocks()
    if names:
        blocks.append(
            block("topics", "Topics that the user has named. remora_read opens one.", ", ".join(names[:_TOPICS_NAMED]))
        )
    return ContextReply(digest=built.digest, tasks=built.tasks, topics=names, text="\n".join(blocks))
