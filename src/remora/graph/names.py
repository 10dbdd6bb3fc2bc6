"""When two spellings are one name."""

import re
import unicodedata

from remora.store.ids import derived_id

NAME_CHARS = 160

_ID = re.compile(r"e-[0-9a-f]{14}")


def folded(name: str) -> str:
    """Blind to case, width, spacing, the direction of slashes and the quotes around it."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
    return " ".join(plain.split()).strip("`\"' ").removeprefix("./").removesuffix("()")


def entity_id(name: str) -> str:
    return derived_id("e", folded(name))


def is_entity_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None
