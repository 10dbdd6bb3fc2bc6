"""Writes results into docs/performance.md, between `<!-- name -->` and `<!-- /name -->`."""

import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 3 else f"{value:.2f}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def machine() -> str:
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{psutil.cpu_count()} {platform.machine()} cores with no GPU ({system})"


def write_section(name: str, text: str, page: Path = PAGE) -> None:
    """Print the text, and put it in its place on the page. A section that the page lacks goes at its end."""
    print(f"\n{text}\n", flush=True)
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, found, rest = (page.read_text(encoding="utf-8") if page.exists() else "").partition(opening)
    if found and closing not in rest:
        raise ValueError(f"{page} has {opening} without {closing}")
    before, after = (before, rest.partition(closing)[2]) if found else (before + "\n", "\n")
    page.write_text(f"{before}{opening}\n{text}\n{closing}{after}", encoding="utf-8", newline="\n")
