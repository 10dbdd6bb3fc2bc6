"""The lists in a JSON file, or what is left of them if it is damaged."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from remora import limits

_RECORD = re.compile(r'\{\s*"')


def lists_in(data: bytes, names: Sequence[str]) -> tuple[dict[str, list[Any]], str | None]:
    """Those of the top-level lists that are there, and what is wrong with the file, if anything."""
    try:
        whole = json.loads(data)
    except UnicodeDecodeError:
        problem = "it is not UTF-8 throughout"
    except json.JSONDecodeError as error:
        problem = f"it is damaged at line {error.lineno}" if data.strip() else "it is empty"
    except (ValueError, RecursionError):
        return {}, "it is nested too deep, or holds an absurd number"
    else:
        found = {name: whole[name] for name in names if isinstance(whole, dict) and isinstance(whole.get(name), list)}
        return found, None if found else f"it has no list named {' or '.join(names)}"
    text = data.decode(json.detect_encoding(data), "replace")
    start = re.search(rf'"({"|".join(names)})"\s*:\s*\[', text)
    # If the beginning is lost too, only the file's name can tell what it holds.
    name = start[1] if start else names[0] if len(names) == 1 else None
    return {name: _whole_records(text, start.end() if start else 1)} if name else {}, problem


def _whole_records(text: str, position: int) -> list[Any]:
    """Every object with an id that can be read, before the damage and after it."""
    decoder, found, breaks = json.JSONDecoder(), [], 0
    while breaks < limits.DAMAGED_RECORDS and (start := _RECORD.search(text, position)):
        position, breaks = start.end(), breaks + 1
        with suppress(ValueError, RecursionError):
            record, position = decoder.raw_decode(text, start.start())
            breaks -= 1
            if "id" in record and "\ufffd" not in text[start.start() : position]:
                found.append(record)
    return found
