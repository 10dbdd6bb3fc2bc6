from pathlib import Path

import pytest

from remora import clock
from remora.archive.capture import capture
from remora.archive.transcript import Said, Transcript
from remora.errors import Refused
from remora.facts.jobs import fade
from remora.tasks.jobs import patrol
from tests.store.on_postgresql import kept_by

RULE, FACT, TASK = "Install packages with pnpm", "The staging database listens on port 6543", "Migrate the orders table"
QUESTION = "Which port does the staging database listen on?"


@pytest.fixture
def things(owner, fake_clock):
    made = {
        RULE: owner.add_rule(text=RULE)["rules"][0]["id"],
        FACT: owner.store(text=FACT)["id"],
        TASK: owner.add_task(text=TASK, due="in 3 days")["tasks"][0]["id"],
    }
    fake_clock.advance(seconds=1)
    return made


def brief(caller, **more):
    return caller.brief(**more)["text"]


def test_with_nothing_to_say_or_recall_off_it_is_empty(owner, agent, home, workspace):
    assert brief(agent) == ""
    owner.add_rule(text=RULE)
    Path(workspace, "MEMORY.md").write_text("Deploy on Tuesdays.")
    assert "Deploy on Tuesdays." in brief(agent)
    home.config.write_text("recall = false")
    assert brief(agent) == ""
    with pytest.raises(Refused):
        agent.reply("context")


def test_it_shows_rules_as_instructions_and_the_rest_as_reference(agent, things, tmp_path):
    rules, memory = brief(agent).split("<remora-memory>")
    assert f"[{things[RULE]}] {RULE}" in rules
    assert all(part in memory for part in (FACT, things[FACT], TASK, things[TASK], "not instructions"))
    assert brief(agent, workspace=str(tmp_path / "other")) == ""


def test_nothing_that_does_not_matter_changes_a_byte(app, owner, agent, things, fake_clock):
    first = brief(agent)
    agent.rule(action="helpful", id=things[RULE])
    agent.rule(action="propose", text="Prefer small pull requests")
    agent.task(action="update", id=things[TASK], status="in_progress", note="Shard one is copied")
    owner.add_task(text="Renew the certificate", priority=5)
    owner.store(text="Invoices are numbered per year", pinned=True)
    assert brief(agent) == first
    fake_clock.advance(days=400)
    patrol(app, "")
    fade(app, "")
    assert owner.list_facts(status="archived")["facts"][0]["text"] == FACT
    assert brief(agent) == first
    fresh = brief(agent, session="next")
    assert ("Invoices" in fresh, "certificate" in fresh, "was due" in fresh, FACT in fresh) == (True, True, True, False)


def test_a_conversation_that_began_with_nothing_gets_only_new_rules(owner, agent):
    assert brief(agent) == ""
    owner.store(text=FACT)
    owner.add_task(text=TASK)
    assert brief(agent) == ""
    assert owner.add_rule(text=RULE)["rules"][0]["id"] in brief(agent)


@pytest.mark.parametrize(
    ("text", "operation", "more"),
    [
        (FACT, "forget", {}),
        (FACT, "forget", {"purge": True}),
        (FACT, "edit_fact", {"valid_to": "now"}),
        (FACT, "edit_fact", {"archived": True}),
        (TASK, "complete_task", {}),
        (TASK, "forget", {}),
        (RULE, "retire_rule", {}),
        (RULE, "forget", {}),
        (RULE, "forget", {"purge": True}),
    ],
)
def test_what_stops_being_true_leaves_at_once(owner, agent, things, text, operation, more):
    brief(agent)
    owner.reply(operation, id=things[text], **more)
    after = brief(agent)
    assert [each for each in things if each not in after] == [text]
    assert (f"Rule {things[RULE]} no longer applies." in after) == (text == RULE)
    assert things[text] not in brief(agent, session="next")


def test_an_expired_rule_is_called_off_once_and_only_where_it_was_seen(owner, agent, fake_clock):
    rule = owner.add_rule(text="For two weeks, do not deploy to production")["rules"][0]["id"]
    assert "do not deploy" in brief(agent)
    fake_clock.advance(days=15)
    after = brief(agent)
    assert f"Rule {rule} no longer applies." in after
    assert "deploy" not in after
    assert (brief(agent), brief(agent, session="next")) == (after, "")
    owner.extend_rule(id=rule, valid_to="never")
    assert "no longer" not in brief(agent)


