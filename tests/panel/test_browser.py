"""The panel on its own, in Chromium."""

import json

from playwright.sync_api import expect

from remora.settings import load_settings
from tests.panel.conftest import MARKUP


def settled(panel):
    """The panel's script runs, and has nothing under way but a question to the person."""
    expect(panel.locator("html:has(#app):is(:not([data-busy]), :has(dialog[open]))")).to_be_attached()


def click(panel, target):
    settled(panel)
    target.click()
    settled(panel)


def follow(panel, name):
    click(panel, panel.get_by_role("link", name=name))


def answer(panel, name):
    click(panel, panel.get_by_role("dialog").get_by_role("button", name=name, exact=True))


def go(panel, view):
    click(panel, panel.get_by_role("navigation", name="Views").get_by_role("link", name=view))
    expect(panel.locator(".side [aria-current]")).to_contain_text(view)


def press(panel, name):
    click(panel, panel.get_by_role("button", name=name, exact=True))


def correct_a_fact(panel, wrong, right):
    go(panel, "Memories")
    follow(panel, wrong)
    panel.get_by_text("Correct or update").click()
    panel.get_by_label("What is right").fill(right)
    press(panel, "Save the new version")
    expect(panel.get_by_role("heading", level=1)).to_have_text(right)
    expect(panel.locator(".timeline .text")).to_have_text([right, wrong])


def change_a_setting(panel):
    go(panel, "Settings")
    panel.get_by_label("Recall size").fill("1234")
    press(panel, "Save")
    expect(panel.locator(".setting", has_text="recall_chars")).to_contain_text("from file")


def unlock(panel):
    settled(panel)
    panel.get_by_label("Passphrase").fill("not the one")
    press(panel, "Unlock")
    expect(panel.get_by_role("alert")).to_be_visible()
    panel.get_by_label("Passphrase").fill("open sesame")
    panel.get_by_label("Passphrase").press("Enter")
    expect(panel.get_by_role("navigation", name="Views")).to_be_visible()
    settled(panel)


def test_a_person_reviews_corrects_forgets_and_marks(page, served, owner, agent, workspace):
    owner.store(text="Deploys happen on Tuesdays")
    owner.store(text=f"The banner is {MARKUP}")
    agent.rule(action="propose", text="Run the migration tests before every merge")
    asked = {"query": "When do deploys happen?", "workspace": workspace}
    page.clock.install()
    page.goto(served.link(workspace))

    expect(page.locator("#to-review-count")).to_have_text("1")
    go(page, "Review")
    assert "migration tests" not in agent.brief(session="before")["text"]
    press(page, "Accept")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert "migration tests" in agent.brief(session="after")["text"]

    correct_a_fact(page, "Deploys happen on Tuesdays", "Deploys happen on Thursdays")
    assert owner.finds("deploys") == ["Deploys happen on Thursdays"]
    # The offer to undo goes by itself after some seconds.
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 3600)
    press(page, "Forget")
    expect(page.get_by_role("link", name=f"The banner is {MARKUP}")).to_be_visible()
    assert owner.finds("deploys") == []
    press(page, "Undo")
    page.clock.resume()
    expect(page.get_by_role("link", name="Thursdays")).to_be_visible()

    assert served.client.call("recall", session="one", **asked)["text"]
    go(page, "Recalled")
    press(page, "Wrong")
    expect(page.get_by_role("button", name="Wrong")).to_have_attribute("aria-pressed", "true")
    assert not served.client.call("recall", session="two", **asked)["text"]

    go(page, "Memories")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("banner\n")
    expect(page.locator("mark")).to_have_text("banner")
    follow(page, "banner")
    press(page, "Purge")
    answer(page, "Cancel")
    assert owner.finds("banner")
    press(page, "Purge")
    answer(page, "Purge")
    expect(page.get_by_role("heading", level=1)).to_have_text("Memories")
    assert (owner.finds("banner"), page.evaluate("window.ran"), page.strays) == ([], None, [])


def test_a_person_configures_locks_and_exports_and_no_secret_reaches_the_browser(page, served, owner, home, model):
    key, bodies = "an unshaped provider key", []
    owner.store(text="Deploys happen on Tuesdays")
    home.config.write_text(f'# mine\nllm_key = "{key}"\n{home.config.read_text()}')
    page.goto(served.link())
    expect(page.get_by_role("heading", name="shop")).to_be_visible()
    page.route("**/panel/**", lambda route: (bodies.append((got := route.fetch()).text()), route.fulfill(response=got)))

    change_a_setting(page)
    page.get_by_label("Retention").fill("1")
    press(page, "Save")
    answer(page, "Cancel")
    assert (load_settings(home).recall_chars, load_settings(home).retention_days) == (1234, 0)
    follow(page, "Language model")
    model.answers("test", {"ok": True})
    press(page, "Test the model")
    expect(page.get_by_text("The model answers.")).to_be_visible()

    home.config.write_text(home.config.read_text() + "capture = flase\n")
    follow(page, "config.toml")
    expect(page.get_by_role("heading", level=1)).to_have_text("The settings file cannot be used")
    page.get_by_role("textbox").fill(page.get_by_role("textbox").input_value().replace("flase", "false"))
    press(page, "Save")
    answer(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Settings")
    assert (load_settings(home).capture, load_settings(home).llm_key.get_secret_value()) == (False, key)

    follow(page, "Read lock")
    page.get_by_label("New passphrase").fill("open sesame")
    page.get_by_label("Once more").fill("open sesame")
    press(page, "Set the lock")
    expect(page.get_by_role("heading", level=1)).to_have_text("The memory is locked")
    unlock(page)
    secrets = [
        key,
        *json.loads(home.tokens.read_bytes()).values(),
        json.loads(home.panel_address.read_bytes())["token"],
    ]
    assert [secret for secret in secrets if secret in "".join(bodies)] == []
    page.unroute_all(behavior="ignoreErrors")

    go(page, "Projects")
    follow(page, "Export and import")
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON", exact=True).first.click()
    assert "Tuesdays" in download.value.path().read_text(encoding="utf-8")
    page.get_by_label("A JSON export").set_input_files(download.value.path())
    press(page, "Import")
    expect(page.get_by_text("records added")).to_be_visible()

    follow(page, "中文")
    expect(page.get_by_role("heading", level=1)).to_have_text("项目")
    page.locator("[type=file]").set_input_files({"name": "a.json", "mimeType": "application/json", "buffer": b"{}"})
    press(page, "导入")
    expect(page.get_by_role("alert")).to_contain_text("没有做任何改动")
    page.context.clear_cookies()
    assert page.reload().status == 401
