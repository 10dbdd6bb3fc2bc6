"""Changing a JSON text so that everything else in it stays as its author typed it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()
_SPACE = " \t\r\n"
_GAP = re.compile(r"[ \t\r\n]*")
_COLON = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")


class _Member(NamedTuple):
    gap: str
    label: str
    """The key and its colon. Empty in an array."""
    key: str | None
    text: str
    value: Any


def rewritten(text: str, new: Any) -> str:
    """A text that parses to `new`. `text` must be valid JSON."""
    body = text.strip(_SPACE)
    before, _, after = text.partition(body)
    indented = re.search(r"\n([ \t]+)", body)
    layout = _Layout(indented[1] if indented else "  ", "\r\n" if "\r\n" in text else "\n")
    return before + layout.rewrite(body, json.loads(body), new, "") + after


class _Layout(NamedTuple):
    step: str
    newline: str

    def rewrite(self, text: str, old: Any, new: Any, margin: str) -> str:
        if _same(old, new):
            return text
        if not (old and new and type(old) is type(new) and isinstance(new, dict | list)):
            return self._dump(new, margin)
        members = list(_members(text))
        gap = members[-1].gap
        inner = gap.rpartition("\n")[2] if "\n" in gap else margin
        parts = []
        for member, key, value in _paired(members, new):
            if member is None:
                label = "" if key is None else f"{self._dump(key, inner)}: "
                parts.append(gap + label + self._dump(value, inner))
            else:
                parts.append(member.gap + member.label + self.rewrite(member.text, member.value, value, inner))
        return text[0] + ",".join(parts) + text[len(text[:-1].rstrip(_SPACE)) :]

    def _dump(self, value: Any, margin: str) -> str:
        return json.dumps(value, ensure_ascii=False, indent=self.step).replace("\n", self.newline + margin)


def _same(one: Any, other: Any) -> bool:
    # To Python, 1 equals true.
    return json.dumps(one) == json.dumps(other)


def _members(text: str) -> Iterator[_Member]:
    position = 0
    while text[position] not in "]}":
        start = _past(_GAP, text, position + 1)
        key, value_start = None, start
        if text[0] == "{":
            key, end = _DECODER.raw_decode(text, start)
            value_start = _past(_COLON, text, end)
        value, end = _DECODER.raw_decode(text, value_start)
        yield _Member(text[position + 1 : start], text[start:value_start], key, text[value_start:end], value)
        position = _past(_GAP, text, end)


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    assert found is not None
    return found.end()


def _paired(members: list[_Member], new: Any) -> Iterator[tuple[_Member | None, str | None, Any]]:
    """Each new member, after the old one that it continues."""
    if isinstance(new, dict):
        by_key = {member.key: member for member in members}
        yield from ((by_key.get(key), key, value) for key, value in new.items())
    elif len(new) == len(members):
        yield from ((member, None, value) for member, value in zip(members, new, strict=True))
    else:
        yield from ((next((each for each in members if _same(each.value, value)), None), None, value) for value in new)
