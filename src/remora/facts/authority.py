"""An agent speaks with the user's authority only by quoting what the user typed in this conversation."""

import re
from collections.abc import Callable

from sqlalchemy import Connection

from remora.archive.messages import Message, read_messages
from remora.archive.tables import messages
from remora.facts.pasted import own_words
from remora.screening.blocks import one_line

_RECENT_MESSAGES = 200
_SENTENCE_END = re.compile(r"[。！？\n]|[.!?](?=\s|$)")
_QUOTE_MARKS = "\"'“”‘’「」 "

HOW_TO_QUOTE = "Pass the user's own words from this conversation that say so as `quote`, or ask the user."


def user_said(
    connection: Connection, project: str, session: str | None, quote: str | None, supports: Callable[[str], bool]
) -> Message | None:
    """The newest message in which the user typed `quote`, if the sentences around it pass `supports`.

    Whole sentences are judged, so that a quote cannot leave out a "not" or a question mark.
    """
    words = one_line(quote or "").strip(_QUOTE_MARKS).rstrip(".。").split()
    if not words or session is None:
        return None
    pattern = re.compile(r"\s+".join(map(re.escape, words)), re.I)
    said = (messages.c.session == session, messages.c.role == "user")
    for message in read_messages(connection, project, *said, newest_first=True, limit=_RECENT_MESSAGES):
        text = own_words(message.text)
        if found := pattern.search(text):
            start = max((end.end() for end in _SENTENCE_END.finditer(text, 0, found.start() + 1)), default=0)
            end = _SENTENCE_END.search(text, found.end() - 1)
            if supports(text[start : end.end() if end else None].strip()):
                return message
    return None
