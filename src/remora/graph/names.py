"""When two spellings are one name."""

import unicodedata
import zlib

from remora import limits
from remora.store.ids import derived_id

_LETTER_BITS = 63


def is_name(text: str) -> bool:
    return len(text) <= limits.ENTITY_NAME_CHARS and any(map(str.isalnum, text))


def spelled(name: str) -> str:
    """A bare number is an issue's, as in "PR 12"."""
    return f"#{name}" if name.isdecimal() else name


def folded(name: str) -> str:
    """Blind to case, width, spacing, the direction of slashes and the quotes around it."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
    return " ".join(plain.split()).strip("`\"' ").removeprefix("./").removesuffix("()").rstrip("/")


def letters_of(text: str) -> int:
    """A bit for each character of a folded text, and each pair. A name has all the bits of any part of it."""
    pieces = {text[start : start + length] for length in (1, 2) for start in range(len(text))}
    return sum({1 << zlib.crc32(piece.encode("utf-8", "replace")) % _LETTER_BITS for piece in pieces})


def entity_id(name: str) -> str:
    return derived_id("e", spelled(folded(name)))
