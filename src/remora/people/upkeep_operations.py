"""What the server's owner does to people's scopes as wholes: handing over, merging and removing."""

from pydantic import Field
from sqlalchemy import Connection, select

from remora.errors import Conflict, Invalid
from remora.jobs.queue import enqueue
from remora.operation import Call, Name, Reply, Request, operation
from remora.people.grants import found_project, open_scope, set_grant
from remora.people.jobs import JOB
from remora.people.mirroring import follow_person, stop_sharing
from remora.people.operations import person_named
from remora.people.tables import mirrors, shares
from remora.projects.finding import named, scopes_of_team, scopes_under
from remora.projects.people_tables import grants, tokens
from remora.projects.scopes import TEAM, USER_WIDE, is_served, is_user_wide, person_of, scope_of
from remora.projects.tables import aliases, places, projects, switches
from remora.safekeeping.markers import rows_of
from remora.safekeeping.project_operations import BEFORE_TEAMS_MERGE, merging
from remora.safekeeping.purging import purge_project
from remora.safekeeping.scrubbing import scrub
from remora.store.audit import WHOLE_HOME, record
from remora.store.database import insert_missing, put


class RemoveRequest(Request):
    person: Name = Field(description="Who is to go.")
    purge: bool = Field(False, description="Also remove their own memory for good, with what they shared of it.")


@operation(command="person remove", arguments=("person",))
def remove_person(call: Call, request: RemoveRequest) -> Reply:
    """Revoke all of a person's tokens and grants. Their name stays taken, and what they stored for a team stays."""
    with call.app.db.write() as connection:
        person = person_named(connection, request.person)
        for table in (tokens, grants):
            connection.execute(table.delete().filter_by(person=person))
        if request.purge:
            for scope in scopes_under(connection, scope_of(USER_WIDE, person)):
                purge_project(connection, scope)
                connection.execute(places.delete().filter_by(project_id=scope))
            follow_person(connection, person)
            enqueue(connection, "compact")
        record(connection, WHOLE_HOME, call.actor, "purge person" if request.purge else "remove person", person)
    if request.purge:
        scrub(call.app)
    return Reply()


class GiveRequest(Request):
    project: Name = Field(description="One of the owner's projects, or `user` for what is user-wide.")
    person: Name = Field(description="Whose it becomes.")


class Given(Reply):
    project: str
    person: str

    def render(self) -> str:
        return f"{self.project} is now {self.person}'s. All of it is private until they share it."


@operation(command="project give", arguments=("project", "person"))
def give_project(call: Call, request: GiveRequest) -> Given:
    """Make memory that was kept without people a person's own, in a team's project with them as its admin."""
    if is_served(project := named(call.app, request.project)):
        raise Invalid("This is a team's project already. `remora grant` lets a person in.")
    with merging(call) as (connection, merge):
        person = person_named(connection, request.person)
        if is_user_wide(project):
            # These are the history of the server's own settings.
            settings = rows_of(connection, switches.delete().filter_by(project_id=project).returning(switches))
            merge(project, scope_of(project, person))
            insert_missing(connection, switches, settings)
            connection.execute(aliases.delete().filter_by(alias=project))
        else:
            own = _as_teams(call, connection, project, person)
            merge(project, own)
            connection.execute(aliases.update().filter_by(project_id=own).values(project_id=scope_of(own, TEAM)))
    return Given(project=project, person=person)


def _as_teams(call: Call, connection: Connection, project: str, person: str) -> str:
    """Its folders become the person's labels, so that this machine's hosts no longer write into it."""
    if connection.scalar(select(projects.c.id).filter_by(id=scope_of(project, TEAM))):
        if not connection.execute(select(grants).filter_by(person=person, team=scope_of(project, TEAM))).first():
            raise Conflict(f"A team has a project with this id. Give {person} access to it first.")
    else:
        name = connection.execute(select(projects.c.name).filter_by(id=project)).scalar_one()
        found_project(connection, project, name, person, call.actor)
    for row in rows_of(connection, places.delete().filter_by(project_id=project).returning(places)):
        label = {"key": f"@{person} {row['key']}", "identity": "", "remote": None}
        insert_missing(connection, places, [row | label])
    return scope_of(project, person)


def _join_teams(call: Call, connection: Connection, source: str, target: str) -> None:
    """Whoever had access to either has it to both, and goes on sharing what they shared."""
    for row in connection.execute(select(mirrors).filter_by(team=source)).all():
        scope = row.scope if is_user_wide(row.scope) else scope_of(target, str(person_of(row.scope)))
        # A standing choice would take in what was private in the other project, so it lapses on both sides.
        decided = rows_of(connection, select(shares).filter_by(scope=row.scope, team=source, standing=False))
        insert_missing(connection, shares, [each | {"scope": scope, "team": target} for each in decided])
        put(connection, mirrors, scope=scope, team=target, seen_revision=-1)
    stop_sharing(connection, source)
    connection.execute(shares.update().filter_by(team=target, standing=True).values(shared=False))
    connection.execute(mirrors.update().filter_by(team=target).values(seen_revision=-1))
    enqueue(connection, JOB)
    inside = set(connection.scalars(select(grants.c.person).filter_by(team=target)))
    for row in connection.execute(grants.delete().filter_by(team=source).returning(grants)).all():
        if row.person not in inside:
            set_grant(connection, target, row.person, row.level, call.actor)
    for scope in scopes_of_team(connection, source):
        if person := person_of(scope):
            open_scope(connection, scope_of(target, person))
    connection.execute(places.delete().filter_by(key=f"@{source}"))


BEFORE_TEAMS_MERGE.append(_join_teams)
