"""When two spellings are one name."""

import unicodedata

from remora import limits
from remora.store.ids import derived_id


def is_name(text: str) -> bool:
    return len(text) <= limits.ENTITY_NAME_CHARS and any(map(str.isalnum, text))


def spelled(name: str) -> str:
    """A bare number is an issue's, as in "PR 12"."""
    return f"#{name}" if name.isdecimal() else name


def folded(name: str) -> str:
    """Blind to case, width, spacing, the direction of slashes and the quotes around it."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
    return " ".join(plain.split()).strip("`\"' ").removeprefix("./").removesuffix("()").rstrip("/")


def entity_id(name: str) -> str:
    return derived_id("e", spelled(folded(name)))
