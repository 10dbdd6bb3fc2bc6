"""Tying a folder to one of the server's projects, which only the user does."""

from typing import Any

from remora.errors import Unavailable
from remora.projects.finding import project_for
from remora.projects.merging import move_rows
from remora.remote.account import Account, described
from remora.remote.relaying import all_known_here, granted
from remora.remote.repository import notice
from remora.store.ids import new_id


def relink(account: Account, workspace: str, to: str | None, remove: bool) -> tuple[dict[str, Any], list[str]]:
    """The project that it uses now, and what the user should know."""
    app, links = account.app, account.links
    project, notes = project_for(app, workspace), []
    # What waits was meant for the project as it is.
    account.send_waiting()
    account.open(project)
    name, remote = described(app, project)
    if remove and links.is_linked(project):
        links.link(project, account.ask("open_project", {"id": new_id("p"), "name": name})["id"])
        notes.append("What was remembered in the other project stays there.")
    elif to and (target := granted(account, to, but=links.there(project)))["id"] != links.there(project):
        if account.outbox.waiting:
            raise Unavailable("Writes for this folder are still being sent. Try again in a moment.")
        stand_in = None if links.is_linked(project) else links.own(project)
        account.ask("open_project", {"id": target["id"], "name": target["name"], "remote": remote})
        links.link(project, target["id"])
        if target["id"] in all_known_here(account, target["id"]):
            # It was held here without a folder, and may have been switched off.
            with app.db.write() as connection:
                move_rows(connection, target["id"], project)
        if stand_in and account.ask("bring_along", {"source": stand_in}, project)["moved"]:
            notes.append("What was remembered here since the login came along, as your private memory.")
        elif stand_in:
            notes.append(f"What was remembered here so far stays in {stand_in}, since you have shared that.")
        notice(app, workspace)
    if offer := links.offer_for(project):
        notes.append(offer.text())
    return granted(account, links.there(project)), notes
