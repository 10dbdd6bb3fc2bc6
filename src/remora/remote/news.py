"""What hosts and the panel ask whether or not this home is logged in. If it is not, this loads nothing."""

from remora.app import App
from remora.projects.finding import existing_project


def news_for(app: App, workspace: str | None, session: str) -> str | None:
    """What a host should tell the user about the server now. Each thing is given out once."""
    if (login := app.login) is None:
        return None
    from remora.remote.standing import news

    return news(app, login, workspace, session)


def project_shown(app: App, workspace: str) -> str | None:
    """The id under which the folder's project is listed."""
    project = existing_project(app, workspace)
    if project is None or (login := app.login) is None:
        return project
    from remora.remote.account import account_of

    return account_of(app, login).links.there(project)
