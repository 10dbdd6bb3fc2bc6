"""`config.toml` with its secrets replaced by placeholders, and back again.

It works line by line and shows only what it recognises, so it is as safe on a file that does not parse.
"""

import re
from dataclasses import dataclass
from typing import get_args

from pydantic import SecretStr

from remora.errors import Invalid
from remora.screening.secrets import redact
from remora.settings import Settings, name_of

SECRET = {name for name, field in Settings.model_fields.items() if SecretStr in get_args(field.annotation)}
SECRET.add("database_url")

_ASSIGNMENT = re.compile(r"""(\s*["']?([\w.-]{1,40})["']?\s*=\s*)(\S.*)""")
_COMMENT = re.compile(r"(\s*#+\s*)(.*)")
_SECTION = re.compile(r"\s*\[+[\w.-]{1,40}\]+\s*")
_ITEMS = re.compile(r"""\s*(("[^"]*"|'[^']*')\s*,?\s*)*\]?\s*""")
_HARMLESS = re.compile(r"(true|false|\d{1,5})\s*")
_HINT = re.compile(
    r"(key|token|secret|passw\w{0,6}|密钥|密码|口令)(?![a-z])\W{0,4}(is |[:=：是为])|://.{1,200}@|[?&]\w{1,40}=",
    re.I,
)
_URL_PASSWORD = re.compile(r"://[^:/\s]{0,200}:(\S{4,200})@")
_RUN = re.compile(r"[A-Za-z0-9+]{12,}")
_PLACEHOLDER = re.compile(r"<hidden \d+>")


def looks_secret(text: str) -> bool:
    mixed = any(not (run.isalpha() and run[1:].islower()) for run in _RUN.findall(text))
    return mixed or bool(_HINT.search(text)) or redact(text) != text


@dataclass(frozen=True)
class _Hidden:
    head: str
    shown: str
    text: str


class Masked:
    def __init__(self, original: str) -> None:
        self._hidden: dict[str, _Hidden] = {}
        lines = original.split("\n")
        self._keys = {
            value
            for line in lines
            if _name_in(line) in SECRET
            for value in re.findall(r"""=\s*["']+([^"']{6,})""", line)
        }
        self._keys |= set(_URL_PASSWORD.findall(original))
        shown, in_list, quote = [], False, ""
        for line in lines:
            shown.append(self._hide("", line) if quote else self._mask(line, in_list))
            opens_list = _name_in(line) in ("notes", "protocols") and "[" in line
            in_list = (in_list or opens_list) and "]" not in line
            for delimiter in [quote] if quote else [] if _COMMENT.match(line) else ['"""', "'''"]:
                if line.count(delimiter) % 2:
                    quote = "" if quote else delimiter
        self.text = "\n".join(shown)

    def restore(self, edited: str) -> str:
        return "\n".join(map(self._restore, edited.split("\n")))

    def _mask(self, line: str, in_list: bool) -> str:
        plain = not looks_secret(line) and not any(key in line for key in self._keys)
        if comment := _COMMENT.fullmatch(line):
            return line if plain else self._hide(comment[1], comment[2])
        if (assignment := _ASSIGNMENT.fullmatch(line)) and not looks_secret(assignment[2]):
            name = name_of(assignment[2])
            public = name in Settings.model_fields or _HARMLESS.fullmatch(assignment[3])
            return line if plain and public and name not in SECRET else self._hide(assignment[1], assignment[3], '"')
        known = not line.strip() or _SECTION.fullmatch(line) or (in_list and _ITEMS.fullmatch(line))
        return line if plain and known else self._hide("", line)

    def _hide(self, head: str, text: str, quote: str = "") -> str:
        placeholder = f"<hidden {len(self._hidden) + 1}>"
        hidden = self._hidden[placeholder] = _Hidden(head, f"{quote}{placeholder}{quote}", text)
        return head + hidden.shown

    def _restore(self, line: str) -> str:
        if not (found := _PLACEHOLDER.search(line)):
            return line
        if hidden := self._hidden.get(found[0]):
            head, shown, tail = line.partition(hidden.shown)
            # Under another name, the value would be shown.
            stays = head.split() == hidden.head.split() or _name_in(line) in SECRET or _COMMENT.match(line)
            if shown and stays and not _PLACEHOLDER.search(tail):
                return head + hidden.text + tail
        raise Invalid(f"Leave {found[0]} where it was, or replace it with a new value.")


def _name_in(line: str) -> str | None:
    assignment = _ASSIGNMENT.fullmatch(line)
    return name_of(assignment[2]) if assignment else None
