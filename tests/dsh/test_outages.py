"""The real DSH while the real service is absent, killed, hung or uninstalled."""

import json
import sys
import time
from contextlib import contextmanager

import pytest

from tests.dsh.harness import API_KEY, RunningDsh, eventually

FACT = "The staging database listens on port 6543 behind pgbouncer."
QUESTION = "Which port does the staging database listen on?"


@pytest.fixture
def machine(own_machine):
    own_machine.remora("start")
    return own_machine


@contextmanager
def unable_to_start(machine):
    catalog = machine.home.catalog.read_bytes()
    broken = json.loads(catalog) | {"command": [sys.executable, "-c", "raise SystemExit(1)"]}
    machine.home.catalog.write_text(json.dumps(broken))
    machine.kill_service()
    yield
    machine.home.catalog.write_bytes(catalog)


def greeted(machine, dsh, workspace):
    chat = dsh.chat(workspace)
    chat.say("Lighthouse audits run nightly.")
    eventually(lambda: machine.found(workspace, "Lighthouse"))
    return chat


def test_a_killed_service_is_started_again_without_the_hosts_key(machine, workspace):
    with RunningDsh(machine) as dsh:
        chat = greeted(machine, dsh, workspace)
        machine.kill_service()
        chat.say(FACT)
        assert API_KEY not in eventually(machine.service).environ().values()
        eventually(lambda: machine.found(workspace, "pgbouncer") == [FACT])
        assert FACT in dsh.chat(workspace).say(QUESTION).prompt


def test_the_service_starts_with_dsh_stays_while_it_is_open_and_then_leaves(machine):
    machine.remora("stop")
    with RunningDsh(machine, env={"REMORA_IDLE_MINUTES": "0.04"}):
        service = eventually(machine.service)
        time.sleep(7)
        assert machine.service() == service
    eventually(lambda: not machine.service())


def test_turns_complete_while_the_service_hangs_with_one_warning(machine, workspace):
    with RunningDsh(machine) as dsh:
        chat = greeted(machine, dsh, workspace)
        service = machine.service()
        service.suspend()
        chat.say(FACT)
        chat.say("Carry on.")
        service.resume()
        eventually(lambda: machine.found(workspace, "pgbouncer") == [FACT])
        assert FACT in dsh.chat(workspace).say(QUESTION).prompt
    warning, recovery = dsh.notices()
    assert "unavailable" in warning
    assert "working again" in recovery


def test_a_service_that_stays_hung_is_replaced(machine, workspace):
    with RunningDsh(machine) as dsh:
        chat = greeted(machine, dsh, workspace)
        hung = machine.service()
        hung.suspend()
        assert "did not confirm" in chat.command("/memory recall off")["text"]
        eventually(lambda: machine.service() not in (None, hung), seconds=60)
        assert "capture on, recall off" in chat.command("/memory")["text"]


def test_turns_taken_while_the_service_was_down_arrive_later_unless_memory_was_off(machine, workspace):
    with RunningDsh(machine) as dsh:
        greeted(machine, dsh, workspace)
    with unable_to_start(machine), RunningDsh(machine) as dsh:
        private = dsh.chat(workspace)
        assert "did not confirm" in private.command("/memory off")["text"]
        assert "Nothing was changed" in private.command("/memory on")["text"]
        private.say("The acquisition is codenamed Bluebird.")
        chat = dsh.chat(workspace)
        chat.say(FACT)
        assert "unavailable" in chat.use("remora_search", query="port")
    assert len(dsh.notices()) == 1
    machine.remora("start")
    eventually(lambda: machine.found(workspace, "pgbouncer") == [FACT])
    machine.remora("import", "dsh", str(machine.host.root))
    assert machine.found(workspace, "Bluebird") == []


def test_a_session_resumes_also_after_uninstalling(machine, workspace):
    machine.call("ingest", workspace=workspace, session="old", messages=[{"key": "1", "role": "user", "text": FACT}])
    with RunningDsh(machine) as dsh:
        chat = dsh.chat(workspace)
        assert chat.say(QUESTION, {"call": ("remora_search", {"query": "port"})}).recalled
    with RunningDsh(machine) as dsh:
        again = dsh.resume(chat).say(QUESTION)
        assert FACT in again.prompt
        assert again.recalled == []
    machine.host.uninstall()
    with RunningDsh(machine) as dsh:
        turn = dsh.resume(chat).say("Still there?")
    assert FACT in turn.prompt
    assert "remora_search" not in [tool["name"] for tool in turn.requests[0]["tools"] if not tool.get("defer_loading")]
