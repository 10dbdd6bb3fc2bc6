"""The panel inside the real `dsh web`."""

import json
import os
import re
import subprocess
from contextlib import contextmanager, suppress

import httpx
from deepseek_harness_runtime import resolve_bundled_launch_args
from playwright.sync_api import expect

from remora.client import Client
from remora.settings import load_settings
from tests.dsh.harness import Machine, eventually
from tests.panel.conftest import MARKUP
from tests.panel.test_browser import change_a_setting, correct_a_fact, go, press, unlock

# The wheel's web UI cannot find one of its own packages without this.
PATCH = """
- id: workspace-controller
  config: {{ documentsDirectory: {documents} }}
  disabled: !!js >-
    (globalThis.__fix ??= process.getBuiltinModule('node:module').registerHooks({{
      resolve: (s, c, next) => next(s, s === '@deepseek-ai/dsh-host-directory-picker'
        ? {{ ...c, parentURL: '{neighbour}' }} : c)
    }}), false)
"""
NEIGHBOUR = (
    "file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/"
    "@deepseek-ai/dsh-host-directory-picker-browse/lib/index.js"
)


@contextmanager
def dsh_web(machine):
    """Gives the link that DSH prints."""
    patch, output, documents = machine.root / "web.yml", machine.root / "web.log", machine.workspace("documents")
    patch.write_text(PATCH.format(documents=json.dumps(str(documents)), neighbour=NEIGHBOUR))
    command = [*resolve_bundled_launch_args(), "web", "--patch", str(patch), "--no-open", "--port", "0"]
    with output.open("wb") as log:
        process = subprocess.Popen(command, env=os.environ | machine.env, cwd=documents, stdout=log, stderr=log)
    try:
        yield eventually(lambda: re.search(r"http://\S+token=\S+", output.read_text(encoding="utf-8")), 120)[0]
    finally:
        process.kill()
        process.wait()


def press_in_dsh(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def send(page, machine, text):
    """The request that the model gets for this message."""
    composer = page.get_by_role("textbox").last

    def taken():
        """At a script's speed DSH's composer can drop a message, so it is typed until it shows in the conversation."""
        composer.fill(text)
        composer.press("Enter")
        with suppress(AssertionError):
            shown = page.get_by_text(text).and_(page.locator(":not([role=textbox] *)")).first
            expect(shown).to_be_visible(timeout=20_000)
            return True

    def turn():
        return next(
            (sent for each in machine.model.requests if each.get("tools") and text in (sent := json.dumps(each))), None
        )

    eventually(taken, 90)
    return eventually(turn, 90)


def test_the_bar_and_the_panel_work_inside_dsh_and_survive_an_outage(page, tmp_path):
    with Machine(tmp_path) as machine, dsh_web(machine) as link:
        with page.expect_request("**/remora/bar") as asked:
            page.goto(link)
            press_in_dsh(page, "Continue")
        workspace, origin = asked.value.post_data_json["workspace"], link.partition("/?")[0]
        bar, panel = page.locator(".remora-bar"), page.frame_locator(".remora-overlay iframe")
        expect(bar.get_by_role("switch")).to_be_checked()
        for text in ("Deploys happen on Tuesdays", f"The banner is {MARKUP}"):
            machine.call("store", workspace=workspace, text=text)
        proposal = {"action": "propose", "text": "Run the migration tests before every merge"}
        Client(machine.home, as_agent=True).call("rule", workspace=workspace, **proposal)

        press_in_dsh(bar, "1 to review")
        press(panel, "Accept")
        expect(panel.get_by_text("Nothing waits for you")).to_be_visible()
        correct_a_fact(panel, "Deploys happen on Tuesdays", "Deploys happen on Thursdays")
        go(panel, "Memories")
        expect(panel.get_by_role("link", name=f"The banner is {MARKUP}")).to_be_visible()
        assert [frame.evaluate("window.ran") for frame in page.frames] == [None, None]
        change_a_setting(panel)
        assert load_settings(machine.home).recall_chars == 1234
        panel.get_by_role("main").press("Escape")
        expect(page.locator(".remora-overlay")).to_have_count(0)

        request = send(page, machine, "When do deploys happen?")
        assert [words in request for words in ("migration tests", "Thursdays", "Tuesdays")] == [True, True, False]
        machine.call("set_lock", passphrase="open sesame")
        bar.get_by_role("button", name=re.compile(r"\d recalled")).click()
        unlock(panel)
        expect(panel.get_by_role("heading", name="When do deploys happen?")).to_be_visible()
        press_in_dsh(page.locator(".remora-overlay"), "Close")
        expect(page.locator(".remora-overlay")).to_have_count(0)

        for path in ("overview", "static/panel.js", "bar"):
            assert httpx.get(f"{origin}/remora/{path}", trust_env=False).status_code == 401
        assert page.request.post(f"{origin}/remora/do/status").status == 403

        press_in_dsh(page, "Plugins")
        page.get_by_text("Remora memory").click()
        expect(page.frame_locator(".remora-frame").get_by_role("heading", name="Hosts")).to_be_visible()
        page.get_by_role("treeitem").last.click()
        expect(page.locator(".remora-frame")).to_have_count(0)
        expect(bar).to_be_visible()
        press_in_dsh(page, "Account menu")
        page.get_by_role("menuitem", name="Settings").click()
        page.get_by_role("dialog").get_by_text("Memory", exact=True).click()
        expect(page.frame_locator(".remora-frame").get_by_text("working")).to_be_visible()
        page.get_by_role("dialog").get_by_text("Memory", exact=True).first.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)

        bar.get_by_role("switch").click()
        expect(bar.get_by_role("switch")).not_to_be_checked()
        session = asked.value.post_data_json["session"]
        eventually(lambda: not machine.call("switch", workspace=workspace, session=session, level="session")["capture"])
        machine.kill_service()
        expect(bar.get_by_role("status")).to_contain_text("Memory is unavailable")
        assert page.strays == []

        # As if a later DSH had changed what our browser code relies on.
        def broken(route):
            script = route.fetch().text()
            route.fulfill(content_type="text/javascript", body=script.replace(*fault))

        page.route(lambda url: "dsh-remora/client.js" in url, broken)
        for fault in (("function mount(ctx) {", "function mount(ctx) { gone();"), ("useValue(language)\n", "gone()\n")):  # noqa: B007
            with page.expect_console_message(lambda message: message.text.startswith("remora:")):
                page.reload()
            expect(page.get_by_role("button", name="Send message")).to_be_visible()
            expect(bar).to_have_count(0)
