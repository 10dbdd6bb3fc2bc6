"""What holds for the native API holds through each protocol."""

import os
import re
import subprocess
from contextlib import suppress
from importlib import import_module
from itertools import cycle
from typing import get_args

import pytest

from remora.errors import Invalid
from remora.home import own_command
from remora.launcher import stop_service
from tests.dsh.harness import eventually
from tests.protocols.conftest import serving

SECRET = "sk-proj-" + "a1B2c3D4e5F6g7H8" * 3
ODD = [" ", "\0\ud83d", "x" * 5000, -1, 10**30, float("inf"), [[]], ["\0"], {"\0": {"a": 1}}]
ODD_TIMES = ["0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "soon"]
ODD_NAMES = ["%00", "%20", "%FF", "%2F", "%2E%2E", "x" * 5000]


def writes(bank, text):
    conclusion = {"content": text, "observer_id": "deepseek", "observed_id": "user"}
    return {
        f"POST /v3/workspaces/{bank}/sessions/s/messages": {"messages": [{"content": text, "peer_id": "user"}]},
        f"POST /v3/workspaces/{bank}/conclusions": {"conclusions": [conclusion]},
        f"POST /v1/default/banks/{bank}/memories": {"items": [{"content": text}]},
        f"POST /v1/default/banks/{bank}/mental-models": {"name": "Keys", "source_query": text},
        "POST /ingest/async": {"content": text},
    }


def reads(bank):
    honcho, hindsight, asking = f"/v3/workspaces/{bank}", f"/v1/default/banks/{bank}", {"query": "walrus"}
    return {
        **{f"POST {honcho}/{path}": asking for path in ("search", "peers/user/chat")},
        **{f"POST {honcho}/{path}/list": None for path in ("conclusions", "sessions", "peers", "sessions/s/messages")},
        **{f"GET {honcho}/{path}": None for path in ("sessions/s/context", "peers/user/context", "peers/user/card")},
        **{f"POST {hindsight}/{path}": asking for path in ("memories/recall", "reflect")},
        **{f"GET {hindsight}/{path}": None for path in ("documents", "memories/list", "knowledge-base/tree")},
        "GET /search?q=walrus": None,
        "GET /entities/walrus_pool": None,
        "POST /query": {"question": "walrus"},
    }


def test_only_those_that_are_switched_on_are_served(tmp_path):
    with serving(tmp_path, ["exomind"]) as served:
        assert served.ok("GET /search", q="x")["results"] == []
        for route in ("POST /v3/workspaces", "GET /version"):
            assert served.send(route).json()["error"]["code"] == "not_found"


def test_nothing_is_imported_while_they_are_off(home, tmp_path):
    log, environment = tmp_path / "imports", os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    with log.open("wb") as imports, subprocess.Popen([*own_command(), "serve"], env=environment, stderr=imports):
        eventually(home.owner_address.exists, 120)
        stop_service(home)
    assert b"remora.interfaces.http.api" in log.read_bytes()
    assert b"remora.interfaces.protocols" not in log.read_bytes()


def test_strangers_are_refused_in_the_protocols_form(served, bank):
    for route, body in (writes(bank, "x") | reads(bank)).items():
        assert "token" in served.refusal(401, route, body, token="wrong")
        served.refusal(403, route, body, headers={"origin": "null"})
    assert "error" in served.send("POST /v1/status", token="wrong").json()


@pytest.mark.sqlite
def test_secrets_and_private_text_are_never_stored(served, bank):
    for route, body in writes(bank, f"The walrus_pool key is {SECRET} <private>tusks</private>").items():
        served.ok(route, body)
    shown = "".join(served.send(route, body).text for route, body in reads(bank).items())
    assert "walrus_pool key" in shown
    for file in served.home.root.glob("remora.db*"):
        assert not re.search(f"{SECRET}|tusks".encode(), file.read_bytes())


@pytest.mark.parametrize("token", ["agent_token", "owner_token"])
def test_the_switches_bind_either_token(served, bank, token):
    for name in (bank, "exomind"):
        served.native("switch", name, capture=False, recall=False)
    try:
        for route, body in (writes(bank, "The walrus sleeps") | reads(bank)).items():
            assert "switched memory" in served.refusal(422, route, body, token=getattr(served, token))
    finally:
        served.native("switch", "exomind", capture=True, recall=True)
    assert served.native("search", bank, query="sleeps")["hits"] == []


@pytest.mark.sqlite
def test_the_read_lock_closes_them_to_the_owners_token(served, bank):
    served.native("set_lock", passphrase="open sesame please")
    served.native("lock")
    try:
        for route, body in reads(bank).items():
            assert "locked" in served.refusal(423, route, body, token=served.owner_token)
        assert served.ok("GET /health", token=served.owner_token)
    finally:
        served.native("remove_lock", passphrase="open sesame please")


def spoilt(model, sound):
    """The sound body with each field in turn, at any depth, made odd."""
    for name, field in model.model_fields.items():
        for odd in ODD + (ODD_TIMES if re.search("time|_at$", name) else []):
            yield sound | {field.alias or name: odd}
        for inner in (field.annotation, *get_args(field.annotation)):
            if hasattr(inner, "model_fields"):
                listed = isinstance(sound.get(name), list)
                for each in spoilt(inner, sound[name][0] if listed else sound.get(name, {})):
                    yield sound | {name: [each] if listed else each}


def test_bad_input_gives_no_server_error(served, bank):
    pair = {"observer_id": "a", "observed_id": "b"}
    sound = dict.fromkeys(
        ("id", "q", "query", "question", "content", "name", "source_query", "observer", "alias"), "ox"
    )
    sound |= {"messages": [{"content": "ox", "peer_id": "a"}], "conclusions": [{"content": "Oxen graze", **pair}]}
    sound |= {"items": [{"content": "ox"}], "filters": pair, "updates": {}}
    tried, names, contents = set(), cycle(ODD_NAMES), cycle((b"\xff{", b"[" * 100_000, b"[]"))

    def check(route, body=None, **more):
        response = served.send(route, body, token=served.owner_token, **more)
        assert response.status_code < 500, (route[:200], str(body)[:300], response.text)
        assert response.is_success or "detail" in response.json(), (route[:200], response.text)

    for protocol in ("honcho", "hindsight", "exomind"):
        for endpoint in import_module(f"remora.interfaces.protocols.{protocol}").API.endpoints:
            path = endpoint.path.pattern.removesuffix("\\Z").strip("^$").replace("\\", "")
            fields = endpoint.request.model_fields
            body = {name: sound[name] for name in fields if fields[name].is_required() and name in sound}
            check(f"{endpoint.method} {re.sub(r'[(].*?[)]', next(names), path)}", body)
            route = f"{endpoint.method} {re.sub(r'[(].*?[)]', bank, path)}"
            check(route, content=next(contents))
            named = dict.fromkeys(endpoint.path.groupindex.keys() - {"bank"}, bank)
            for each in spoilt(endpoint.request, body):
                # Most are refused as they are read, which needs no request to show. The rest are sent once.
                with suppress(Invalid):
                    endpoint.request.read(each | named)
                    if (sent := (endpoint.handler, ascii(each))) not in tried and endpoint.method != "DELETE":
                        tried.add(sent)
                        check(route, each)
    assert len(tried) > 100


def test_a_persons_token_reaches_only_their_own_bank_of_that_name(served, bank):
    alice, bob = (served.native("add_person", name=f"{name}-{bank}")["token"] for name in ("alice", "bob"))
    for route, body in writes(bank, "The walrus_pool is at Svalbard").items():
        served.ok(route, body, token=alice)

    def showing(token):
        return {
            route for route, body in reads(bank).items() if "Svalbard" in served.send(route, body, token=token).text
        }

    assert len(showing(alice)) >= 10
    assert showing(bob) == showing(served.agent_token) == set()
    assert {each["fact_count"] for each in served.ok("GET /v1/default/banks", token=bob)["banks"]} == {0}
