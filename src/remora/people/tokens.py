"""A person's tokens. Every request looks its own up, so a revoked one fails at once on every node."""

import hashlib
import secrets
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from remora import clock
from remora.app import App
from remora.projects.people_tables import tokens
from remora.store.ids import new_id

PREFIX = "remora_"

_HOLDER = select(tokens.c.id, tokens.c.person).where(tokens.c.digest == bindparam("digest"))


class Holder(NamedTuple):
    token_id: str
    person: str


def issue(connection: Connection, person: str, label: str | None = None) -> tuple[str, str]:
    """Its id, and the token, which is not kept."""
    id_, token = new_id("token"), PREFIX + secrets.token_urlsafe(32)
    row = {"digest": _digest(token), "id": id_, "person": person, "label": label, "created_at": clock.now()}
    connection.execute(tokens.insert(), row)
    return id_, token


def holder_of(app: App, token: str) -> Holder | None:
    with app.db.read() as connection:
        row = connection.execute(_HOLDER, {"digest": _digest(token)}).first()
    return Holder(*row) if row else None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
