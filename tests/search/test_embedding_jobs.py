import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from sqlalchemy import select

from remora.errors import Unavailable
from remora.jobs.queue import pending
from remora.jobs.worker import Worker
from remora.projects.revisions import current_revision
from remora.search.embedding import DEFAULT_MODEL, Embeddings, embeddings, jobs, quantize, remote
from remora.search.passages import Findable, change, erase, publish
from remora.search.tables import passages, vectors
from remora.settings import save_settings


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        server.seen += texts
        server.requested = (self.path, self.headers["Authorization"])
        server.meanwhile(texts)
        data = [{"index": index, "embedding": [len(text), 1, 2]} for index, text in enumerate(texts)]
        self.send_response(400 if "forbidden" in texts else server.status)
        self.end_headers()
        self.wfile.write(server.body or json.dumps({"data": data[::-1]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def settings_from_file(isolated_environment, monkeypatch):
    monkeypatch.delenv("REMORA_EMBEDDING_MODEL")
    monkeypatch.setattr(embeddings, "FIRST_RETRY_SECONDS", 0.05)


@pytest.fixture
def endpoint(app):
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.seen, server.status, server.body, server.meanwhile = [], 200, None, lambda texts: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        save_settings(app.home, embedding_url=f"{server.url}/v1/", embedding_model="small", embedding_key="sk-test")
        yield server
        server.shutdown()


def reach(app, state):
    part, deadline = app.part(Embeddings), time.monotonic() + 300
    while part.state != state:
        assert time.monotonic() < deadline, part.detail
        time.sleep(0.005)
    return part


def say(app, *texts, project="shop", times=None, **fields):
    moments = times or range(len(texts))
    things = [Findable("message", text, text, at, **fields) for text, at in zip(texts, moments, strict=True)]
    with app.db.write() as connection:
        publish(connection, project, things)


def work(app):
    Worker(app).drain()
    return pending(app)


def stored(app):
    query = select(passages.c.ref, vectors).join(vectors, vectors.c.passage_id == passages.c.id)
    with app.db.read() as connection:
        return {row.ref: row for row in connection.execute(query)}


def test_passages_get_vectors_of_the_default_model_stamped_for_the_indexes(app):
    save_settings(app.home, embedding_download=True)
    say(app, "部署用蓝绿发布")
    part = reach(app, "ready")
    assert part.backlog() == 1
    assert (work(app), part.backlog()) == (0, 0)
    row = stored(app)["部署用蓝绿发布"]
    assert (row.model, row.data) == (DEFAULT_MODEL, quantize(part.model.encode(["部署用蓝绿发布"])).tobytes())
    with app.db.read() as connection:
        assert row.revision == current_revision(connection, "shop") == 2


def test_the_newest_go_first_even_when_they_arrive_midway(app, endpoint, monkeypatch):
    monkeypatch.setattr(jobs, "SLICE_PASSAGES", 1)
    say(app, "march", "january", "february", times=[3, 1, 2])
    endpoint.meanwhile = lambda texts: texts == ["march"] and say(app, "april", times=[4])
    reach(app, "ready")
    assert work(app) == 0
    assert endpoint.seen[1:] == ["march", "april", "february", "january"]
    assert endpoint.requested == ("/v1/embeddings", "Bearer sk-test")


def test_each_vector_goes_to_its_own_passage(app, endpoint):
    texts = ["x" * length for length in range(1, 26)]
    say(app, *texts)
    reach(app, "ready")
    work(app)
    for text, row in stored(app).items():
        assert np.frombuffer(row.data, np.int8) == pytest.approx(quantize(np.float32([len(text), 1, 2])), abs=1)
    assert len(stored(app)) == 25


def test_a_passage_erased_while_the_model_runs_gets_no_vector(app, endpoint):
    def forget(texts):
        with app.db.write() as connection:
            erase(connection, "shop", ["regret"])

    say(app, "regret", "keep")
    reach(app, "ready")
    endpoint.meanwhile = forget
    work(app)
    assert "regret" in endpoint.seen
    assert list(stored(app)) == ["keep"]


def test_a_hidden_passage_is_not_read_until_it_is_shown(app, endpoint):
    say(app, "later", state="hidden")
    assert reach(app, "ready").backlog() == 0
    work(app)
    assert "later" not in endpoint.seen
    with app.db.write() as connection:
        change(connection, "shop", ["later"], state="live")
    work(app)
    assert list(stored(app)) == ["later"]


def test_a_change_of_model_embeds_every_project_again(app, endpoint):
    say(app, "one")
    say(app, "two", project="blog")
    reach(app, "ready")
    work(app)
    save_settings(app.home, embedding_model="large")
    part = reach(app, "ready")
    assert part.backlog() == 2
    work(app)
    assert [row.model for row in stored(app).values()] == [part.model.name] * 2
    assert part.model.name.startswith("large@")


def test_work_is_pending_while_loading_and_not_while_off(app, owner, endpoint):
    release = threading.Event()
    endpoint.meanwhile = lambda texts: release.wait(30)
    say(app, "one")
    work(app)
    assert (app.part(Embeddings).model, owner.status()["embedding"], owner.status()["pending"]) == (None, "loading", 1)
    save_settings(app.home, embedding_model="off")
    release.set()
    assert (work(app), app.part(Embeddings).state, app.part(Embeddings).backlog()) == (0, "off", 0)


def test_an_outage_is_reported_and_made_up_for(app, endpoint):
    part = reach(app, "ready")
    endpoint.status = 401
    say(app, "during the outage")
    assert (work(app), part.state, part.model) == (0, "failed", None)
    assert "401" in part.detail and "embedding_key" in part.detail and "sk-test" not in part.detail
    endpoint.status = 200
    reach(app, "ready")
    work(app)
    assert list(stored(app)) == ["during the outage"]


def test_one_refused_text_does_not_hold_up_the_rest(app, endpoint):
    say(app, "fine", "forbidden", "also fine")
    part = reach(app, "ready")
    assert (work(app), part.state) == (0, "ready")
    assert set(stored(app)) == {"fine", "also fine"}


@pytest.mark.parametrize(
    "body", [b"<html>", b"[]", b'{"data": []}', b'{"data": [{"embedding": []}]}', b'{"data": [{"embedding": [NaN]}]}']
)
def test_a_reply_without_embeddings_is_a_failure(app, endpoint, body):
    endpoint.body = body
    assert "embedding_url" in reach(app, "failed").detail


def test_queries_stop_waiting_for_a_slow_endpoint(app, endpoint, monkeypatch):
    monkeypatch.setattr(remote, "QUERY_SECONDS", 0.05)
    model, release = reach(app, "ready").model, threading.Event()
    endpoint.meanwhile = lambda texts: release.wait(30)
    for query in ("first", "second"):
        with pytest.raises(Unavailable):
            model.encode_query(query)
    release.set()
    assert "second" not in endpoint.seen


def test_private_parts_of_a_query_are_not_sent(app, endpoint):
    reach(app, "ready").model.encode_query("deploy <private>my salary</private>")
    assert "deploy" in endpoint.seen[-1] and "salary" not in endpoint.seen[-1]


@pytest.mark.parametrize(("host", "proxied"), [("embeddings.invalid", True), ("127.0.0.1", False)])
def test_only_a_distant_endpoint_goes_through_the_proxy(app, endpoint, monkeypatch, host, proxied):
    monkeypatch.setenv("http_proxy", endpoint.url)
    monkeypatch.setenv("no_proxy", "")
    url = f"http://{host}:{endpoint.server_port}"
    save_settings(app.home, embedding_url=url)
    reach(app, "ready")
    assert endpoint.requested[0] == (url if proxied else "") + "/embeddings"


def test_without_consent_a_missing_model_is_off_and_says_how_to_get_it(app, monkeypatch, tmp_path):
    for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / name))
    say(app, "one")
    assert "remora setup" in reach(app, "off").detail
    assert work(app) == 0
