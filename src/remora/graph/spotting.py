"""Finds paths, identifiers and issue numbers in prose, without a model."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from remora import limits
from remora.graph.names import entity_id
from remora.screening.patterns import HAN, lazy
from remora.search.stopwords import ENGLISH_STOP_WORDS

# Each stands for one character, so that positions stay.
_NARROW = {
    ord(wide): ord(wide) - 0xFEE0 for wide in map(chr, range(0xFF01, 0xFF5F)) if wide.isalnum() or wide in "＃＿－"
}

_EXTENSION = r"""\.(?:py[iw]?|ipynb|[cm]?[jt]sx?|vue|svelte|astro|go|rs|java|kts?|swift|scala|cpp|hpp|cc|cs|csproj
    |rb|php|lua|dart|exs?|sh|ps1|bat|sql|proto|graphql|prisma|html?|s?css|less|mdx?|rst|txt|json[cl5]?|ya?ml|toml|ini
    |cfg|conf|xml|properties|gradle|lock|env|tf|csv|xlsx?|docx?|pptx?|pdf|png|jpe?g|svg|log|db|sqlite3?|zip|gz
    |(?<=\w\w\.)[ch])(?![\w-]|\.\w)"""
_FOLDERS = "src|lib|apps?|tests?|docs|scripts|packages|config|cmd|internal|pkg|components|migrations"
_START = r"(?:[A-Za-z]:[/\\]|~[/\\]|(?:\.\.?[/\\]){1,5}|/)"
_PIECE = r"[\w.@+-]{1,80}+"
_FILE = rf"(?:\.?\w[\w.@+-]{{0,80}}?|(?<=[/\\])[{HAN}][{HAN}\d_-]{{0,40}}){_EXTENSION}"
_NAME = lazy(
    rf"""(?<![\w./\\@&$%-])(?:
      (?:[a-z]{{2,10}}://|www\.)[!-~]++ | [\w.+-]{{1,64}}+@[\w-]++\.[a-z][\w.]++
    | (?i:issues?|PRs?|MRs?|pull[ ]request|fix(?:es|ed)|closes|resolves)[ ]?(?P<numbered>\#[1-9]\d{{0,5}})\b
    | (?:[Ii]ssue|PR|MR)[ ]?(?P<bare>[1-9]\d{{1,5}})\b(?![.:%-]\d)
    | (?P<issue>(?:[\w-]{{1,40}}+/[\w.-]{{1,60}}+)?\#[1-9]\d{{1,4}}|[A-Z]{{2,10}}-[1-9]\d{{0,5}})\b(?![.-]\w)
    | (?P<path>{_START}?(?:(?:{_PIECE}|(?<=[/\\])[{HAN}]{{1,12}}+)[/\\]){{0,12}}{_FILE}
        | (?:{_START}{_PIECE}|{_FOLDERS}|~|\.[a-z]{{2,12}})(?:[/\\][\w.@+-]{{0,80}}\w){{1,12}}+
        | (?:Dockerfile|Makefile|\.env(?:\.[a-z]{{1,12}})?|\.[a-z]{{2,12}}(?:ignore|rc))\b)
    | (?P<identifier>(?:_*+[A-Za-z][A-Za-z\d]*+(?:_++[A-Za-z\d]++)++_*+|[A-Z]*+[a-z]{{2,}}+\d*+[A-Z][A-Za-z\d]++))
    )
    | `(?P<quoted>[^`\n]{{1,{limits.ENTITY_NAME_CHARS}}}+)`""",
    0,
)
_QUOTED_NAME = lazy(rf"(?P<name>[@.~/]{{0,3}}[A-Za-z_][\w{HAN}]*+(?:(?:[-./\\]|::|/\.)[\w{HAN}]++)*+)(?:\(\)|/)?", 0)
_STANDARD = lazy(
    r"(?:UTF|SHA|ISO|RFC|GPT|AES|RSA|COVID|GLM|HTTP|TLS|IEEE|BSD|GPL|AGPL|LGPL|CRC|UTC|GMT|TOP|GB|ES|MD|PEP)-\d+", 0
)
_RANDOM = lazy(r"(?=[a-f]*\d)[\da-f]{7} | (?:\d[a-z]+){3} | \d{6} | [a-z]{41} | (?-i:(?:[A-Z]+[a-z]{1,2}){5})")
_KEYWORD = lazy(
    """true|false|null|none|nil|undefined|void|int|str|string|bool|boolean|number|float|list|dict|object|self|let|var
    |const|def|class|function|return|import|export|async|await|try|catch|except|else|del|type|error"""
)

_FENCED = lazy(r"(```++|~~~++).*?(?:\1|\Z) | ^[ ]*<([a-z][\w-]{0,40})(?:[ ][^<>]{0,300})?>.*?(?:</\2>|\Z)", re.S | re.M)
_MACHINE_LINE = lazy(
    r"""^(?: [\[ ]{0,2}(?:\d{4}[-/]\d\d[-/]\d\d[ T])?\d\d:\d\d:\d\d | [A-Z][a-z]{2}[ ]+\d+[ ]\d\d:\d\d:
    | [\[ ]{0,2}(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|Traceback|PASS(?:ED)?|FAIL(?:ED)?|npm[ ](?:ERR|WARN))\b
    | [ \t]*+(?:at[ ]\S+(?:[ ]\(|\(|:\d)|File[ ]"|[{}]|"[\w-]++":|//|\d+[→|\t]|[│├└]) | [\w./\\-]{1,200}+:\d+:
    | \$[ ] | @@ | diff[ ]--git | (?:\+\+\+|---)[ ][ab]/ | [+](?![ ]) | [-dl][-r][-w][-x][-r] | \d+\.\d+\.\d+\.\d+[ ]-
    | (?:[ ]{4}|\t)(?![ \t]*+(?:[-*]|\d+\.)[ ])
    | [ ]*+(?:import|from|export|def|class|function|const|let|var|func|fn)[ ][\w.{*]++[ ]?(?:[=(:{,]|import|from|\r?$)
    | [ ]*+[\w.]++[ ]?=[^\n]{0,200}?[\])'"\d]\r?$
    | [^\n]*[{};](?<![a-z]{3};)\r?$ | [^\n]*?(?<![!-~])[!-~]{300}
    )[^\n]*""",
    re.M,
)


