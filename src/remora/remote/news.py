"""The hosts ask on every turn, so this loads nothing for a home that is not logged in."""

from remora.app import App


def news_for(app: App, workspace: str | None, session: str) -> str | None:
    """What a host should tell the user about the server now. Each thing is given out once."""
    if (login := app.login) is None:
        return None
    from remora.remote.standing import news

    return news(app, login, workspace, session)
