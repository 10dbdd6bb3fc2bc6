"""Which projects a call may read."""

from remora.errors import Forbidden
from remora.operation import Call, InProject
from remora.projects.finding import all_projects, visible_projects
from remora.projects.switches import Switches, require_on


def readable_projects(call: Call, request: InProject, everywhere: bool = False) -> list[str]:
    """The request's own project first."""
    own = visible_projects(call.app, request)
    require_on(call, "recall", own[0], request.session)
    if not everywhere:
        return own
    settings = call.app.settings
    if call.by_agent and not settings.agents_see_all_projects:
        raise Forbidden("An agent sees only its own project. The user can allow more with `agents_see_all_projects`.")
    with call.app.db.read() as connection:
        others = [project for project in all_projects(connection) if project not in own]
        return own + [each for each in others if not call.by_agent or Switches(connection, settings, each).on("recall")]
