"""A document as blocks of prose, each under its heading."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

from remora.llm import estimate_tokens
from remora.screening.blocks import one_line
from remora.screening.patterns import lazy

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

DOCS_READ, DOC_CHARS = 60, 30_000
_BLOCK_CHARS = 2_000
_FEWEST_TOKENS, _GIST_TOKENS = 6, 70

_DECORATION = re.compile(
    r"!\[[^\]\[]*\](?:\([^()]*\)|\[[^\]\[]*\])|</?(?:a|b|br|div|em|h\d|i|img|p|span|strong|su[bp])\b[^<>]*>"
    r"|(?::\w+:|\{\w+\})(?=`)|\|\w[\w ]{0,30}\|"
)
_LINK = re.compile(r"\[([^\]\[]*)\](?:\([^()]*\)|\[[^\]\[]*\])")
_SENTENCE_END = re.compile(r"(?<=[。！？])|(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!vs\.) +(?=[^a-z])")
POINTS_BACK = lazy(r"(?:this|that|it|these|those|they|such|there|here|also|however)\b|这|它|该|此|否则|因此|所以")
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)


@dataclass(frozen=True)
class Block:
    kind: Literal["paragraph", "item", "row", "code"]
    heading: str
    headings: str
    """All that it stands under, its own included."""
    opens: bool
    """It is the first under its heading."""
    raw: str
    text: str
    """On one line, without links and images. A table's row is its first cell, a colon and the rest."""


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline")


@lru_cache(maxsize=2 * DOCS_READ)
def blocks_of(text: str) -> tuple[Block, ...]:
    return tuple(_blocks(_FRONT_MATTER.sub("", text)))


def _blocks(text: str) -> Iterator[Block]:
    tokens, rows = _parser().parse(text), text.split("\n")
    path: dict[str, str] = {}
    opens, heading = True, ""
    for index, token in enumerate(tokens):
        raw = "\n".join(rows[slice(*token.map)]) if token.map else ""
        if token.type == "heading_open":
            opens, heading = True, plain(tokens[index + 1].content[:_BLOCK_CHARS]).strip("*: ")
            path = {tag: above for tag, above in path.items() if tag < token.tag} | {token.tag: heading}
            continue
        under = heading, " / ".join(path.values())
        if token.type in ("fence", "code_block"):
            yield Block("code", *under, False, raw, "")
        elif len(raw) > _BLOCK_CHARS:
            continue
        elif token.type == "tr_open" and tokens[index + 1].type == "td_open":
            first, *rest = (plain(cell) for cell in re.split(r"(?<!\\)\|", raw.strip().strip("|")))
            yield Block("row", *under, False, raw, f"{first}: {max(rest, key=len, default='')}")
        elif token.type == "paragraph_open" and _is_prose(content := tokens[index + 1].content):
            listed = tokens[index - 1].type == "list_item_open"
            yield Block("item" if listed else "paragraph", *under, opens and not listed, raw, plain(content))
            opens &= listed


def plain(text: str) -> str:
    return one_line(_LINK.sub(r"\1", _DECORATION.sub("", text)))


def _is_prose(text: str) -> bool:
    """Not a row of badges or links, nor a directive."""
    own = one_line(_LINK.sub("", _DECORATION.sub("", text)))
    return not own.startswith(("..", ":", "!!!", "{", "import ", "[!")) and estimate_tokens(own) >= _FEWEST_TOKENS // 2


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def is_whole(sentence: str) -> bool:
    """It can be read alone: long enough, short enough, and not leading into something else."""
    return _FEWEST_TOKENS <= estimate_tokens(sentence) <= 2 * _GIST_TOKENS and not sentence.endswith(
        (":", "：", "?", "？")
    )


def first_with(cue: Callable[[str], object], text: str) -> str:
    """The first sentence with the cue, after the one before if it points back to that."""
    parts = sentences(text)
    for place, sentence in enumerate(parts):
        if is_whole(sentence) and cue(sentence):
            leans = bool(POINTS_BACK().match(sentence))
            if place or not leans:
                return " ".join(parts[place - leans : place + 1])
    return ""


def gist(text: str, tokens: int = _GIST_TOKENS) -> str:
    """Its first sentences, as many as fit. Empty if not even one stands alone."""
    kept = ""
    for sentence in sentences(text):
        longer = f"{kept}{' ' * (kept[-1:] not in '。！？')}{sentence}"
        if sentence.endswith((":", "：")) or (estimate_tokens(longer) > tokens and is_whole(kept)):
            break
        kept = longer
    return kept if is_whole(kept) else ""