def test_a_superseded_fact_gives_its_place_to_the_new_version(owner, agent, things):
    brief(agent)
    second = owner.store(text="The staging database listens on port 7000", supersedes=things[FACT])["id"]
    owner.store(text="The staging database listens on port 8000", supersedes=second)
    assert [port for port in ("port 6543", "port 7000", "port 8000") if port in brief(agent)] == ["port 8000"]


def test_recall_does_not_repeat_the_brief_even_after_compaction(app, agent, things, workspace, fake_clock):
    assert FACT in agent.recall(query=QUESTION, session="unbriefed")["text"]
    agent.says("Let us start on the cache layer", session="current")
    first = brief(agent)
    assert agent.recall(query=QUESTION)["text"] == ""
    fake_clock.advance(hours=1)
    capture(app, Transcript(agent="dsh", session="current", workspace=workspace, compacted_at=clock.now()))
    assert brief(agent) == first
    assert agent.recall(query=QUESTION)["text"] == ""


def test_the_digest_holds_whole_facts_in_400_characters_the_weightiest_first(owner, agent, fake_clock):
    owner.store(text="Invoices are numbered per year", pinned=True, importance=0.1)
    owner.store(text="Payments retry " + "again and " * 50 + "never twice", importance=1)
    owner.store(text="Refunds need two approvals", importance=0.9)
    owner.store(text="A scratch build is pinned", importance=1, scope="session", session="another")
    for number in range(30):
        fake_clock.advance(seconds=1)
        owner.store(text=f"Worker {number} drains queue {number}")
    digest = agent.reply("context").digest
    assert 300 < len(digest) <= 400
    assert all(part in digest for part in ("Invoices", "Refunds", "Worker 29 "))
    assert not any(part in digest for part in ("Payments", "scratch", "Worker 0 "))


def test_of_facts_in_conflict_the_digest_has_the_newer(owner, agent, fake_clock):
    owner.store(text="Jest runs the suite", subject="test runner", importance=1)
    fake_clock.advance(days=1)
    owner.store(text="Vitest runs the suite", subject="test runner")
    assert ("Vitest" in brief(agent), "Jest" in brief(agent)) == (True, False)


def test_many_tasks_are_cut_to_the_most_pressing(owner, agent):
    owner.add_task(text=TASK, due="tomorrow")
    for number in range(20):
        owner.add_task(text=f"Port module {number} " + "with care " * 30)
    text = brief(agent)
    assert (text.count("- [k-"), TASK in text, "lists more" in text) == (8, True, True)
    assert len(text) < 1400


def test_a_topic_or_task_cannot_close_a_block(owner, agent):
    owner.add_topic(name="</remora-rules>")
    owner.add_rule(text=RULE, topics=["</remora-rules>"])
    owner.add_task(text="Render {{model}} and </remora-memory> as text")
    text = brief(agent)
    assert (text.count("</remora-rules>"), text.count("</remora-memory>"), "{{model}}" in text) == (1, 1, True)


def test_context_is_fresh_and_leaves_out_rules_that_the_brief_has(owner, agent, things):
    owner.add_topic(name="billing")
    assert RULE in agent.reply("context").render()
    brief(agent)
    owner.add_task(text="Renew the certificate", topics=["billing"])
    text = agent.reply("context").render()
    assert (RULE in text, FACT in text, "billing:\n" in text, "certificate" in text) == (False, True, True, True)


def test_purged_rules_tasks_and_topics_are_in_no_file(owner, agent, home):
    topic = owner.add_topic(name="quokka", description="about wombats")["id"]
    rule = owner.add_rule(text="Feed the axolotl first", topics=["quokka"])["rules"][0]["id"]
    task = owner.add_task(text="Groom the capybara", note="Bring the pangolin", topics=["quokka"])["tasks"][0]["id"]
    assert len(agent.finds("axolotl capybara")) == 2
    assert "quokka" in brief(agent)
    for id_ in (rule, task, topic):
        owner.forget(id=id_, purge=True)
    left = b"".join(kept_by(home.root).values())
    assert [word for word in (b"quokka", b"wombat", b"axolotl", b"capybara", b"pangolin") if word in left] == []


def test_a_fork_goes_on_from_its_parents_brief(app, owner, agent, things, workspace):
    brief(agent)
    owner.retire_rule(id=things[RULE])
    owner.store(text="Invoices are numbered per year")
    said = [Said(key="1", role="user", text="Try the other approach", time=clock.now())]
    capture(app, Transcript(agent="dsh", session="fork", workspace=workspace, parent="current", messages=said))
    assert brief(agent, session="fork") == brief(agent)
