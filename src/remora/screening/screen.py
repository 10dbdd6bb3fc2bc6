"""The checks on the write path."""

import re
from collections.abc import Iterable

from remora.errors import Refused
from remora.screening.blocks import one_line, strip_blocks
from remora.screening.injection import find_injection
from remora.screening.private import strip_private
from remora.screening.secrets import redact
from remora.screening.trivia import is_trivial
from remora.settings import Settings

# No database stores these reliably.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def clean(text: str, settings: Settings) -> str:
    """The text as it may be stored."""
    text = strip_blocks(strip_private(_UNSTORABLE.sub("\ufffd", text)))
    return redact(text) if settings.screen_secrets else text


def screen_statement(text: str, settings: Settings) -> str:
    """Clean a text that will stand as a fact, rule or task, or refuse it."""
    text = clean(text, settings).strip()
    if not text:
        raise Refused("Nothing to store: the text is empty, or all of it is private.", code="empty")
    if settings.screen_trivia and is_trivial(text):
        raise Refused("Refused by the trivia check: this states nothing to remember.", code="trivia")
    if settings.screen_injection and (phrase := find_injection(text)):
        raise Refused(f"Refused by the injection check: {phrase!r} tries to override instructions.", code="injection")
    return text


def screen_remark(text: str, settings: Settings) -> str:
    """As for a statement, except that "test" or "done" is a fair name or note."""
    return one_line(screen_statement(text, settings.model_copy(update={"screen_trivia": False})))


def label(text: str, settings: Settings) -> str:
    """A subject or tag, in the one spelling under which it is stored and looked up."""
    return one_line(clean(text, settings)).casefold()


def clean_tags(tags: Iterable[str], settings: Settings) -> list[str]:
    return sorted({label(tag, settings) for tag in tags} - {""})
