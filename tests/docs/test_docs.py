"""The docs lead where they say, and show commands that exist."""

import re
import shlex
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from remora.errors import Usage
from remora.interfaces.cli.running import understand
from tests.docs import references
from tests.docs.references import PAGES, ROOT, current_commands, refreshed

DOCS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("tests/*/README.md")])
# At the start of a line, or after a prompt, an operator, a variable or a container's name.
_COMMAND = re.compile(r"(?:^\s*|\$ |&& |\$\(|\| |=\S+ |exec \w+ )remora (.*)", re.MULTILINE)
# A sentence may name a command without its arguments, or with a placeholder for a choice.
_SKETCHED = re.compile(r"are required|expected one argument|invalid choice: '[A-Z]+'")


def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors(page):
    found = tokens(page)
    titles = [found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    return [url for url in map(urlsplit, filter(None, targets)) if not url.scheme]


def broken_links(page):
    for url in links(page):
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors(target)):
            yield url.geturl()


def bad_commands(page, commands):
    for token in tokens(page):
        for line in _COMMAND.findall(token.content) if token.type in ("fence", "code_inline") else ():
            # Optional parts are taken as given, and of `a|b` the first.
            plain = re.sub(r"(?<=\w)\|[\w|-]+|[\[\]…]|\.\.\.", "", re.split(r' \| | && | [<>] |\)"', line)[0])
            words = shlex.split(plain, comments=True)
            try:
                if words and words[0] not in ("COMMAND", "--version"):
                    understand(commands, words)
            except Usage as error:
                if token.type == "fence" or not _SKETCHED.search(str(error)):
                    yield f"remora {line}: {str(error).splitlines()[0]}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_reference_matches_the_code(page):
    assert page.read_text(encoding="utf-8") == refreshed(page), references.__doc__


def test_every_relative_link_resolves():
    assert [f"{page.name}: {link}" for page in DOCS for link in broken_links(page)] == []


def test_every_command_that_is_shown_parses():
    commands = current_commands()
    assert [f"{page.name}: {line}" for page in DOCS for line in bad_commands(page, commands)] == []


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_the_readme_leads_to_every_page(readme):
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - {
        url.path for url in links(ROOT / readme)
    } == set()


def test_these_checks_notice_mistakes(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# A title\n[a](#a-title) [b](#other) [c](gone.md) `remora forget` `remora fact lst`\n"
        "```sh\n$ remora forget\ncd shop && remora search x --lmit 3\nremora search x  # fine\n```\n"
    )
    assert list(broken_links(page)) == ["#other", "gone.md"]
    bad = [line.partition(":")[0] for line in bad_commands(page, current_commands())]
    assert bad == ["remora fact lst", "remora forget", "remora search x --lmit 3"]
