"""Where each operation runs while this home is logged in.

One that a person may call on a server is sent there. Any other is about this machine and runs here, unless it would
work on the memory from before the login, which is out of use: then it is refused.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from remora.errors import Forbidden, Invalid, Refused
from remora.login import Login
from remora.operation import Call, Operation, Reply
from remora.people.grants import PROJECT_ID
from remora.projects.access import require_on
from remora.projects.scopes import USER_WIDE
from remora.projects.switches import Feature
from remora.remote import files, forgetting, prompts, repository
from remora.remote.account import account_of
from remora.remote.details import as_shown
from remora.remote.relaying import Relay, all_known_here, known_here
from remora.remote.taking_out import export_json
from remora.safekeeping.project_operations import ProjectsReply, listed_projects

# Writes that still mean the same later. Any other fails while the server is away.
_CAN_WAIT = {
    *("store", "forget", "unforget", "edit_fact", "add_topic", "file_in_topic", "unfile_from_topic"),
    *("add_rule", "accept_rule", "reject_rule", "extend_rule", "retire_rule", "rule_feedback", "rule"),
    *("add_task", "update_task", "complete_task", "task"),
}
_ONLY_LOOKS = ("list", "due")
# These run on both sides, and here they report on this machine and its link to the server.
_HERE_TOO = ("status", "doctor", "glance")
# What these read goes through `capture`.
_CAPTURING = ("import_dsh", "import_claude_code", "import_codex")
_FROM_PEERS = ("import_destination", "import_records")
_ADVICE = {
    **dict.fromkeys(_FROM_PEERS, "Run `remora logout`, import, log in again, and run `remora upload`."),
    "relink_project": "`remora link` ties this folder to one of the server's projects.",
}


def forward(login: Login, operation: Operation, call: Call, request: Any) -> Reply | None:
    """None if the operation is to run here."""
    name, module = operation.name, operation.handler.__module__
    if name in (*_HERE_TOO, *_CAPTURING) or module.startswith("remora.remote."):
        return None
    if operation.people is None and name not in _OWN_WAYS:
        if _is_about_memory(operation):
            advice = _ADVICE.get(name, "It is for the server's owner there, or for this home after `remora logout`.")
            command = "import" if name in _FROM_PEERS else operation.command or name
            message = f"`{command}` does not work while logged in to {login.url}. {advice}"
            raise Refused(message, code="logged_in")
        return None
    relay = Relay(account_of(call.app, login), operation, call, request)
    if call.by_agent and name not in ("recall", "brief", "first_answer", "ingest", "switch"):
        _obey_switches(relay)
    return _OWN_WAYS.get(name, _as_it_is)(relay)


def _is_about_memory(operation: Operation) -> bool:
    fields, command = operation.request.model_fields, operation.command or ""
    about_people = operation.handler.__module__.startswith("remora.people.")
    return about_people or command.startswith("import ") or "project" in fields


def _writes(relay: Relay) -> bool:
    return relay.operation.name in _CAN_WAIT and getattr(relay.request, "action", None) not in _ONLY_LOOKS


def _obey_switches(relay: Relay) -> None:
    """The switches are this machine's, so the server cannot."""
    request, operation = relay.request, relay.operation
    if operation.people == "any":
        raise Forbidden(f"Only a person can call {operation.name}.")
    adds = _writes(relay) or (operation.people != "read" and operation.tool is None)
    feature: Feature = "capture" if adds and operation.name != "forget" else "recall"
    require_on(relay.call, feature, relay.project, getattr(request, "session", None))
    if getattr(request, "all_projects", False) and not relay.app.settings.agents_see_all_projects:
        raise Forbidden("An agent sees only its own project. The user can allow more with `agents_see_all_projects`.")


def _as_it_is(relay: Relay) -> Reply:
    reply: Reply = relay.reply(relay.write(relay.operation.name, relay.body())) if _writes(relay) else relay.read()
    return reply


def _store(relay: Relay) -> Reply:
    return files.store_file(relay) if relay.request.path else _as_it_is(relay)


def _here(relay: Relay) -> Reply:
    request = relay.request
    if request.project and request.project != USER_WIDE:
        request = request.model_copy(update={"project": relay.held_project()})
    return relay.operation.handler(relay.call, request)


def _switch(relay: Relay) -> Reply:
    """By a project's name, it covers every folder here that is linked to it."""
    request = relay.request
    if request.project not in (None, USER_WIDE):
        for project in all_known_here(relay.account, relay.account.links.there(relay.held_project())):
            if project != relay.held_project():
                relay.operation.handler(relay.call, request.model_copy(update={"project": project}))
    return _here(relay)


def _show_config(relay: Relay) -> Reply:
    project = relay.request.project and known_here(relay.account, relay.request.project)
    return relay.operation.handler(relay.call, relay.request.model_copy(update={"project": project}))


def _read(relay: Relay) -> Reply:
    return as_shown(relay.app, relay.ask("read", relay.body()))


def _list_audit(relay: Relay) -> Reply:
    if not relay.request.project:
        raise Invalid("On a server, the audit is kept by project. Name one with --project.")
    return _as_it_is(relay)


def _list_projects(relay: Relay) -> Reply:
    """The folders and the switches are this machine's."""
    theirs: ProjectsReply = relay.read()
    own = {each.id: each for each in listed_projects(relay.app).projects}
    for view in theirs.projects:
        # The ids of projects that were dissolved into it.
        view.aliases = [each for each in view.aliases if not PROJECT_ID.match(each)]
        with suppress(KeyError):
            here = own[known_here(relay.account, view.id) or ""]
            view.folders, view.capture, view.recall = here.folders, here.capture, here.recall
            offer = relay.account.links.offer_for(here.id)
            view.same_remote = list(offer.names) if offer else []
    return theirs


_OWN_WAYS: dict[str, Callable[[Relay], Reply]] = {
    "recall": prompts.recall,
    "brief": prompts.brief,
    "first_answer": prompts.first_answer,
    "ingest": _here,
    "switch": _switch,
    "show_config": _show_config,
    "store": _store,
    "read": _read,
    "list_projects": _list_projects,
    "forget": forgetting.forget,
    "unforget": forgetting.unforget,
    "purge_project": forgetting.purge_project,
    "media": files.media,
    "agent_media": files.media,
    "import_files": files.import_files,
    "edit_page": files.edit_page,
    "export_json": export_json,
    "list_audit": _list_audit,
    "export_markdown": files.export_markdown,
    "why": files.why,
    "import_git": repository.import_git,
    "review": repository.review,
}
