"""The operations that test_api.py leaves out. No worker runs here, and the only address is a server of the test's."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from remora.errors import RemoraError
from remora.settings import Settings, load_settings
from tests.input import awkward


class Stranger(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<html>\xff")

    def log_message(self, *_):
        pass


@pytest.fixture
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Stranger) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def done_or_refused(owner, name, **body):
    with suppress(RemoraError):
        reply = owner.reply(name, **body)
        assert reply.render() and reply.model_dump_json()


@pytest.mark.parametrize("name", ["capture", "notes", "llm_model", "llm_key", "recall_chars", "idle_minutes", "git"])
def test_an_awkward_setting_is_saved_or_refused_and_the_file_stays_readable(owner, home, name):
    assert name in Settings.model_fields
    for value in [*awkward.TEXTS, *awkward.NUMBERS, *awkward.SHAPES, "[" * 5000, ["a\ud800"]]:
        done_or_refused(owner, "set_config", values={name: value})
        load_settings(home)
    done_or_refused(owner, "show_config")


def test_an_awkward_settings_file_is_saved_or_refused(owner, home):
    for text in awkward.TEXTS:
        for whole in (text, f"# {text}", f"llm_key = '{text}'", f"'{text}' = 1", f"idle_minutes = {text}"):
            done_or_refused(owner, "write_config", text=whole, version=owner.show_config()["version"])
            load_settings(home)


def test_an_awkward_model_or_server_is_taken_or_refused(owner, url, tmp_path):
    for text in awkward.TEXTS:
        for odd in ({"provider": url + text}, {"model": text}, {"key": text}):
            done_or_refused(owner, "use_model", **{"provider": url, "model": "m"} | odd)
        for odd in ({"url": url + text}, {"token": text}, {"ca": f"{tmp_path}/{text}"}):
            done_or_refused(owner, "log_in", **{"url": url, "token": "t"} | odd)


@pytest.mark.sqlite
def test_an_awkward_snapshot_or_passphrase_is_taken_or_refused(owner):
    for text in awkward.TEXTS:
        done_or_refused(owner, "restore_snapshot", id=text)
    for text in ("passphrase\ud800", "passphrase\0"):
        for name in ("set_lock", "lock", "unlock", "remove_lock"):
            done_or_refused(owner, name, **({} if name == "lock" else {"passphrase": text}))
