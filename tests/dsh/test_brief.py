"""The brief, in the real DSH with the real service."""

import re
from datetime import UTC, datetime, timedelta

from tests.dsh.harness import eventually

RULE = "For two weeks, do not deploy to production"


def test_a_rule_for_two_weeks_is_shown_then_called_off_and_a_new_conversation_never_sees_it(dsh, machine, workspace):
    machine.remora("rule", "add", RULE, "--workspace", str(workspace))
    [rule] = machine.call("list_rules", workspace=workspace)["rules"]
    chat = dsh.chat(workspace)
    assert RULE in chat.say("Start on the cache layer.").prompt
    assert "1 helpful" in chat.use("remora_rule", action="helpful", id=rule["id"])
    assert chat.say("Carry on with the cache layer.").contexts == []

    # The service runs on the real clock, so the expiry is brought forward instead.
    assert abs(datetime.fromisoformat(rule["valid_to"]) - datetime.now(UTC) - timedelta(weeks=2)) <= timedelta(days=1)
    soon = datetime.now(UTC) + timedelta(seconds=3)
    machine.call("extend_rule", workspace=workspace, id=rule["id"], valid_to=soon.isoformat())
    eventually(lambda: datetime.now(UTC) > soon)

    [snapshot] = chat.say("Finish the cache layer.").contexts
    assert f"Rule {rule['id']} no longer applies." in snapshot
    assert RULE not in snapshot
    assert chat.say("Now write its tests.").contexts == []
    prompt = dsh.chat(workspace).say("Can I deploy to production?").prompt
    assert RULE not in prompt
    assert rule["id"] not in prompt


def test_a_new_conversation_sees_an_open_task_and_can_complete_it(dsh, machine, workspace):
    machine.call("add_topic", workspace=workspace, name="数据库")
    first = dsh.chat(workspace)
    created = first.use("remora_task", action="create", text="把订单表迁移到新集群", topics=["数据库"])
    task = re.search(r"k-\w+", created)[0]
    assert first.say("Carry on with the cache layer.").contexts == []

    second = dsh.chat(workspace)
    assert f"数据库:\n- [{task}] 把订单表迁移到新集群" in second.say("早上好").prompt
    assert task in second.use("remora_context")
    second.use("remora_task", action="complete", id=task)
    assert task not in dsh.chat(workspace).say("早上好").prompt


def test_a_proposal_reaches_the_model_only_after_a_person_accepts_it(dsh, machine, workspace):
    chat = dsh.chat(workspace)
    rule = re.search(r"r-\w+", chat.use("remora_rule", action="propose", text="Render {{model}} as plain text"))[0]
    assert chat.say("Carry on with the templates.").contexts == []
    machine.remora("rule", "accept", rule, "--workspace", str(workspace))
    [snapshot] = chat.say("Finish the templates.").contexts
    assert f"[{rule}] Render {{{{model}}}} as plain text" in snapshot
