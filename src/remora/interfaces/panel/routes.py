"""What is served behind a door: views, `do/<operation>`, attachments and static files. Every URL is relative."""

import asyncio
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response

from remora.app import App
from remora.errors import Forbidden, NotFound, RemoraError
from remora.interfaces.http.guard import error_response
from remora.interfaces.http.running import read_body, read_fields
from remora.interfaces.panel.attachments import attachment_response
from remora.interfaces.panel.visit import Visit

_STATIC = Path(__file__).with_name("static")
# Not left to `mimetypes`, which on Windows believes the registry.
_TYPES = {"panel.css": "text/css", "panel.js": "text/javascript", "icon.svg": "image/svg+xml"}

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


async def answer(app: App, request: Request) -> Response:
    visit = Visit(app, request.query_params, request.headers.get("accept-language", ""))
    kind, _, name = request.path_params["path"].partition("/")
    try:
        if request.method == "POST":
            response = await _post(visit, request, kind, name)
        elif kind == "static" and name in _TYPES:
            response = FileResponse(_STATIC / name, media_type=_TYPES[name])
        elif kind == "file":
            response = await asyncio.to_thread(attachment_response, visit, name)
        else:
            folder, name = ("parts", name) if kind == "part" else ("views", request.path_params["path"])
            status, html = await asyncio.to_thread(visit.show, folder, name)
            response = HTMLResponse(html.encode("utf-8", "replace"), status)
    except RemoraError as error:
        response = error_response(RemoraError(visit.tell(error), code=error.code, status=error.status))
    for header, value in _HEADERS.items():
        response.headers.setdefault(header, value)
    return response


async def _post(visit: Visit, request: Request, kind: str, name: str) -> Response:
    # Another site can make a browser send a form, but not a header of ours.
    if request.headers.get("x-remora-panel") != "1":
        raise Forbidden("Only the panel's own page can change anything.")
    if kind == "upload":
        with TemporaryDirectory(prefix="remora-") as folder:
            path = Path(folder, "upload")
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            return await asyncio.to_thread(_do, visit, name, {"path": str(path)})
    fields = read_fields(await read_body(request))
    if kind not in ("do", "download"):
        raise NotFound("There is no such page.")
    return await asyncio.to_thread(_do if kind == "do" else _download, visit, name, fields)


def _do(visit: Visit, operation: str, fields: dict[str, Any]) -> Response:
    reply = visit.run(operation, fields)
    result = visit.query.get("result")
    html = visit.render("results", result, reply=reply) if result else None
    return JSONResponse({"data": reply.model_dump(mode="json"), "html": html})


def _download(visit: Visit, operation: str, fields: dict[str, Any]) -> Response:
    """For an operation that writes a file."""
    folder = mkdtemp(prefix="remora-")
    path = Path(folder, "download")
    try:
        visit.run(operation, fields | {"path": str(path)})
    except BaseException:
        rmtree(folder)
        raise
    return FileResponse(
        path, media_type="application/octet-stream", filename=path.name, background=BackgroundTask(rmtree, folder)
    )
