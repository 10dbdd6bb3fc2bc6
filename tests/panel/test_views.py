"""The views, rendered in this process."""

import json
import re
import tomllib
from html.parser import HTMLParser
from urllib.parse import parse_qsl

import pytest
from jinja2 import nodes

from remora.interfaces.panel.templating import FOLDER, environment
from remora.interfaces.panel.visit import Visit
from remora.jobs.queue import KINDS
from remora.operation import OPERATIONS
from remora.settings import GROUPS, Settings
from tests.field import punctuation
from tests.panel import sample
from tests.panel.conftest import MARKUP


def show(app, path, **query):
    name, _, given = path.partition("?")
    return Visit(app, dict(parse_qsl(given)) | query, "").show("views", name)


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.all = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.all.append((tag, dict(attributes)))


@pytest.fixture
def things(app, owner, workspace, tmp_path):
    things = sample.fill(app, workspace, tmp_path, f" {MARKUP} ![x](https://remote.invalid/y.png)")
    owner.rename_project(project="shop", name=MARKUP)
    KINDS["entities"].handler(app, owner.glance()["project"])
    return things


def test_in_every_view_markup_stays_text_links_are_relative_and_forms_fit_their_operations(app, things):
    for path in sample.views(things):
        status, html = show(app, path, lang="zh")
        assert status == 200, path
        assert "&lt;script&gt;" in html
        elements = Elements(html).all
        assert [each["src"] for tag, each in elements if tag == "script"] == ["static/panel.js"]
        operation = None
        for tag, attributes in elements:
            assert not [name for name in attributes if name.startswith("on") or name == "style"], path
            for address in filter(None, map(attributes.get, ("href", "src", "action", "data-load"))):
                assert re.match(r"#|[a-z]+($|[/?])", address), (path, address)
            if "data-op" in attributes:
                fixed = json.loads(attributes.get("data-fields", "{}"))
                assert fixed.keys() <= OPERATIONS[attributes["data-op"]].request.model_fields.keys(), attributes
            if tag == "form":
                operation = None if "data-under" in attributes else attributes.get("data-op")
            elif operation and tag in ("input", "select", "textarea") and attributes.get("type") != "file":
                sent = {attributes["name"]} - {""}
                assert sent <= OPERATIONS[operation].request.model_fields.keys(), (operation, sent)


def test_an_empty_memory_says_what_to_do_in_each_view(app):
    for name in ("overview", "memories", "recalled", "review", "playbook", "sessions", "pages", "graph", "projects"):
        status, html = show(app, name)
        assert (status, 'class="empty"' in html) == (200, True), name


@pytest.mark.sqlite
def test_the_read_lock_closes_every_view(app, owner, things):
    owner.set_lock(passphrase="open sesame")
    for path in sample.views(things):
        status, html = show(app, path)
        assert (status, "script&gt;" in html, "pnpm" in html) == (423, False, False), path


@pytest.mark.parametrize("path", ["projects?tab=snapshots", "settings?tab=lock"])
def test_snapshots_and_the_lock_are_offered_only_where_they_work(app, path):
    offered = {each.get("data-op") for _, each in Elements(show(app, path)[1]).all} & {"take_snapshot", "set_lock"}
    assert bool(offered) != app.db.shared


def test_errors_and_findings_are_in_the_visitors_language(app):
    for language, refusal, finding in (("zh", "这里没有", "历史记录永久保留"), ("en", "Nothing here", "kept for good")):
        assert refusal in show(app, "thing?id=f-none", lang=language)[1]
        assert finding in Visit(app, {}, language).show("parts", "doctor")[1]


def test_search_as_of_a_date_finds_the_version_of_that_day(app, owner):
    old = owner.store(text="Tests run with Jest", valid_from="2024-01-01")["id"]
    owner.store(text="Tests run with Vitest", valid_from="2025-01-01", supersedes=old)
    then = show(app, "memories?query=tests&mode=historical&at=2024-06-01")[1]
    assert ("Jest" in then, "Vitest" in then) == (True, False)


def test_a_page_links_each_line_to_its_evidence(app, things):
    cited = [
        each["title"]
        for _, each in Elements(show(app, f"thing?id={things['page']}")[1]).all
        if each.get("class") == "cite"
    ]
    assert cited
    assert {show(app, f"thing?id={id_}")[0] for id_ in cited} == {200}


@pytest.mark.parametrize(
    ("path", "status"),
    [("nowhere", 404), ("../frame", 404), ("thing?id=f-none", 404), ("thing", 422), ("memories?offset=-1", 422)],
)
def test_a_bad_address_gets_a_page_that_says_so(app, path, status):
    assert show(app, path)[0] == status


def test_a_link_with_a_project_or_zone_that_is_gone_still_opens(app, owner):
    owner.store(text="Deploys happen on Tuesdays")
    assert "Tuesdays" in show(app, "memories?project=p-gone&zone=Mars")[1]


def test_every_text_and_setting_has_its_chinese_with_the_same_blanks():
    chinese, jinja = tomllib.loads((FOLDER / "zh.toml").read_text(encoding="utf-8")), environment()
    english = {
        *GROUPS.values(),
        *(text for each in Settings.model_fields.values() for text in (each.title, each.description)),
    }
    for name in jinja.list_templates():
        for call in jinja.parse(jinja.loader.get_source(jinja, name)[0]).find_all(nodes.Call):
            if getattr(call.node, "name", "") == "_" and isinstance(call.args[0], nodes.Const):
                english.add(call.args[0].value)
    assert english - chinese.keys() == set()
    for text in english:
        assert set(re.findall(r"{\w+}", chinese[text])) == set(re.findall(r"{\w+}", text)) - {"{s}"}, text


def test_punctuation_in_the_search_box_is_plain_text(app, owner):
    punctuation.check(lambda text: owner.store(text=text), lambda query: show(app, "memories", query=query)[1])
