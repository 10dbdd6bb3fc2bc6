"""Who gets in, and what is served."""

import hashlib
import re
import subprocess
import sys

import pytest
from starlette.requests import HTTPConnection

from remora.archive.capture import capture
from remora.archive.transcript import Said, Transcript
from remora.interfaces.http.doors import Doors
from tests.panel import sample
from tests.panel.conftest import MARKUP

OURS = {"x-remora-panel": "1"}


def enter(browser, link):
    entered = browser.get(link)
    return f"/panel/{re.search('url=([0-9a-f]+)/', entered.text)[1]}/", entered.headers["set-cookie"]


def test_each_credential_opens_only_its_own_door(served, home, cli):
    link = cli("ui", "--no-open").stdout.split()[-1]
    with served.http() as browser, served.http() as stranger:
        door, cookie = enter(browser, link)
        assert {"HttpOnly", "SameSite=strict", f"Path={door}"} <= set(cookie.split("; "))
        shown = browser.get(f"{door}overview")
        assert shown.status_code == 200
        assert "default-src 'none'; script-src 'self';" in shown.headers["content-security-policy"]
        assert stranger.get(link).status_code == 401
        for path in ("overview", "static/panel.js", "file/a-1"):
            assert stranger.get(door + path).status_code == 401
        assert stranger.post(f"{door}do/status", headers=OURS).status_code == 401
        assert browser.post("/v1/status", headers={"cookie": cookie}).status_code == 401

        assert browser.post(f"{door}do/status", headers=OURS).status_code == 200
        assert browser.post(f"{door}do/status").status_code == 403
        assert browser.post(f"{door}do/status", headers=OURS | {"origin": "http://127.0.0.1:1"}).status_code == 403
        assert browser.get(f"{door}do/status").status_code == 404
    with served.http(home.agent_address) as agent, served.http(home.panel_address) as host:
        assert agent.get("/panel/host/overview").status_code == 401
        assert agent.post("/v1/service/link").status_code == 403
        assert host.get("/panel/host/overview").status_code == 200
        assert host.post("/v1/status").status_code == 401


def test_a_link_lapses_after_five_minutes(fake_clock):
    def status_after(seconds):
        path, _, query = doors.invite(None).partition("?")
        fake_clock.advance(seconds=seconds)
        return doors.answer(HTTPConnection({"type": "http", "path": path, "query_string": query.encode()})).status_code

    doors = Doors()
    assert (status_after(299), status_after(301)) == (200, 401)


@pytest.mark.sqlite
def test_only_real_pictures_are_shown_in_place(app, owner, served, home, workspace, tmp_path):
    files = {
        "shot.png": sample.picture(),
        "fake.png": MARKUP.encode(),
        "图.svg": b"<svg onload='x'/>",
        "a.html": b"<p>",
    }
    kept = [sample.attached(tmp_path, "0", name, data, 1) for name, data in files.items()]
    capture(app, Transcript("s", workspace, "dsh", messages=[Said("0", "user", "See these", 1)], attachments=kept))
    listed = {each["name"]: each for each in owner.media()["attachments"]}
    with served.http(home.panel_address) as host:

        def get(name):
            return host.get(f"/panel/host/file/{listed[name]['id']}", params={"project": "shop"})

        for name in files:
            reply = get(name)
            served_as = reply.headers["content-type"], reply.headers["content-disposition"].partition(";")[0]
            assert served_as == (
                ("image/png", "inline") if name == "shot.png" else ("application/octet-stream", "attachment")
            )
            assert "sandbox" in reply.headers["content-security-policy"]
            assert hashlib.sha256(reply.content).hexdigest() == listed[name]["sha256"]
        (tmp_path / "a.html").write_text("another file by now")
        assert get("a.html").status_code == 404
        owner.set_lock(passphrase="open sesame")
        assert get("shot.png").status_code == 423


def test_the_service_loads_without_the_panel():
    code = (
        "import sys, remora.interfaces.http.service, remora.assembly; remora.assembly.load_declarations();"
        "print([name for name in sys.modules if name.startswith(('jinja2', 'remora.interfaces.panel'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
