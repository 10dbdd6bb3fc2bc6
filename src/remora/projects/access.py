"""What a call may read and write."""

from sqlalchemy import Connection, select

from remora.app import App
from remora.errors import Forbidden, Refused
from remora.operation import Call, InProject
from remora.projects.finding import scopes_under, visible_projects
from remora.projects.outside import OutsideFlips
from remora.projects.people_tables import grants
from remora.projects.scopes import USER_WIDE, person_of, scope_of, team_of
from remora.projects.switches import Feature, Switches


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
        others = scopes_in_use(connection, own[-1] if call.person else USER_WIDE)
        others = [each for each in others if not call.by_agent or Switches(connection, settings, each).on("recall")]
    return list(dict.fromkeys([*own, *(scope for each in others for scope in (each, team_of(each)))]))


def scopes_in_use(connection: Connection, user_scope: str) -> list[str]:
    """The owner's projects, or a person's private scopes in the projects that they have access to."""
    if (person := person_of(user_scope)) is None:
        return scopes_under(connection, user_scope)
    teams = connection.scalars(select(grants.c.team).filter_by(person=person).order_by(grants.c.team))
    return [scope_of(team, person) for team in teams]


def is_on(app: App, feature: Feature, project: str | None, session: str | None) -> bool:
    app.part(OutsideFlips).take_in()
    with app.db.read() as connection:
        return Switches(connection, app.settings, project, session).on(feature)


def require_on(call: Call, feature: Feature, project: str | None, session: str | None) -> None:
    """An agent's tools obey the switches; a person's own commands do not."""
    if call.by_agent and not is_on(call.app, feature, project, session):
        raise Refused(f"The user has switched memory {feature} off here.", code="switched_off")
