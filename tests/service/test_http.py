import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from remora import limits
from remora.client import Client
from remora.home import Home, own_command
from remora.launcher import stop_service
from tests.field import punctuation


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("served"))
    environment = os.environ | {"REMORA_HOME": str(home.root), "REMORA_EMBEDDING_MODEL": "off"}
    with subprocess.Popen([*own_command(), "serve"], env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert "answers at" in process.stderr.readline()
        yield home
        stop_service(home)
    assert process.returncode == 0


@pytest.fixture
def http(served):
    address = json.loads(served.owner_address.read_bytes())
    with httpx.Client(
        base_url=address["url"], headers={"authorization": f"Bearer {address['token']}"}, trust_env=False
    ) as client:
        yield client


def test_the_fixed_operations_answer_in_their_fixed_shapes(http):
    def call(name, **body):
        response = http.post(f"/v1/{name}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    where = {"workspace": "/fixed"}
    message = {
        "key": "k",
        "role": "user",
        "text": "灰度发布前要先备份数据库",
        "speaker": "me",
        "time": "2026-01-02T03:04:05Z",
    }
    assert call("ingest", **where, session="s", messages=[message])["added"] == 1
    [hit] = call("search", **where, query="备份", limit=5, all_projects=False, mode="current", now="2026-02-01")["hits"]
    assert {"kind": "message", "text": message["text"], "session": "s", "key": "k"}.items() <= hit.items()
    assert message["text"] in call("recall", **where, session="t", query="灰度发布")["text"]
    assert call("forget", **where, id=call("store", **where, text="The port is 8443")["id"])["removed"] == 1
    assert call("status")["embedding"] == "off"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"authorization": ""}, 401),
        ({"authorization": "Bearer wrong"}, 401),
        ({"host": "evil.example"}, 403),
        ({"origin": "http://evil.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_strangers_are_refused_even_reads(http, headers, status):
    for response in (http.post("/v1/status", headers=headers), http.get("/openapi.json", headers=headers)):
        assert (response.status_code, set(response.json()["error"])) == (status, {"code", "message"})


def test_a_hosts_token_reaches_only_capture_recall_and_the_tools(http, served):
    headers = {"authorization": f"Bearer {json.loads(served.agent_address.read_bytes())['token']}"}
    assert http.post("/v1/status", headers=headers).status_code == 200
    for name in ("list_projects", "import_dsh", "service/stop"):
        assert http.post(f"/v1/{name}", headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/nothing", b"{}", 404, "no operation"),
        ("/elsewhere", b"{}", 404, "Not Found"),
        ("/v1/search", b"{", 422, "not valid JSON"),
        ("/v1/search", b"[" * 100_000, 422, "not valid JSON"),
        ("/v1/search", b"[]", 422, "object"),
        ("/v1/search", b'{"workspace": "/x"}', 422, "query"),
        ("/v1/search", b'{"workspace": "/x", "query": "a", "limt": 1}', 422, "limt"),
        ("/v1/search", b'{"workspace": "/x\\u0000", "query": "a"}', 422, "NUL"),
        ("/v1/search", b'{"workspace": "/x", "query": "a", "mode": "belief"}', 422, "`at`"),
        ("/v1/forget", b'{"workspace": "/x", "id": "f-none"}', 404, "f-none"),
    ],
    ids=range(10),
)
def test_bad_input_gets_an_error_that_names_the_cause(http, path, body, status, cause):
    response = http.post(path, content=body)
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]


def test_an_oversized_request_is_refused(http):
    assert http.post("/v1/ingest", content=b" " * (limits.REQUEST_BYTES + 1)).status_code == 413


def test_openapi_describes_the_operations(http):
    description = http.get("/openapi.json").json()
    request = description["paths"]["/v1/search"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert description["components"]["schemas"][request["$ref"].split("/")[-1]]["required"] == ["workspace", "query"]


@pytest.mark.parametrize("text", punctuation.QUERIES)
def test_punctuation_in_a_query_is_plain_text(served, text):
    client, where = Client(served), {"workspace": f"/punctuation/{len(text)}{text[1]}"}
    client.call("store", **where, text=f"Mind the {text} thing")
    assert client.call("search", **where, query=text)["hits"]


def test_eight_writers_meet_no_lock_and_each_write_is_found_at_once(served):
    client = Client(served)

    def write_and_find(n):
        client.call("store", workspace="/busy", text=f"Shelf code{n} holds the spare parts")
        return client.call("search", workspace="/busy", query=f"code{n}")["hits"][0]["text"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write_and_find, range(120))) == [
            f"Shelf code{n} holds the spare parts" for n in range(120)
        ]


@pytest.mark.skipif(os.name == "nt", reason="Windows has access lists instead of modes")
def test_the_files_are_owner_only(served):
    assert [file for file in (served.root, *served.root.rglob("*")) if file.stat().st_mode & 0o077] == []