class Spot(NamedTuple):
    entity: str
    start: int
    end: int


def spot(text: str, roots: Sequence[str] = ()) -> list[Spot]:
    """Where the first few names stand, outside code and logs. A path in one of `roots` counts from there."""
    prose = text[: limits.SPOTTED_CHARS].translate(_NARROW)
    prose = _MACHINE_LINE().sub(_blank, _FENCED().sub(_empty_line, prose))
    if roots:
        prose = _below(tuple(roots)).sub(_blank, prose)
    spots, seen = [], set[str]()
    for start, end in _spans(prose, 0, len(prose)):
        id_ = entity_id(prose[start:end])
        if id_ in seen or len(seen) < limits.SPOTTED_NAMES:
            seen.add(id_)
            spots.append(Spot(id_, start, end))
    return spots


def type_of(name: str) -> str:
    """What a name looks like: an issue, a path or an identifier."""
    found = _NAME().fullmatch(name.translate(_NARROW))
    if name.startswith("#") or (found and found["issue"]):
        return "issue"
    # A lone /word is more often a command or a route than a folder.
    if re.fullmatch(r"/[\w-]+", name):
        return "identifier"
    # Node.js and its like are no files.
    if "/" in name or "\\" in name or (found and found["path"] and not re.fullmatch(r"[A-Z][a-z]+\.js", name)):
        return "path"
    return "identifier"


def _spans(prose: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for found in _NAME().finditer(prose, start, end):
        group = found.lastgroup
        if group == "quoted":
            first, last = found.span(group)
            whole = _QUOTED_NAME().fullmatch(prose, last - len(found[group].lstrip()), last)
            if whole is None:
                yield from _spans(prose, first, last)
            elif _is_telling(whole["name"]):
                yield whole.span("name")
        elif group and (group not in ("path", "identifier", "issue") or _is_telling(found[group])):
            yield found.span(group)


def _is_telling(name: str) -> bool:
    lower = name.lower()
    common = _KEYWORD().fullmatch(name) or lower in ENGLISH_STOP_WORDS or _STANDARD().fullmatch(name)
    return 3 <= len(name) <= limits.ENTITY_NAME_CHARS and not common and not _RANDOM().search(name)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _empty_line(found: re.Match[str]) -> str:
    """What follows must not look indented."""
    return "\n".rjust(len(found[0]))


@lru_cache(maxsize=64)
def _below(roots: tuple[str, ...]) -> re.Pattern[str]:
    folders = (r"[/\\]".join(map(re.escape, re.split(r"[/\\]", root))) for root in sorted(roots, key=len))
    return re.compile(rf"(?<![\w./\\-])(?:{'|'.join(folders)})[/\\]", re.I | re.ASCII)
