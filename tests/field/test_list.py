import re
from pathlib import Path


def test_every_listed_failure_names_tests_that_exist():
    here = Path(__file__).parent
    source = "".join(file.read_text(encoding="utf-8") for file in here.parent.rglob("test_*.py"))
    existing = set(re.findall(r"def test_(\w+)", source))
    rows = re.findall(r"^\| (?!Failure)(.+?) \|(.*)\|$", (here / "README.md").read_text(encoding="utf-8"), re.M)
    named = {failure: set(re.findall(r"`(\w+)`", tests)) for failure, tests in rows}
    assert named
    assert {failure: tests - existing for failure, tests in named.items() if not tests or tests - existing} == {}
