"""Jinja, with everything escaped, and the filters that lay text out."""

import math
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, pass_context
from jinja2.runtime import Context
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from rich.cells import cell_len, set_cell_size

from remora.attachments.listing import readable_size

FOLDER = Path(__file__).parent

# No HTML, links or images: remembered text must neither run nor load anything.
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(
    ["heading", "list", "fence", "blockquote", "table", "emphasis", "backticks", "strikethrough", "newline", "escape"]
)
_CITATION = re.compile(r"\[((?:[a-z]-[0-9a-f]{14} ?)+)\]")
_CODE = re.compile(r"(?<!`)`([^`\n]{1,200})`(?!`)")
_MOST_MARKED = 12


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: "" if value is None else value,
    )
    jinja.filters |= {
        "markdown": _markdown,
        "marked": marked,
        "day": _day,
        "last_day": _last_day,
        "moment": _moment,
        "ago": _ago,
        "number": "{:,}".format,
        "size": readable_size,
        "clipped": _clipped,
        "indexed": lambda items, key: {getattr(each, key): each for each in items},
        "said": pass_context(lambda context, english: context["_"](english)),
        "told": pass_context(lambda context, message: marked(context["visit"].tell(message or ""))),
        "zipped": lambda names: [(name, name) for name in names],
    }
    jinja.globals["ring"] = ring
    return jinja


@cache
def translator(language: str) -> Callable[..., str]:
    """English is the key. A word without a translation, such as a new status, shows as it is."""
    texts = tomllib.loads((FOLDER / "zh.toml").read_text(encoding="utf-8")) if language == "zh" else {}

    def say(english: str, /, **values: Any) -> str:
        text: str = texts.get(english, english)
        # "1 fact{s}" and "2 fact{s}" agree with `n`.
        return text.format(**values, s="" if str(values.get("n")) == "1" else "s") if values else text

    return say


@pass_context
def _markdown(context: Context, text: str) -> Markup:
    return Markup(_MARKDOWN.render(text, {"link": context["link"], "numbers": {}}))


def _text_with_citations(_: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    """Ids in brackets become numbered links to the evidence."""

    def links(cited: re.Match[str]) -> str:
        anchor, numbers = Markup('<a class="cite" href="{}" title="{}">{}</a>'), env["numbers"]
        return "".join(
            anchor.format(env["link"]("thing", id=id_), id_, numbers.setdefault(id_, len(numbers) + 1))
            for id_ in cited[1].split()
        )

    return _CITATION.sub(links, str(escape(tokens[at].content)))


_MARKDOWN.add_render_rule("text", _text_with_citations)


def marked(text: str, query: str | None = None) -> Markup:
    """The text, escaped, with its `code` set apart and the query's words highlighted."""
    words = sorted((word for word in (query or "").split()[:_MOST_MARKED] if len(word) > 1), key=len, reverse=True)
    starts = (rf"(?<![A-Za-z]){re.escape(word)}" if word.isascii() else re.escape(word) for word in words)
    asked = re.compile(f"({'|'.join(starts) or '(?!)'})", re.I)
    return _wrapped("code", _CODE.split(text), lambda piece: _wrapped("mark", asked.split(piece), escape))


def _wrapped(tag: str, pieces: list[str], render: Callable[[str], Markup]) -> Markup:
    """Every second piece goes inside the tag."""
    inside = Markup(f"<{tag}>{{}}</{tag}>")
    return Markup().join(inside.format(render(each)) if at % 2 else render(each) for at, each in enumerate(pieces))


def ring(count: int, width: float, height: float) -> Iterator[tuple[int, int]]:
    """Points round an ellipse about the origin, evenly spaced in height so that labels do not collide."""
    for side, many in ((1, (count + 1) // 2), (-1, count // 2)):
        for place in range(many):
            y = (2 * place + 1) / many - 1
            yield round(side * width * math.sqrt(1 - (0.85 * y) ** 2)), round(y * height)


@pass_context
def _day(context: Context, moment: datetime | None) -> str:
    return str(context["visit"].local(moment).date()) if moment else ""


@pass_context
def _last_day(context: Context, end: datetime | None) -> str:
    """An end is the first moment outside, so midnight reads as the day before."""
    return _day(context, end and end - timedelta(milliseconds=1))


def _clipped(text: str, columns: int) -> str:
    """A path keeps its end, and any other name its beginning."""
    if cell_len(text) <= columns:
        return text
    if "/" in text:
        return "…" + set_cell_size(text[::-1], columns - 1).rstrip()[::-1]
    return set_cell_size(text, columns - 1).rstrip() + "…"


@pass_context
def _moment(context: Context, moment: datetime | None) -> str:
    return f"{context['visit'].local(moment):%Y-%m-%d %H:%M}" if moment else ""


@pass_context
def _ago(context: Context, moment: datetime | None) -> str:
    _: Callable[..., str] = context["_"]
    if moment is None:
        return _("never")
    minutes = int((context["visit"].now - moment).total_seconds() / 60)
    if not 0 <= minutes < 7 * 24 * 60:
        return _day(context, moment)
    if minutes >= 24 * 60:
        return _("{n} day{s} ago", n=minutes // (24 * 60))
    if minutes >= 60:
        return _("{n} hour{s} ago", n=minutes // 60)
    return _("{n} min ago", n=minutes) if minutes else _("just now")
