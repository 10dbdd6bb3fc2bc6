"""From what a user typed to what is searched for."""

from remora import limits
from remora.screening.screen import clean
from remora.settings import Settings


def searchable(prompt: str, settings: Settings) -> str:
    """Cleaned like anything stored, since a query can go to a remote embedding endpoint."""
    text = clean(prompt, settings).strip()
    # In a long paste, the user's own words are at the start or the end.
    return (
        text
        if len(text) <= 2 * limits.PROMPT_EDGE_CHARS
        else f"{text[: limits.PROMPT_EDGE_CHARS]}\n{text[-limits.PROMPT_EDGE_CHARS :]}"
    )
