"""The two uses of asking that are off by default."""

import pytest

from remora.asking.first_prompt_operations import FirstAnswers
from remora.jobs.worker import Worker
from remora.settings import save_settings
from remora.tasks.jobs import patrol
from tests.asking.test_answers import QUESTION, citing
from tests.dsh.harness import eventually


@pytest.fixture
def port(model, owner):
    model.answers("ask", citing("Port 8080.", "8080"))
    return owner.store(text="The API listens on port 8080")["id"]


def collect(agent):
    return eventually(lambda: not (reply := agent.first_answer())["waiting"] and reply)["text"]


def test_by_default_a_first_prompt_goes_to_no_model(model, agent, port):
    assert agent.first_answer(query=QUESTION) == {"text": "", "waiting": False}
    assert model.requests == []


def test_the_first_real_prompt_is_answered_once(model, home, owner, agent, port):
    save_settings(home, answer_first_prompt=True)
    assert agent.first_answer(query="你好")["waiting"]
    owner.says("你好", QUESTION, session="current")
    assert agent.first_answer(query=QUESTION) == {"text": "", "waiting": True}
    text = collect(agent)
    assert text.startswith("<remora-memory>")
    assert f"Port 8080.\nSources: {port}" in text
    assert agent.first_answer(query="And the admin port?") == {"text": "", "waiting": False}
    assert len(model.asked("ask")) == 1


def test_a_conversation_under_way_is_not_answered(model, home, owner, agent, port):
    save_settings(home, answer_first_prompt=True)
    owner.says("Start on the cache layer", session="current")
    assert not agent.first_answer(query=QUESTION)["waiting"]
    assert model.requests == []


@pytest.mark.parametrize("feature", ["capture", "recall"])
def test_the_first_answer_obeys_the_switches(model, home, owner, agent, port, feature):
    save_settings(home, answer_first_prompt=True)
    owner.switch(level="project", **{feature: False})
    assert not agent.first_answer(query=QUESTION)["waiting"]
    assert model.requests == []


@pytest.mark.parametrize("change", ["forget", "supersede"])
def test_a_waiting_answer_goes_with_its_evidence(app, model, home, owner, agent, port, change):
    save_settings(home, answer_first_prompt=True)
    agent.first_answer(query=QUESTION)
    [begun] = app.part(FirstAnswers).values()
    assert begun.answer.result(30).outcome == "answered"
    owner.forget(id=port) if change == "forget" else owner.store(text="The API listens on 9090", supersedes=port)
    assert collect(agent) == ""


@pytest.fixture
def late(model, owner, fake_clock):
    owner.says("By the way, the certificate was renewed by Quillon last night.")
    owner.add_task(text="Renew the certificate", due="tomorrow")
    fake_clock.advance(days=3)
    model.answers("ask", citing("Quillon has done it.", "Quillon"))
    return owner.list_tasks()["tasks"][0]["id"]


def on_patrol(app):
    patrol(app, "")
    Worker(app).drain()


def test_by_default_the_patrol_asks_no_model(app, model, late):
    on_patrol(app)
    assert model.asked("ask") == []


def test_a_late_task_is_reviewed_once_and_stays_as_it_is(app, model, home, owner, late):
    save_settings(home, review_overdue_tasks=True)
    on_patrol(app)
    on_patrol(app)
    reply = owner.reply("read", id=late)
    assert "Quillon has done it. [m-" in reply.render()
    assert (reply.detail.task.status, reply.detail.task.late, len(model.asked("ask"))) == ("pending", True, 1)


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.parametrize("what", ["message", "session", "fact"])
def test_a_review_goes_with_its_evidence(app, home, owner, late, what, purge):
    save_settings(home, review_overdue_tasks=True)
    on_patrol(app)
    assert "done it" in owner.reply("read", id=late).render()
    message = owner.search(query="Quillon", kinds=["message"])["hits"][0]["id"]
    # The review does not cite this fact, but the message goes with it.
    fact = owner.store(text="The certificate was renewed by Quillon last night")["id"]
    owner.forget(id={"message": message, "session": "earlier", "fact": fact}[what], purge=purge)
    assert "done it" not in owner.reply("read", id=late).render()


def test_no_task_is_reviewed_where_memory_is_off(app, model, home, owner, late):
    save_settings(home, review_overdue_tasks=True)
    owner.switch(level="project", capture=False)
    on_patrol(app)
    assert model.asked("ask") == []
