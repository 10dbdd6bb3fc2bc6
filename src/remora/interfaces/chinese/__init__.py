"""Errors and findings in Chinese. They are written in English, and recognised by their wording where they are shown.

So the API, the logs and agents keep one language, and a team server's errors are translated like this machine's.
"""

import locale
import os
import re
import sys
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path

_LONGEST = 2000
_DEEPEST = 8
# A wording with fewer letters, such as "{} in {}.", fits too much to be believed unless a blank is known too.
_TELLING_LETTERS = 8
_COUNT = re.compile(r"([\d,]+) (.+?)s?")
_SENTENCE_END = re.compile(r"(?<=[.?]) ")
_JOINTS = {"; ": "；", ": ": "：", ", ": "，"}
_MARGIN = re.compile(r"(\s*(?:→ )?)((?:WARNING|PROBLEM): )?(.*)")


def for_this_terminal(text: str) -> str:
    """In Chinese if that is the locale's language."""
    named = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), None)
    if named is None and sys.platform == "win32":
        named = locale.getlocale()[0]
    return in_chinese(text) if (named or "").lower().startswith(("zh", "chinese")) else text


def in_chinese(text: str) -> str:
    """Whatever is not recognised, such as a provider's own words, stays as it is."""

    @cache
    def translated(part: str, depth: int) -> str:
        if not part or len(part) > _LONGEST or depth > _DEEPEST or (part[0] in "'\"" and part[0] == part[-1]):
            return part

        def inner(piece: str) -> str:
            return translated(piece, depth + 1)

        ways = (_whole, _by_sentences, _by_clauses, _less_full_stop)
        return next(filter(None, (way(part, inner) for way in ways)), part)

    def line(margin: str, mark: str, rest: str) -> str:
        return margin + translated(mark.strip(), 0) + translated(rest, 0)

    return "\n".join(line(*_MARGIN.findall(each)[0]) for each in text.split("\n"))


@cache
def catalogue() -> dict[str, str]:
    files = (Path(__file__).with_name(name) for name in ("pieces.toml", "messages.toml"))
    return {english: chinese for file in files for english, chinese in tomllib.loads(file.read_text("utf-8")).items()}


@cache
def _wordings() -> list[tuple[list[str], str]]:
    """The fixed parts of each that has blanks, the most exact first."""
    parted = [(english.split("{}"), chinese) for english, chinese in catalogue().items() if "{}" in english]
    return sorted(parted, key=lambda each: -len("".join(each[0])))


def _whole(text: str, inner: Callable[[str], str]) -> str | None:
    known = catalogue()
    if text in known:
        return known[text]
    if (count := _COUNT.fullmatch(text)) and (chinese := known.get(f"{{#}} {count[2]}")):
        return chinese.format(count[1])
    for fixed, chinese in _wordings():
        if (blanks := _blanks(text, fixed)) is None:
            continue
        # What stands between backticks is to be typed.
        filled = [each if "".join(fixed[: at + 1]).count("`") % 2 else inner(each) for at, each in enumerate(blanks)]
        if filled != blanks or sum(map(str.isalpha, "".join(fixed))) >= _TELLING_LETTERS:
            return chinese.format(*filled)
    return None


def _blanks(text: str, fixed: list[str]) -> list[str] | None:
    head, *middle, tail = fixed
    if not (text.startswith(head) and text[len(head) :].endswith(tail)):
        return None
    rest, blanks = text[len(head) : len(text) - len(tail)], []
    for part in middle:
        if (at := rest.find(part)) < 0:
            return None
        blanks.append(rest[:at])
        rest = rest[at + len(part) :]
    return [each.strip() for each in (*blanks, rest)]


def _by_sentences(text: str, inner: Callable[[str], str]) -> str | None:
    """One message may follow another, and each may have several sentences."""
    ends = [end.start() for end in _SENTENCE_END.finditer(text)][:_DEEPEST]
    for end in reversed(ends):
        if first := _whole(text[:end], inner):
            return first + inner(text[end + 1 :])
    return f"{text[: ends[0]]} {inner(text[ends[0] + 1 :])}" if ends else None


def _by_clauses(text: str, inner: Callable[[str], str]) -> str | None:
    if (joint := next((each for each in _JOINTS if each in text), None)) is None:
        return None
    parts = text.split(joint, 1 if joint == ": " else -1)
    # One word before a colon is the name of a field or a setting.
    said = [each if joint == ": " and not at and " " not in each else inner(each) for at, each in enumerate(parts)]
    return _JOINTS[joint].join(said) if said != parts else None


def _less_full_stop(text: str, inner: Callable[[str], str]) -> str | None:
    return f"{said}。" if text.endswith(".") and (said := inner(text[:-1])) != text[:-1] else None
