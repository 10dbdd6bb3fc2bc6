"""The whole service at work, watched from outside."""

import json
import os
import socket

import httpx

from remora.client import Client
from remora.search.embedding import DEFAULT_MODEL, load_model
from tests.dsh.harness import eventually
from tests.store.on_postgresql import kept_by

SECRETS = {
    "key": ("sk-" + "a1B2c3D4" * 5,) * 2,
    "url": ("postgres://shop:Wq7vR2mZk9@db.internal/orders", "Wq7vR2mZk9"),
    "pem": (f"-----BEGIN PRIVATE KEY-----\n{'MIIEvQIBADANBgkq' * 4}\n-----END PRIVATE KEY-----", "MIIEvQIBADANBgkq"),
}
HASH = "9fceb02d0ae598e95dc970b74767f19372d61af8"

# Notes every name that a Python process looks up and every address that it connects to, and lets only loopback pass.
WATCHER = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        place = arguments[0] if event.startswith("socket.get") else arguments[1][0]
        with open({log!r}, "a", encoding="utf-8") as log:
            print(place, file=log)
        if place != "127.0.0.1":
            raise OSError("not loopback")

sys.addaudithook(watch)
"""


def idle(client):
    return eventually(lambda: (status := client.call("status"))["pending"] == 0 and status, 120)


def say(client, workspace, *texts):
    messages = [{"key": str(number), "role": role, "text": text} for number, (role, text) in enumerate(texts)]
    client.call("ingest", workspace=workspace, session="earlier", messages=messages)


def test_with_the_default_model_at_work_nothing_leaves_the_machine(cli, home, workspace, tmp_path, monkeypatch):
    load_model(DEFAULT_MODEL)
    monkeypatch.delenv("REMORA_EMBEDDING_MODEL")
    log, site = tmp_path / "places", tmp_path / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(WATCHER.format(log=str(log)), encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    cli("store", "灰度发布前要先备份数据库")
    client = Client(home)
    say(client, workspace, ("user", "See https://example.invalid/guide and ![](https://example.invalid/a.png)"))
    assert idle(client)["embedding"] == "ready"
    assert "备份" in cli("search", "What needs doing before a release?").stdout
    cli("doctor")
    link = client.address()["url"] + client.call("service/link", workspace=workspace)["path"]
    assert httpx.get(link, follow_redirects=True, trust_env=False, timeout=60).is_success
    cli("stop")
    assert set(log.read_text(encoding="utf-8").split()) == {"127.0.0.1"}


def test_a_secret_reaches_no_file_log_export_or_model(cli, home, workspace, tmp_path, model):
    client, every = Client(home), "\n".join(text for text, _ in SECRETS.values())
    client.call("use_model", provider=model.url, model="scripted")
    said = f"Commit {HASH} deploys staging with these:\n{every}"
    say(client, workspace, ("user", f"Remember that {said}"), ("assistant", said), ("tool", said))
    client.call("store", workspace=workspace, text=said, title="Staging")
    client.call("recall", workspace=workspace, session="later", query=f"How is staging deployed with {every}?")
    client.call("extract_history", workspace=workspace, confirm=True)
    client.call("ask", workspace=workspace, query=f"Does staging use {every}?")
    eventually(lambda: model.asked("extract") and model.asked("ask"))
    for form in ("json", "markdown"):
        client.call(f"export_{form}", path=str(tmp_path / form))
    cli("stop")

    places = {form: (tmp_path / form).read_bytes() for form in ("json", "markdown")}
    places |= {"home": b"".join(kept_by(home.root).values())}
    places |= {"model": json.dumps([request.body for request in model.requests]).encode()}
    for name, data in places.items():
        assert HASH.encode() in data, name
        assert [kind for kind, (_, value) in SECRETS.items() if value.encode() in data] == [], name


def test_without_the_model_hub_saving_and_keyword_recall_work_at_once(cli, home, workspace, tmp_path, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        silent.listen()
        monkeypatch.setenv("REMORA_EMBEDDING_MODEL", "team/not-downloaded")
        monkeypatch.setenv("REMORA_EMBEDDING_MIRROR", f"http://127.0.0.1:{silent.getsockname()[1]}")
        client = Client(home)
        client.call("store", workspace=workspace, text="灰度发布前要先备份数据库")
        assert "备份" in client.call("recall", workspace=workspace, session="s", query="灰度发布前要做什么")["text"]
        assert client.call("status")["embedding"] != "ready"
