"""Duplicate facts and small talk."""

import json

import pytest

from remora.errors import Conflict, NotFound
from remora.interfaces.catalog import build_catalog
from tests.llm.fake import Raw

EVERY_PAIR = {"same": list(range(1, 31))}


def current(owner):
    return sorted(fact["text"] for fact in owner.list_facts()["facts"])


def store(owner, *texts):
    return [owner.store(text=text)["id"] for text in texts]


@pytest.mark.parametrize(
    "pair",
    [("The API uses Postgres", "Our API is currently using Postgres"), ("后端使用 Postgres", "后端目前采用 Postgres")],
)
def test_a_dry_run_by_default_and_each_merge_can_be_undone_for_good(owner, pair):
    store(owner, *pair)
    [planned] = owner.tidy()["facts"]
    assert (planned["change"], len(current(owner)), owner.list_tidyings()["changes"]) == (None, 2, [])
    [made] = owner.tidy(apply=True)["facts"]
    assert made | {"change": None} == planned
    assert len(current(owner)) == 1
    assert [each["id"] for each in owner.list_tidyings()["changes"]] == [made["change"]]
    owner.undo_tidying(id=made["change"])
    assert owner.tidy(apply=True)["facts"] == []
    assert len(current(owner)) == 2


@pytest.mark.parametrize(
    "pair",
    [
        ("The API uses Postgres", "The API uses Redis for caching"),
        ("The timeout is 30 seconds", "The timeout is 60 seconds"),
        ("The API is on 80 and the admin on 443", "The API is on 443 and the admin on 80"),
        ("we use pnpm", "we use yarn"),
        ("Alice owns billing", "Bob owns billing"),
        ("Will owns billing", "May owns billing"),
        ("The agent is written in Go", "The agent is written in Make"),
        ("Billing calls Search", "Search calls Billing"),
        ("Deploy on Fridays", "Don't deploy on Fridays"),
        ("Tests run with Jest", "Tests never run with Jest"),
        ("张三负责支付", "李四负责支付"),
        ("重试三次", "重试五次"),
        ("周五发布", "周五不发布"),
    ],
)
def test_a_number_a_name_or_a_negation_keeps_facts_apart_whatever_the_model_says(model, owner, pair):
    model.answers("tidy", EVERY_PAIR)
    store(owner, *pair)
    assert owner.tidy(apply=True)["facts"] == []
    assert current(owner) == sorted(pair)


def test_without_a_model_a_doubtful_rewording_stays(owner):
    store(
        owner,
        "Hotfixes may skip review",
        "Hotfixes must skip review",
        "The user prefers Python",
        "The project uses Python",
    )
    assert owner.tidy()["facts"] == []


def test_a_model_confirms_a_rewording_once(model, owner):
    store(owner, "Commit messages are written in Chinese", "Commit messages must be in Chinese")
    store(owner, "Hotfixes may skip review", "Hotfixes must skip review")
    model.answers("tidy", lambda asked: {"same": [asked.number("Commit")]})
    assert len(owner.tidy()["facts"]) == len(owner.tidy(apply=True)["facts"]) == 1
    assert (len(current(owner)), len(model.asked("tidy"))) == (3, 1)


def test_a_failing_model_leaves_what_wording_can_tell(model, owner):
    store(
        owner,
        "The API uses Postgres",
        "Our API is using Postgres",
        "Hotfixes may skip review",
        "Hotfixes must skip review",
    )
    model.answers("tidy", Raw(500))
    reply = owner.tidy()
    assert len(reply["facts"]) == 1
    assert "500" in reply["notes"][0]


def test_an_edit_during_the_call_survives(model, owner):
    ids = store(owner, "Commit messages are written in Chinese", "Commit messages must be in Chinese")
    model.answers("tidy", lambda _: owner.edit_fact(id=ids[1], importance=0.9) and EVERY_PAIR)
    assert owner.tidy(apply=True)["facts"] == []


def test_the_users_wording_stays_and_views_and_projects_are_kept_apart(owner, agent, plant):
    plant("Our API is using Postgres")
    [kept] = store(owner, "The API uses Postgres")
    for text in ("The API runs with Postgres", "Our API currently uses Postgres"):
        plant(text, observer="codex")
    owner.store(text="The API is using Postgres", workspace="/other")
    assert [each["into"]["id"] for each in agent.dream(action="tidy")["tidied"]["facts"]] == [kept]
    assert owner.list_tidyings()["changes"] == []


def test_small_talk_leaves_search_but_not_its_transcript_and_an_answer_stays(owner):
    said = [("user", "Thanks a lot!"), ("assistant", "Shall I add Redis?"), ("user", "Yes"), ("user", "继续")]
    owner.ingest(session="s", messages=[{"key": text, "role": role, "text": text} for role, text in said])
    assert sorted(owner.tidy()["messages"].values()) == ["Thanks a lot!", "继续"]
    assert "Thanks a lot!" in owner.finds("thanks")
    change = owner.tidy(apply=True)["messages_change"]
    assert "Thanks a lot!" not in owner.finds("thanks")
    assert "Thanks a lot!" in owner.reply("read", id="s").render()
    assert [(each["id"], each["count"]) for each in owner.list_tidyings()["messages"]] == [(change, 2)]
    assert owner.undo_tidying(id=change)["restored"] == 2
    assert "Thanks a lot!" in owner.finds("thanks")
    assert owner.tidy()["messages"] == {}
    with pytest.raises(Conflict):
        owner.undo_tidying(id=change)
    with pytest.raises(NotFound):
        owner.undo_tidying(id="c-none")


def test_undoing_does_not_bring_back_a_forgotten_message(owner):
    owner.says("Thanks a lot!")
    reply = owner.tidy(apply=True)
    owner.forget(id=next(iter(reply["messages"])))
    owner.undo_tidying(id=reply["messages_change"])
    assert owner.finds("thanks") == []


def test_a_fact_that_is_small_talk_is_retired_unless_pinned(owner, plant):
    plant("好的，继续")
    plant("Thanks!", pinned=True)
    assert [each["why"] for each in owner.tidy(apply=True)["facts"]] == ["retired"]
    assert current(owner) == ["Thanks!"]


def test_the_two_tools_are_small():
    tools = [each["tool"] for each in build_catalog()["operations"] if each["name"] in ("ask", "dream")]
    assert len(json.dumps(tools, ensure_ascii=False, separators=(",", ":"))) <= 850
