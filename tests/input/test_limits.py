"""docs/limits.md says what limits.py does. `python -m tests.input.test_limits` writes it."""

import re
from pathlib import Path

from remora import limits

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "limits.md"
_OPENING = """# Limits

What Remora refuses or cuts, made from `src/remora/limits.py`. The range of each option is in `GET /openapi.json`, and
that of each setting is checked when it is saved. [Performance](performance.md) shows how the cost grows with the input.

Text files must be UTF-8, with or without a BOM and with any line ends. One in another encoding, such as GBK from an old
Notepad or UTF-16 from PowerShell's `>`, is not read, and a message says so. Save it as UTF-8.
"""
_ENTRY = re.compile(r'^# (.+)|^(\w+) = .*\n"""(.+?)\. (.+)"""', re.M)


def amount(name):
    value = getattr(limits, name)
    if isinstance(value, range):
        return f"{value[0]} to {value[-1]}"
    if "BYTES" in name:
        return f"{value / 2**20:g} MiB"
    units = {"CHARS": " characters", "SECONDS": " s", "MS": " ms"}
    return f"{value:,}{units.get(name.rpartition('_')[2], '')}"


def entries():
    return _ENTRY.findall(Path(limits.__file__).read_text(encoding="utf-8"))


def page():
    lines = [
        f"\n## {heading}\n\n| What | Limit | Past it |\n|---|---|---|"
        if heading
        else f"| {what} | {amount(name)} | {past.rstrip('.')} |"
        for heading, name, what, past in entries()
    ]
    return _OPENING + "\n".join(lines) + "\n"


def test_the_page_of_limits_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run `python -m tests.input.test_limits`."


def test_every_limit_is_described_and_is_in_force():
    names = {name for name in vars(limits) if name[0].isupper()}
    assert {name for _, name, _, _ in entries() if name} == names
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "src").rglob("*.py"))
    assert set(re.findall(r"\blimits\.([A-Z_]+)", source)) == names


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
