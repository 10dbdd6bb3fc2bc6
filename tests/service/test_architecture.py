import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src" / "remora"


def rows_under(heading):
    """The names in the first cell of each row of that table."""
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = page.partition(f"| {heading} |")[2].partition("\n\n")[0].splitlines()[2:]
    return [set(re.findall(r"`([^`]+)`", row.split("|")[1])) for row in rows]


def test_the_package_table_is_the_folders_in_the_order_of_their_layers():
    folders = {file.parent.name for file in SOURCE.glob("*/__init__.py")}
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]
    [layers] = [each["layers"] for each in tools["importlinter"]["contracts"] if each["type"] == "layers"]
    packages = [folders.intersection(re.findall(r"\w+", layer)) for layer in layers]
    assert set().union(*rows_under("Package")) == folders
    assert rows_under("Package") == list(filter(None, packages))


def test_the_module_table_is_the_modules_beside_them():
    assert set().union(*rows_under("Module")) == {file.stem for file in SOURCE.glob("[!_]*.py")}


def test_every_path_that_the_source_makes_in_a_home_is_listed(home):
    named = {path.name for path in vars(home).values() if path.parent == home.root}
    for file in SOURCE.rglob("*.py"):
        named.update(re.findall(r'home\.root / "([^"]+)"', file.read_text(encoding="utf-8")))
    assert named <= {name.rstrip("/") for row in rows_under("Path") for name in row}
