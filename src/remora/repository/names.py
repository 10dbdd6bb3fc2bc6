"""Words in a text that may name a file or a symbol, and lines of code that define one."""

import re
from typing import NamedTuple

from remora import limits

_URL = re.compile(r"://\S*")
_WORDS = re.compile(r"[\w.@+\-/\\\[\]]+")
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,11}(?![A-Za-z0-9])|(?:Make|Docker|Just|Gem|Jenkins)file")
_QUOTED = re.compile(r"`([^`\n]{1,300})`")
_IDENTIFIER = re.compile(r"(?<![A-Za-z0-9_/\\-])([A-Za-z_][A-Za-z0-9_]{2,79})(?![A-Za-z0-9_/\\-])(\(\))?")
_LOOKS_LIKE_CODE = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z][A-Z]")
_LONGEST_PATH = 300

_DEFINITION = re.compile(
    r"""^\s*(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract|async|unsafe
               |declare|data|sealed|open|override|suspend|partial|local|typedef)\s+){0,5}
        (?:(?:def|class|function\*?|func(?:\s*\([^)]*\))?|fn|fun|struct|enum|interface|trait|type|record|object|module
              |const|let|var|val|\#define)\s+(?:self\.)?(\w+)
          # A method or a C function: a name and its parameters before a block.
          |(?!(?:return|if|else|for|while|switch|catch|new|await|with)\b)(?:[\w<>\[\],.*&:?]+\s+){0,4}[*&]?(?:\w+::)?(\w+)
            \s*\([^;()]*\)[^;=(){]{0,80}\{\s*$)
      |^(\w+)\s*(?::[^=]{1,80})?=(?!=)""",
    re.X | re.A,
)


class Names(NamedTuple):
    paths: list[str]
    """Chinese has no spaces, so one may have other words stuck to its ends."""
    symbols: list[str]


def names_in(text: str) -> Names:
    text = _URL.sub(" ", text)
    quoted = _QUOTED.findall(text)
    words = (each.replace("\\", "/").rstrip(".") for each in (*quoted, *_WORDS.findall(text)))
    paths = [word for word in words if len(word) <= _LONGEST_PATH and ("/" in word or _EXTENSION.search(word))]
    in_quotes = {part for each in quoted for part in each.removesuffix("()").split(".")}
    symbols = [
        name for name, call in _IDENTIFIER.findall(text) if call or name in in_quotes or _LOOKS_LIKE_CODE.search(name)
    ]
    return Names(list(dict.fromkeys(paths))[: limits.ANCHORS * 5], list(dict.fromkeys(symbols))[: limits.ANCHORS])


def readings(word: str) -> list[str]:
    """The word less any Chinese or brackets at its ends, longest first."""
    starts = [0, *(at + 1 for at, char in enumerate(word[:-1]) if not char.isascii() or char == "[")]
    ends = [len(word), *(at for at, char in enumerate(word) if not char.isascii() or char == "]")]
    # Only the cuts nearest to the ASCII part are likely, and there must not be quadratically many.
    cuts = (word[start:end].removeprefix("./") for start in starts[:60] for end in ends[:60] if start < end)
    return sorted({cut for cut in cuts if "/" in cut or _EXTENSION.search(cut)}, key=lambda cut: (-len(cut), cut))


def defined_by(line: str) -> str | None:
    found = _DEFINITION.match(line) if len(line) <= _LONGEST_PATH else None
    return found[found.lastindex or 0] if found else None
