"""Real services all round, with the real DSH on one of the machines."""

import pytest

from remora.client import Client
from tests.dsh.harness import Machine, RunningDsh, eventually
from tests.remote.network import TeamServer
from tests.repository.repos import Repo

SAID = "The staging database listens on port 6543 behind pgbouncer."
QUESTION = "Which port does the staging database listen on?"
OFFLINE = "灰度发布前要先备份订单数据库，再通知值班同学。"


@pytest.fixture
def server(tmp_path):
    own = TeamServer(tmp_path / "server")
    yield own
    own.kill()


def test_a_dsh_turn_is_recalled_on_the_other_machine_also_across_an_outage(server, network, tmp_path, cli, workspace):
    token, origin = server.owner.call("add_person", name="alice")["token"], Repo(tmp_path / "origin")
    origin.commit("Begin")
    with Machine(tmp_path / "desk") as desk:
        here, there = Repo(desk.workspace("shop"), origin).top, Repo(workspace, origin).top
        desk.remora("login", network.url, "--token", token, "--workspace", str(here))
        assert "remora link" in cli("login", network.url, stdin=f"{token}\n").stdout
        cli("link", "shop")
        laptop = Client(as_agent=True)

        def recalled(query):
            session = f"s{len(network.requests)}"
            return laptop.call("recall", workspace=there, session=session, query=query)["text"]

        with RunningDsh(desk) as dsh:
            chat = dsh.chat(here)
            chat.say(SAID)
            eventually(lambda: SAID in recalled(QUESTION))
            assert SAID in dsh.chat(here).say(QUESTION).prompt

            network.cut()
            server.kill()
            chat.say(OFFLINE)
            eventually(lambda: desk.call("status")["waiting"])
            assert recalled(QUESTION) == ""
        assert "cannot be reached" in cli("doctor", check=False).stdout
        server.start()
        network.mend()
        eventually(lambda: OFFLINE in recalled("灰度发布前要做什么？"), 120)
        eventually(lambda: not desk.call("status")["waiting"])
        assert all(token not in log.read_text(encoding="utf-8") for log in desk.home.log.parent.iterdir())
