"""Ids are short, since a model reads and repeats them. The letter in front says what an id names."""

import hashlib
import secrets

_DIGITS = 14


def new_id(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(_DIGITS // 2)}"


def derived_id(prefix: str, *parts: str) -> str:
    """The same in every home, so that reading something twice stores it once."""
    digest = hashlib.blake2b("\0".join(parts).encode("utf-8", "replace"), digest_size=_DIGITS // 2)
    return f"{prefix}-{digest.hexdigest()}"
