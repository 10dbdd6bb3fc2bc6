"""The bundle as a package, and where something it needs is absent."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from remora.hosts.dsh.install import BUNDLE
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


@pytest.mark.skipif(not (shutil.which("npm") and shutil.which("pnpm")), reason="needs npm and pnpm")
def test_the_npm_package_added_with_dsh_plugin_add_finds_remora_on_the_path(own_machine):
    own_machine.host.uninstall()
    pack = [shutil.which("npm"), "pack", "--offline", str(BUNDLE)]
    subprocess.run(pack, cwd=own_machine.root, capture_output=True, check=True)
    own_machine.run_dsh("plugin", "--profile", "sdk", "add", str(next(own_machine.root.glob("dsh-remora-*.tgz"))))
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    config = {"id": "remora", "config": {"home": str(own_machine.home.root)}}
    with RunningDsh(own_machine, config, env={"PATH": path}) as dsh:
        chat = dsh.chat(own_machine.workspace())
        chat.say("Lighthouse audits run nightly.")
        eventually(lambda: own_machine.service() and own_machine.found(chat.workspace, "Lighthouse"))
        assert "nightly" in dsh.chat(chat.workspace).use("remora_search", query="Lighthouse")
