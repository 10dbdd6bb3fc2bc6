import pytest

from remora.client import Client
from remora.settings import load_settings, save_settings
from tests.dsh.harness import eventually


def test_a_key_is_read_from_the_input_and_the_spend_is_shown(cli, model):
    model.answers("test", {"ready": True})
    cli("model", "use", model.url, "small", "--key", stdin="sk-mine\n")
    assert "answers" in cli("model", "test").stdout
    assert model.requests[0].headers["authorization"] == "Bearer sk-mine"
    assert "small@127.0.0.1" in cli("status").stdout
    assert cli.json("usage")["usage"][0]["calls"] == 1


@pytest.mark.parametrize(
    ("options", "answer", "provider"), [(["--yes"], "dsh\n", "off"), ([], "y\n", "off"), ([], "dsh\n", "host")]
)
def test_setup_picks_a_provider_only_when_one_is_named(cli, home, tmp_path, options, answer, provider):
    (tmp_path / "dsh_home" / "profiles").mkdir(parents=True)
    assert "language model" in cli("setup", *options, stdin=answer, check=False).stdout
    assert load_settings(home).llm == provider


def test_work_that_waits_for_a_host_does_not_keep_the_service(cli, home, workspace):
    cli("model", "use", "host")
    messages = [{"key": "1", "role": "user", "text": "The database is Postgres."}]
    Client(home).call("ingest", workspace=workspace, session="s", messages=messages)
    assert cli.json("status")["awaiting_extraction"] == 1
    save_settings(home, idle_minutes=0.005)
    eventually(lambda: not home.owner_address.exists())
