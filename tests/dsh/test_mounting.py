"""The bundle where something it needs is absent."""

import json
import sys

from tests.dsh.harness import RunningDsh, eventually


def test_without_remora_dsh_works_and_says_once_how_to_install_it(own_machine):
    with RunningDsh(own_machine, env={"PATH": str(own_machine.root)}) as dsh:
        chat = dsh.chat(own_machine.workspace())
        chat.say("one")
        turn = chat.say("two")
    [notice] = dsh.notices()
    assert "remora setup" in notice
    assert "remora" not in json.dumps(turn.requests[0]["tools"])


def test_a_service_that_cannot_start_is_not_tried_at_every_turn(own_machine):
    attempts = own_machine.root / "attempts"
    command = [sys.executable, "-c", f"open({str(attempts)!r}, 'a').write('x'); raise SystemExit(3)"]
    own_machine.home.catalog.write_text(json.dumps({"command": command, "operations": []}))
    with RunningDsh(own_machine) as dsh:
        chat = dsh.chat(own_machine.workspace())
        for number in range(20):
            chat.say(f"turn {number}")
    [notice] = dsh.notices()
    assert "status 3" in notice
    assert 1 <= len(attempts.read_text()) < 8


def test_a_dsh_that_lacks_an_api_runs_without_memory_and_says_so(own_machine):
    bundle = own_machine.host.root / "profiles/sdk/node_modules/dsh-remora"
    wrapper = own_machine.root / "older_host.mjs"
    wrapper.write_text(
        f"import * as bundle from '{(bundle / 'index.js').as_uri()}'\n"
        "export const inject = bundle.inject\n"
        "export const apply = ctx => bundle.apply({ get: name => ctx.get(name), tools: ctx.tools, systemPrompt: {} })\n"
    )
    rows = {"id": "remora", "disabled": True}, {"insert": [{"id": "older-host", "name": str(wrapper)}]}
    with RunningDsh(own_machine, *rows) as dsh:
        dsh.chat(own_machine.workspace()).say("hello")
        [notice] = eventually(dsh.notices)
    assert "Memory is off" in notice
    assert "systemPrompt.context" in notice
