"""The panel on a machine that is logged in to a real server."""

import json
from functools import partial

from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.testclient import TestClient

from remora.errors import RemoraError
from remora.interfaces.panel import routes
from remora.interfaces.panel.visit import Visit
from remora.operation import OPERATIONS
from tests.panel import sample
from tests.panel.test_browser import answer, follow, go, press
from tests.panel.test_views import Elements, show
from tests.remote.conftest import alice, laptop, laptops, network, patient, person, server, teammate  # noqa: F401
from tests.remote.test_repository import Repo, clone, origin  # noqa: F401

# The fixtures above are named again as arguments.
# ruff: noqa: F811


def offered(html):
    return [
        (each["data-op"], json.loads(each.get("data-fields", "{}")))
        for _, each in Elements(html).all
        if "data-op" in each and "hidden" not in each
    ]


def test_every_view_opens_and_offers_only_what_a_member_may_do(laptop, teammate, alice, tmp_path):
    things = sample.fill(laptop.app, str(laptop.folder), tmp_path)
    of_the_team = {kind: things[kind] for kind in ("fact", "rule", "task", "topic", "page")}
    for member, level, seen in ((laptop, "admin", things), (teammate("read"), "read", of_the_team)):
        project, buttons = member.link()["project"], {}
        # The entity is named only in a private conversation.
        paths = [path for path in sample.views(seen) if member is laptop or not path.startswith("graph?name")]
        pages = [show(member.app, path, project=project) for path in paths]
        pages.append(Visit(member.app, {"project": project}, "").show("parts", "doctor"))
        for path, (status, html) in zip([*paths, "doctor"], pages, strict=True):
            assert (status, alice.token in html) == (200, False), path
            buttons |= dict(offered(html))
        assert ("edit_fact" in buttons, "forget" in buttons) == (level == "admin",) * 2
        # With nothing to act on, an operation is either turned away for who asks, or found wanting.
        for name in buttons.keys() - {"doctor", "purge_project"}:
            fields = OPERATIONS[name].request.model_fields
            given = {field: "?" for field, shape in fields.items() if shape.is_required() and field != "workspace"}
            try:
                Visit(member.app, {"project": project}, "").run(
                    name, given | {"project": project} if "project" in fields else given
                )
            except RemoraError as error:
                assert error.code not in ("logged_in", "forbidden"), (level, name)


def test_while_the_server_is_away_the_panel_says_so_and_lists_what_waits(laptop, network):
    laptop.store(text="Deploys happen on Tuesdays")
    project = laptop.link()["project"]
    network.cut()
    laptop.store(text="Releases are tagged by hand")
    for path in ("overview", "settings", "diagnostics", "projects"):
        assert show(laptop.app, path, project=project)[0] == 200, path
    overview = show(laptop.app, "overview", project=project, lang="zh")[1]
    assert ("连不上" in overview, "part/outbox" in overview, 'class="empty"' in overview) == (True, True, False)
    assert "The server is away" in show(laptop.app, "memories", project=project)[1]
    assert "tagged by hand" in Visit(laptop.app, {}, "").show("parts", "outbox")[1]


def test_a_second_clone_is_offered_the_project_and_one_button_links_it(origin, clone, laptop, laptops, alice):
    laptop.store(text="Deploys happen on Tuesdays")
    other = laptops(alice)
    Repo(other.folder, origin)
    own = other.link()["project"]
    fields = dict(offered(show(other.app, "overview", project=own)[1]))["link"]
    Visit(other.app, {}, "").run("link", fields)
    assert other.finds("deploys") == ["Deploys happen on Tuesdays"]


def test_whose_leaves_out_what_is_private_to_another(laptop, teammate, alice):
    ours, mine = laptop.store(text="Deploys happen on Tuesdays"), laptop.store(text="I test on Fridays", private=True)
    holders = teammate().whose(ids=[ours["id"], mine["id"]])["holders"]
    assert holders == {ours["id"]: {"team": True, "author": alice.name, "shared": False}}


def open_panel(page, app, origin):
    """Answered in this process, where a slow server is waited for and never taken to be away."""
    client = TestClient(Starlette(routes=[Route("/{path:path}", partial(routes.answer, app), methods=["GET", "POST"])]))

    def relay(route):
        asked = route.request
        reply = client.request(asked.method, asked.url, headers=asked.headers, content=asked.post_data_buffer)
        route.fulfill(status=reply.status_code, headers=dict(reply.headers), body=reply.content)

    page.route(f"{origin}/**", relay)
    page.goto(f"{origin}/overview")


def test_a_person_shares_takes_back_and_deals_with_a_rejected_write(page, laptop, teammate, alice, network):
    other = teammate()
    laptop.store(text="Deploys happen on Tuesdays", private=True)
    network.cut()
    laptop.store(text="The cache is warmed at night", supersedes="f-none")
    network.mend()
    assert laptop.outbox()["rejected"] == 1
    open_panel(page, laptop.app, network.url)

    expect(page.get_by_text(f"Logged in to {network.url} as {alice.name}.")).to_be_visible()
    expect(page.get_by_text("Nothing here has the id")).to_be_visible()
    press(page, "Delete the rejected")
    answer(page, "Delete the rejected")
    expect(page.get_by_text("The cache is warmed")).to_have_count(0)

    go(page, "Memories")
    expect(page.locator(".rows .badge")).to_have_text("private")
    follow(page, "Tuesdays")
    press(page, "Share")
    answer(page, "Share")
    expect(page.get_by_text("shared by you")).to_be_visible()
    assert f"team · {alice.name}" in show(other.app, "memories", project=other.link()["project"])[1]
    press(page, "Unshare")
    answer(page, "Unshare")
    page.unroute_all(behavior="ignoreErrors")
    assert (other.finds("deploys"), page.strays) == ([], [])
