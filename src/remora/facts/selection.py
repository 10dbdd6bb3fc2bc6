"""Choosing facts by whose view they are, whom they are about and where they came from."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func

from remora.facts.tables import facts


def facts_where(
    observers: Sequence[str], about: str | None, session: str | None, kinds: Sequence[str]
) -> list[ColumnElement[bool]]:
    """An empty `about` chooses those that are about no peer."""
    where: list[ColumnElement[bool]] = [facts.c.observer.in_(observers)] if observers else []
    where += [] if about is None else [func.coalesce(facts.c.about, "") == about]
    where += [facts.c.session == session] if session else []
    return where + ([facts.c.kind.in_(kinds)] if kinds else [])
