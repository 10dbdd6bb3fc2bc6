"""`python -m tests.docs.references` writes the references for settings, commands and tools from the code."""

from argparse import SUPPRESS
from itertools import groupby
from pathlib import Path

from remora.configuration.describing import describe, written
from remora.interfaces.catalog import build_catalog
from remora.interfaces.cli.commands import Commands
from remora.interfaces.cli.overview import grouped
from remora.settings import Settings

ROOT = Path(__file__).parents[2]
MARK = "<!-- The rest is written by `python -m tests.docs.references`. -->\n"


def current_commands():
    """Those of this tree, whatever catalogue the developer's own home has."""
    commands = Commands()
    commands.operations = {each["command"]: each for each in build_catalog()["operations"] if each["command"]}
    return commands


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return ["", *("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)]


def one_of(choices):
    return f"One of `{'`, `'.join(map(str, choices))}`." if choices else ""


def sentences(*parts):
    return " ".join(filter(None, parts))


def settings():
    for group, views in groupby(describe(Settings.model_construct()), lambda view: view.group):
        yield from ["", f"## {group}", *table(["Setting", "Default", "Meaning"], map(_setting, views))]


def _setting(view):
    span = view.maximum and f"From {view.minimum:g} to {view.maximum:,g}."
    meaning = sentences(view.description, one_of(view.choices), span, "Needs a restart." * view.restart)
    return [f"`{view.name}`", "unset" if view.default is None else f"`{written(view.default)}`", meaning]


def commands():
    known = current_commands()
    for title, words in grouped(known).items():
        yield from ["", f"## {title}"]
        for name in (name for word in words for name in known.summaries if name.split()[0] == word):
            parser = known.parser(name)
            common = parser.common._group_actions
            scoped = "Acts on a folder's project." * any(action.dest == "workspace" for action in common)
            yield from ["", f"### `{' '.join([parser.prog, *parser.arguments()])}`", ""]
            yield sentences(" ".join(parser.description.split()), scoped)
            if rows := [_option(each) for each in parser._actions if each not in common and each.help != SUPPRESS]:
                yield from table(["Takes", "Meaning"], rows)


def _option(action):
    value = (action.metavar or action.dest.upper()) if action.nargs != 0 else ""
    shown = sentences(", ".join(action.option_strings), value)
    return [f"`{shown}`", sentences(action.help.replace("%%", "%"), one_of(action.choices))]


def tools():
    offered = [each for each in build_catalog()["operations"] if each["tool"]]
    for operation in sorted(offered, key=lambda each: each["tool"]["name"]):
        tool, fields = operation["tool"], operation["schema"]["properties"]
        yield from ["", f"## `{tool['name']}`", "", tool["description"], "", f"Over HTTP: `/v1/{operation['name']}`."]
        required = tool["parameters"].get("required", [])
        rows = [
            [
                f"`{name}`",
                fields[name]["type"] + ", required" * (name in required),
                sentences(fields[name].get("description"), one_of(fields[name].get("enum"))),
            ]
            for name in tool["parameters"]["properties"]
        ]
        yield from table(["Parameter", "Type", "Meaning"], rows) if rows else ()


PAGES = {ROOT / "docs" / f"{lines.__name__}.md": lines for lines in (settings, commands, tools)}


def refreshed(page):
    introduction, mark, _ = page.read_text(encoding="utf-8").partition(MARK)
    return introduction + mark + "\n".join([*PAGES[page](), ""])


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page), encoding="utf-8", newline="\n")
