"""Values from another program's JSON, where a key may be missing or hold anything."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from remora import clock, limits
from remora.migrating.records import LATEST
from remora.store.ids import derived_id

Object = Mapping[str, Any]


def text(value: object) -> str:
    if isinstance(value, str):
        # JavaScript cuts text between the halves of an emoji.
        return value.encode("utf-8", "replace").decode().strip()
    return str(value) if type(value) is int else ""


def name(value: object) -> str | None:
    """An id. A digest stands for what there is no room for."""
    whole = text(value).replace("\0", "")
    return f"{whole[:200]}{derived_id('', whole)}" if len(whole) > limits.NAME_CHARS else whole or None


def texts(value: object) -> list[str]:
    return [each for each in map(text, value if isinstance(value, list) else [value]) if each]


def mapping(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Object]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def number(value: object) -> float | None:
    try:
        found = float(value) if isinstance(value, int | float | str) and not isinstance(value, bool) else math.nan
    except (ValueError, OverflowError):
        return None
    return found if math.isfinite(found) else None


def count(value: object) -> int:
    return max(int(number(value) or 0), 0)


def flag(value: object) -> bool:
    return value in (True, "true")


def millis(value: object) -> int | None:
    """From milliseconds or ISO 8601, which is in UTC unless it says otherwise."""
    if (time := number(value)) is None:
        try:
            moment = datetime.fromisoformat(text(value))
        except ValueError:
            return None
        time = clock.to_millis(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    return int(time) if 0 < time <= LATEST else None


def digest(words: str) -> str:
    """A key for what has none. A report names keys, and must not repeat a text that was refused."""
    return derived_id("text", words)
