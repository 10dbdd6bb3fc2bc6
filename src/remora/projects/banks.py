"""Which project another memory system's bank or workspace is. The importers and the protocols both ask here."""

from urllib.parse import quote, unquote

from sqlalchemy import Connection, func, select

from remora import clock, limits
from remora.app import App
from remora.errors import Invalid
from remora.projects.finding import BANKS
from remora.projects.scopes import USER_WIDE
from remora.projects.tables import aliases, projects
from remora.store.audit import record
from remora.store.database import insert_missing
from remora.store.ids import new_id

PER_REPOSITORY = "coding-agent::"
"""Hindsight's coding-agent engine names a bank so, followed by the repository's folder."""
_OWNERS = ~projects.c.id.contains("@")


def bank_workspace(bank: str) -> str:
    """Stands in for a folder in any request, and leads to the bank's project."""
    return BANKS + quote(bank, safe=":")


def bank_name(workspace: str) -> str:
    bank = unquote(workspace.removeprefix(BANKS))
    if not bank.strip() or not bank.isprintable() or len(bank) > limits.NAME_CHARS:
        raise Invalid(f"A bank's or workspace's name has 1 to {limits.NAME_CHARS} printable characters.")
    return bank


def project_at(app: App, workspace: str, *, create: bool) -> str | None:
    bank = bank_name(workspace)
    if create:
        return open_bank(app, bank, "service")
    with app.db.read() as connection:
        return bank_project(connection, bank)


def aliased_project(connection: Connection, bank: str) -> str | None:
    project: str | None = connection.scalar(select(aliases.c.project_id).filter_by(alias=_name(bank).casefold()))
    return project


def bank_project(connection: Connection, bank: str) -> str | None:
    """The project with this alias, or else the only one of this name. Never the user-wide scope."""
    if project := aliased_project(connection, bank):
        return project
    for name in dict.fromkeys((_name(bank), bank.removeprefix(PER_REPOSITORY))):
        found = connection.scalars(
            select(projects.c.id).where(func.lower(projects.c.name) == func.lower(name), _OWNERS)
        ).all()
        if len(found) == 1:
            return str(found[0])
    return None


def open_bank(app: App, bank: str, actor: str) -> str:
    """The bank's project, begun if there is none. The name becomes its alias, so a later namesake changes nothing."""
    with app.db.read() as connection:
        if project := aliased_project(connection, bank):
            return project
    with app.db.write() as connection:
        if (project := bank_project(connection, bank)) is None:
            project = new_id("p")
            connection.execute(projects.insert().values(id=project, name=_name(bank), created_at=clock.now()))
        alias_bank(connection, bank, project, actor)
        return project


def alias_bank(connection: Connection, bank: str, project: str, actor: str) -> bool:
    """Whether the name now leads to this project. One that leads elsewhere is left alone."""
    namesakes = select(projects.c.id).where(func.lower(projects.c.name) == func.lower(_name(bank)), _OWNERS)
    row = {"alias": _name(bank).casefold(), "project_id": project}
    found = connection.scalars(namesakes).all()
    if (not found or project in found) and insert_missing(connection, aliases, [row]):
        record(connection, project, actor, "alias project")
    return aliased_project(connection, bank) == project


def _name(bank: str) -> str:
    return f"bank {bank}" if bank.casefold() == USER_WIDE else bank
