"""From what a user typed to what is searched for."""

from remora.screening.screen import clean
from remora.settings import Settings

# In a long paste, the user's own words are at the start or the end.
_EDGE_CHARS = 10_000


def searchable(prompt: str, settings: Settings) -> str:
    """Cleaned like anything stored, since a query can go to a remote embedding endpoint."""
    text = clean(prompt, settings).strip()
    return text if len(text) <= 2 * _EDGE_CHARS else f"{text[:_EDGE_CHARS]}\n{text[-_EDGE_CHARS:]}"
