"""Finding the usable part of what a model wrote."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from remora.llm.exchange import BadReply
from remora.llm.prompt import Shape

_THINKING = re.compile(r"\A(?![\s`\ufeff]*(?:json)?\s*\{).*?</think(?:ing)?>|\A\s*<think(?:ing)?>.*", re.S)
_OBJECT = re.compile(r'\{\s*["}]')
_MOST_STARTS = 20


def read_reply(text: str, shape: type[Shape]) -> Shape:
    """Thinking, fences and prose around the object are passed over. Of a list, the sound entries are kept."""
    problem = "it holds no JSON object"
    for data in _objects(_THINKING.sub("", text, count=1)):
        if data.keys() & shape.model_fields.keys():
            try:
                return _validate(data, shape)
            except ValidationError as error:
                first = error.errors()[0]
                # Only names that Remora gave: the rest could quote the conversation.
                field = next((name for name in first["loc"] if name in shape.model_fields), "the object")
                problem = f"{field} is not as asked ({first['type']})"
        else:
            problem = "it has none of the fields asked for"
    raise BadReply(f"The model's reply is unusable: {problem}.")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Each outermost object, the last of them perhaps cut off."""
    done = 0
    for start in islice((found.start() for found in _OBJECT.finditer(text) if found.start() >= done), _MOST_STARTS):
        try:
            data, done = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            with suppress(ValueError):
                yield from _cut_off(text[start:].encode(errors="replace").rstrip(b", \r\n`"))
                return
        else:
            yield data


def _cut_off(text: bytes) -> Iterator[dict[str, Any]]:
    """Less the entry in which it broke off, which may lack what would change its meaning."""
    data = from_json(text, allow_partial="trailing-strings")
    last = next(reversed(data.values()), None)
    if isinstance(last, list) and text.endswith((b"}", b"]")):
        for closing in (b"}", b"]}"):
            with suppress(ValueError):
                yield from_json(text + closing)
                return
    if isinstance(last, list) and len(last) > 1:
        last.pop()
        yield data


def _validate(data: dict[str, Any], shape: type[Shape]) -> Shape:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        unsound = {each["loc"][:2] for each in error.errors()}
        lists = {
            name: [entry for index, entry in enumerate(value) if (name, index) not in unsound]
            for name, value in data.items()
            if isinstance(value, list) and value
        }
        # With nothing left, it would pass for "nothing to report".
        if not any(lists.values()):
            raise
        return shape.model_validate(data | lists)
