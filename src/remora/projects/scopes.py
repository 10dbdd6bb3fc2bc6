"""The partitions of memory. A scope's id is the `project_id` of its rows, and says whose it is.

    p-1a2b        a project of the home's owner        user          the owner's user-wide scope
    p-1a2b@team   what a team keeps in a project       user@name     a person's user-wide scope
    p-1a2b@name   what a person keeps in it privately

What is derived stays in the scope of its evidence, so it is as private as that.
"""

from typing import Any

from sqlalchemy import bindparam

USER_WIDE = "user"
"""The scope that every project of the owner's sees."""

TEAM = "team"

SEEN: list[Any] = [bindparam("project"), bindparam("team"), bindparam("user_wide")]
"""`seen_from`, for a statement that is built once. `binding` gives its values."""


def scope_of(project: str, holder: str) -> str:
    """`project` is a project's id or any of its scopes, and `holder` a person or TEAM."""
    return f"{project_of(project)}@{holder}"


def project_of(scope: str) -> str:
    return scope.partition("@")[0]


def is_served(scope: str) -> bool:
    """Whether it is kept for people on other machines. No path in it is a path of this one."""
    return "@" in scope


def is_team(scope: str) -> bool:
    return scope.partition("@")[2] == TEAM


def person_of(scope: str) -> str | None:
    """None for the owner's scopes and a team's."""
    holder = scope.partition("@")[2]
    return None if holder in ("", TEAM) else holder


def is_user_wide(scope: str) -> bool:
    return project_of(scope) == USER_WIDE


def user_wide(scope: str) -> str:
    """That of whoever writes in this scope."""
    return scope_of(USER_WIDE, person) if (person := person_of(scope)) else USER_WIDE


def team_of(scope: str) -> str:
    """Where what is stored on purpose goes. Only a person's private scope has another than itself."""
    return scope_of(scope, TEAM) if person_of(scope) and not is_user_wide(scope) else scope


def seen_from(scope: str) -> list[str]:
    """What work in this scope may draw on, itself first. A team's draws on nothing else."""
    return [scope] if is_team(scope) else list(dict.fromkeys((scope, team_of(scope), user_wide(scope))))


def binding(scope: str) -> dict[str, str]:
    return {"project": scope, "team": team_of(scope), "user_wide": scope if is_team(scope) else user_wide(scope)}


def sees(scope: str, other: str) -> bool:
    """Whether a thing in `scope` may rest on one in `other`. What is user-wide rests on any of its holder's."""
    if is_user_wide(scope):
        return not is_team(other) and person_of(other) == person_of(scope)
    return other in seen_from(scope)
