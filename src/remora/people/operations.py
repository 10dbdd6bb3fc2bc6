"""What the server's owner does about people and their tokens."""

import re
import unicodedata
from datetime import datetime

from pydantic import Field
from sqlalchemy import Connection, select

from remora import clock
from remora.errors import Conflict, Invalid, NotFound
from remora.operation import GATES, Call, Model, Name, Reply, Request, operation
from remora.people.gate import enter
from remora.people.grants import granted, open_scope
from remora.people.tokens import issue
from remora.projects.people_tables import people, tokens
from remora.projects.scopes import TEAM, USER_WIDE, project_of, scope_of
from remora.store.audit import WHOLE_HOME, record

GATES.append(enter)


def spelt(name: str) -> str:
    """Case and width do not tell people apart."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def person_named(connection: Connection, name: str) -> str:
    found: str | None = connection.scalar(select(people.c.name).filter_by(name=spelt(name)))
    if found is None:
        raise NotFound(f"There is no person {name!r}. The server's owner adds one with `remora person add`.")
    return found


class AddPersonRequest(Request):
    name: Name = Field(description="Letters, digits, dots and hyphens. It cannot be changed.")


class NewToken(Reply):
    person: str
    id: str
    token: str

    def render(self) -> str:
        return f"{self.token}\nThis is {self.person}'s token {self.id}. It is not kept, and cannot be shown again."


@operation(command="person add", arguments=("name",))
def add_person(call: Call, request: AddPersonRequest) -> NewToken:
    """Let a person use this server, and print their first token."""
    name = spelt(request.name)
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise Invalid("A name has up to 64 letters, digits, dots and hyphens, and no spaces.")
    with call.app.db.write() as connection:
        if name == TEAM or connection.scalar(select(people.c.name).filter_by(name=name)):
            raise Conflict(f"The name {name!r} is taken. `remora token issue` gives a person another token.")
        open_scope(connection, scope_of(USER_WIDE, name))
        connection.execute(people.insert().values(name=name, created_at=clock.now()))
        record(connection, WHOLE_HOME, call.actor, "add person", name)
        return _issued(call, connection, name, None)


class IssueRequest(Request):
    person: Name = Field(description="Whose token it is.")
    label: Name | None = Field(None, description="What it is for, such as a machine's name.")


@operation(command="token issue", arguments=("person", "label"))
def issue_token(call: Call, request: IssueRequest) -> NewToken:
    """Print another token for a person."""
    with call.app.db.write() as connection:
        return _issued(call, connection, person_named(connection, request.person), request.label)


def _issued(call: Call, connection: Connection, person: str, label: str | None) -> NewToken:
    id_, token = issue(connection, person, label)
    record(connection, WHOLE_HOME, call.actor, "issue token", id_)
    return NewToken(person=person, id=id_, token=token)


class RevokeRequest(Request):
    id: Name = Field(description="The token's id, from `remora person list`.")


@operation(command="token revoke", arguments=("id",))
def revoke_token(call: Call, request: RevokeRequest) -> Reply:
    """Make a token fail from now on."""
    with call.app.db.write() as connection:
        if not connection.execute(tokens.delete().filter_by(id=request.id)).rowcount:
            raise NotFound("No token has this id. `remora person list` shows them.")
        record(connection, WHOLE_HOME, call.actor, "revoke token", request.id)
    return Reply()


class TokenView(Model):
    id: str
    label: str | None
    created_at: datetime


class GrantView(Model):
    project: str
    name: str
    level: str


class PersonView(Model):
    name: str
    tokens: list[TokenView]
    grants: list[GrantView]


class PeopleReply(Reply):
    people: list[PersonView]

    def render(self) -> str:
        lines = []
        for person in self.people:
            lines.append(person.name)
            lines += [f"    {each.id} {each.created_at.date()} {each.label or ''}".rstrip() for each in person.tokens]
            lines += [f"    {each.level} on {each.name} ({each.project})" for each in person.grants]
        return "\n".join(lines) or "Nobody yet. `remora person add NAME` adds a person."


@operation(command="person list")
def list_people(call: Call, request: Request) -> PeopleReply:
    """List the people, with the ids of their tokens and their grants."""
    with call.app.db.read() as connection:
        names = connection.scalars(select(people.c.name).order_by(people.c.name))
        views = {name: PersonView(name=name, tokens=[], grants=[]) for name in names}
        for row in connection.execute(select(tokens).order_by(tokens.c.created_at)):
            token = TokenView(id=row.id, label=row.label, created_at=clock.to_datetime(row.created_at))
            views[row.person].tokens.append(token)
        for name, view in views.items():
            rows = granted(connection, name)
            view.grants = [GrantView(project=project_of(row.team), name=row.name, level=row.level) for row in rows]
    return PeopleReply(people=list(views.values()))


class Identity(Reply):
    person: str | None = Field(description="Null for the home's owner.")


@operation(hosts=True, people="any")
def whoami(call: Call, request: Request) -> Identity:
    """Say whose token this is."""
    return Identity(person=call.person)
