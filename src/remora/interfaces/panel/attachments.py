"""Serving an attachment from an origin that it must never run in."""

import re

from starlette.responses import FileResponse, Response

from remora.attachments.operations import MediaReply
from remora.attachments.stored import NotTheFile, open_stored
from remora.errors import NotFound
from remora.interfaces.panel.visit import Visit

# Only these are shown in place, and by their content alone. HTML, SVG and all else are downloads.
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def attachment_response(visit: Visit, id_: str) -> Response:
    listed = visit.run("media", {"session": id_, "all_projects": "all" in visit.query})
    assert isinstance(listed, MediaReply)
    if not (attachment := next((each for each in listed.attachments if each.id == id_), None)):
        raise NotFound("There is no such attachment.")
    try:
        with open_stored(attachment.path, attachment.sha256) as stream:
            path, head = stream.name, stream.read(12)
    except (NotTheFile, OSError) as error:
        raise NotFound(f"{attachment.name} cannot be read: {error}.") from None
    picture = next((kind for kind, start in _PICTURES.items() if re.match(start, head)), None)
    return FileResponse(
        path,
        media_type=picture or "application/octet-stream",
        filename=attachment.name,
        content_disposition_type="inline" if picture else "attachment",
        headers={"content-security-policy": "default-src 'none'; sandbox"},
    )
