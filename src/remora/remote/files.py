"""Operations that name a file. It is read or written here, and only data travels."""

import socket
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from remora.app import App
from remora.attachments.exporting import folder_within
from remora.attachments.listing import Attachment
from remora.attachments.operations import MediaReply, media_reply
from remora.attachments.stored import stored_size
from remora.documents.files import name_in_project, read_file
from remora.documents.intake import check_reach
from remora.documents.keeping import Draft, Kept, Origin, clean_title
from remora.documents.store_operations import check_for_document
from remora.errors import Invalid
from remora.operation import Reply
from remora.pages.content_operations import read_page_file
from remora.recall.why_operations import traced
from remora.remote.relaying import Relay, screened
from remora.remote.repository import look_again
from remora.repository.import_operations import take_files
from remora.safekeeping.export_operations import Written, writing
from remora.screening.screen import clean_tags
from remora.store.ids import derived_id


def on_this_machine(app: App, path: str) -> str:
    """No longer a path, so that neither the server nor another machine ever opens it."""
    return f"{derived_id('on', socket.gethostname(), str(app.home.root))}:{path}"


def located(app: App, attachment: Attachment) -> Attachment:
    own = on_this_machine(app, "")
    if not attachment.path.startswith(own):
        place = attachment.path.partition(":")[2]
        return attachment.model_copy(update={"path": f"another machine: {place}", "exists": False})
    path = attachment.path.removeprefix(own)
    return attachment.model_copy(update={"path": path, "exists": stored_size(path) is not None})


def media(relay: Relay) -> Reply:
    export, folder = relay.request.export, None
    if export:
        folder = folder_within(relay.request.workspace, export) if relay.operation.tool else Path(export)
    theirs: MediaReply = relay.read(export=None)
    listed = [located(relay.app, each) for each in theirs.attachments]
    return media_reply(listed, theirs.total, folder) if listed else theirs


def store_file(relay: Relay) -> Reply:
    request, settings = relay.request, relay.app.settings
    check_for_document(request)
    if request.text:
        raise Invalid("A document needs either text or a path, and not both.")
    origin: Origin = "agent" if relay.call.by_agent else "user"
    file = Path(request.workspace, request.path).resolve()
    check_reach(file, request.workspace, origin)
    draft = read_file(file, name_in_project(file, request.workspace, settings), origin, settings)
    title = clean_title(request.title or "", settings)
    draft = replace(draft, title=title or draft.title, titled=bool(title), tags=clean_tags(request.tags, settings))
    reply: Reply = relay.reply(relay.write("keep_file", relay.asker() | {"file": document(draft)}))
    return reply


def document(draft: Draft) -> dict[str, Any]:
    return {name: value for name, value in asdict(draft).items() if name not in ("origin", "repository")}


def import_files(relay: Relay) -> Reply:
    """Nothing waits: if the server is away, the files are still there to import later."""

    def keep(draft: Draft) -> Kept:
        stored = relay.ask("keep_file", relay.asker() | {"file": document(draft)})
        return Kept(stored["id"], stored["job"]["outcome"])

    return take_files(relay.app, relay.request, relay.held_project(), keep)


def edit_page(relay: Relay) -> Reply:
    request = relay.request
    if request.file and not (request.text is None and request.add is None):
        raise Invalid("Give one of file, text and add.")
    text = read_page_file(Path(request.file)) if request.file else request.text
    reply: Reply = relay.read(file=None, text=text)
    return reply


def export_markdown(relay: Relay) -> Reply:
    chosen = {"project": relay.request.project} if relay.request.project else {}
    with writing(relay.call, relay.request) as file:
        blocks = relay.ask("export_text", chosen)["blocks"]
        file.writelines(f"{block}\n\n" for block in blocks)
    return Written(path=relay.request.path, records=len(blocks))


def why(relay: Relay) -> Reply:
    top, _, names, hashes = traced(relay.request)
    relay = replace(relay, request=relay.request.model_copy(update={"workspace": str(top)}))
    look_again(relay)
    asked = screened(relay.app, {"names": names}) | {"hashes": hashes, "limit": relay.request.limit}
    reply: Reply = relay.reply(relay.ask("why_named", relay.asker() | asked))
    return reply
