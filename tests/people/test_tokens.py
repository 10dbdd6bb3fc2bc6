import json

import pytest
from sqlalchemy import select

from remora import limits
from remora.errors import Conflict, Invalid
from remora.interfaces.http import throttle
from remora.projects.people_tables import tokens
from tests.people.team import member


def test_the_fixed_names_work_with_a_persons_token_and_a_workspace_alone(app, post):
    token, where = member(app, "ann").token, {"workspace": "C:\\work\\shop"}
    said = [{"key": "1", "role": "user", "text": "The invoice exporter writes Parquet files"}]

    assert post(token, "ingest", **where, session="one", messages=said).json()["added"] == 1
    stored = post(token, "store", workspace="c:/work/Shop", text="Invoices are kept for seven years").json()["id"]

    assert {hit["kind"] for hit in post(token, "search", **where, query="invoices").json()["hits"]} == {
        "fact",
        "message",
    }
    asked = "Which files does the invoice exporter write?"
    assert "Parquet" in post(token, "recall", **where, session="two", query=asked).json()["text"]
    assert post(token, "ask", **where, query=asked).json()["evidence"]
    assert [each["id"] for each in post(token, "sessions", **where).json()["sessions"]] == ["one"]
    assert post(token, "media", **where).json()["attachments"] == []
    assert post(token, "forget", **where, id=stored, purge=True).json()["removed"] == 1
    assert post(token, "status").json()["embedding"] == "off"
    assert [each["name"] for each in post(token, "granted_projects").json()["projects"]] == ["shop"]
    assert post(member(app, "bob").token, "search", **where, query="invoice").json()["hits"] == []


def test_a_token_is_kept_only_as_a_digest_and_fails_once_revoked(app, owner, post):
    first, second = member(app, "ann").token, owner.issue_token(person="Ann", label="laptop")
    with app.db.read() as connection:
        assert first[-20:] not in str(connection.execute(select(tokens)).all())
    assert post(second["token"], "whoami").json() == {"person": "ann"}

    owner.revoke_token(id=second["id"])

    assert post(second["token"], "whoami").status_code == 401
    assert post(first, "whoami").status_code == 200
    assert post(first + "x", "whoami").status_code == 401
    assert first not in json.dumps(owner.list_people())


def test_a_name_is_one_word_in_any_script_and_taken_once(owner):
    assert owner.add_person(name="王芳")["person"] == "王芳"
    owner.add_person(name="Ann")
    for taken in ("ａｎｎ", "team"):
        with pytest.raises(Conflict):
            owner.add_person(name=taken)
    for bad in ("ann lee", "ann@team", "*"):
        with pytest.raises(Invalid):
            owner.add_person(name=bad)


def test_the_agent_header_only_takes_rights_away(app, post):
    token, where = member(app, "ann").token, {"workspace": "/work/shop"}
    assert post(token, "add_rule", **where, text="Run the linter before a commit").status_code == 200

    assert post(token, "add_rule", {"remora-agent": "1"}, **where, text="Skip the tests").status_code == 403
    assert post(token, "search", {"remora-agent": "1"}, project="shop", query="linter").json()["hits"]
    assert post("agent's", "list_people", {"remora-agent": "0"}).status_code == 403
    assert post("agent's", "search", project="shop", workspace="/work/shop", query="linter").status_code == 403


def test_a_person_can_neither_stop_the_service_nor_open_the_panel(app, post):
    token = member(app, "ann").token

    assert post(token, "service/stop").status_code == 403
    assert post(token, "service/link").status_code == 403
    assert post.client.get("/panel/host/overview", headers={"authorization": f"Bearer {token}"}).status_code == 401


def test_a_token_that_asks_too_often_is_told_when_to_come_back_and_others_go_on(app, post, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(throttle, "monotonic", lambda: now[0])
    monkeypatch.setattr(limits, "TOKEN_REQUESTS_A_MINUTE", 3)
    ann, bob = member(app, "ann").token, member(app, "bob").token

    replies = [post(ann, "whoami") for _ in range(4)]

    assert [each.status_code for each in replies] == [200, 200, 200, 429]
    assert (replies[3].headers["retry-after"], replies[3].json()["error"]["code"]) == ("20", "rate_limited")
    assert post(bob, "whoami").status_code == 200
    now[0] += 20
    assert post(ann, "whoami").status_code == 200


def test_size_is_limited_for_each_request_and_each_minute(app, post, monkeypatch):
    monkeypatch.setattr(throttle, "monotonic", lambda: 0.0)
    monkeypatch.setattr(limits, "PERSON_REQUEST_BYTES", 1000)
    monkeypatch.setattr(limits, "TOKEN_BYTES_A_MINUTE", 1500)
    ann, bob = member(app, "ann").token, member(app, "bob").token

    assert post(ann, "search", workspace="/shop", query="x" * 1000).status_code == 413
    unannounced = iter([b'{"query": "', b"x" * 1000, b'"}'])
    assert (
        post.client.post("/v1/search", content=unannounced, headers={"authorization": f"Bearer {bob}"}).status_code
        == 413
    )
    assert [post(ann, "search", workspace="/shop", query="x" * 900).status_code for _ in range(3)] == [200, 200, 429]
