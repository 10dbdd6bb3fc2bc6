"""The reply to `read` has one shape for each kind of thing, and JSON does not say which."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

from remora.app import App
from remora.attachments.listing import AttachmentPage
from remora.errors import Unavailable
from remora.operation import Reply
from remora.recall.search_operations import ReadReply
from remora.remote.files import located
from remora.remote.relaying import reply_as


def as_shown(app: App, data: dict[str, Any]) -> ReadReply:
    fields = data["detail"].keys()
    for shape in sorted(_shapes(Reply), key=lambda shape: len(fields ^ shape.model_fields.keys())):
        with suppress(Unavailable):
            detail = reply_as(shape, data["detail"])
            break
    if isinstance(detail, AttachmentPage):
        detail.attachment = located(app, detail.attachment)
    return cast(ReadReply, reply_as(ReadReply, data | {"detail": detail}))


def _shapes(base: type[Reply]) -> Iterator[type[Reply]]:
    yield base
    for shape in base.__subclasses__():
        yield from _shapes(shape)
