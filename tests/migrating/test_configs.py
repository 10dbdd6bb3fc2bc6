"""Which address and key are chosen. Nothing here makes a request."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remora.errors import Invalid
from remora.migrating.configs import config_for
from tests.migrating.conftest import save

HERE, THERE = "https://memory.example", "https://other.example"
FILES = {
    "honcho": (".honcho/config.json", "baseUrl", "apiKey", "HONCHO_URL", "HONCHO_API_KEY"),
    "hindsight": (".hindsight/coding-agent.json", "apiUrl", "apiToken", "HINDSIGHT_API_URL", "HINDSIGHT_API_TOKEN"),
    "exomind": (".exomind/config.json", "base_url", "api_key", "EXOMIND_BASE_URL", "EXOMIND_API_KEY"),
}


def chosen(source, url=None, key=None):
    config = config_for(source, url, key)
    return config.url, config.key


@pytest.mark.parametrize("source", FILES)
def test_a_saved_key_goes_only_to_its_own_address(source, user_folder, monkeypatch):
    file, url, key, url_variable, _ = FILES[source]
    save(user_folder / file, "\ufeff" + json.dumps({url: HERE + "/", key: "saved"}))
    assert chosen(source) == chosen(source, HERE) == (HERE, "saved")
    assert chosen(source, "https://MEMORY.example:443")[1] == "saved"
    for other in (THERE, "http://memory.example", HERE + ":8443", HERE + "/tenant", HERE + ".example"):
        assert chosen(source, other) == (other, "")
    assert HERE in config_for(source, THERE).why_no_key and "saved" not in repr(config_for(source, HERE))
    assert chosen(source, THERE, "typed") == (THERE, "typed")
    monkeypatch.setenv(url_variable, THERE)
    assert chosen(source) == (THERE, "")


@pytest.mark.parametrize("source", FILES)
def test_a_key_in_a_variable_goes_to_the_configured_address_or_else_the_one_given(source, user_folder, monkeypatch):
    file, url, _, url_variable, key_variable = FILES[source]
    monkeypatch.setenv(key_variable, "loose")
    assert chosen(source, THERE) == (THERE, "loose")
    save(user_folder / file, {url: HERE})
    assert (chosen(source), chosen(source, THERE)) == ((HERE, "loose"), (THERE, ""))
    monkeypatch.setenv(url_variable, THERE)
    assert (chosen(source), chosen(source, HERE)) == ((THERE, "loose"), (HERE, ""))


@pytest.mark.parametrize("source", FILES)
def test_a_key_saved_without_an_address_is_for_the_tools_own_service(source, user_folder):
    file, _, key, *_ = FILES[source]
    with pytest.raises(Invalid, match=f"remora import {source} URL"):
        chosen(source)
    save(user_folder / file, {key: "saved"})
    assert chosen(source, THERE) == (THERE, "") and chosen(source)[1] == "saved"


@pytest.mark.parametrize(
    ("source", "section", "host"),
    [("hindsight", "harnesses", {"apiUrl": THERE}), ("honcho", "hosts", {"endpoint": {"baseUrl": THERE}})],
)
def test_dshs_section_of_a_file_comes_first(source, section, host, user_folder):
    file, url, key, *_ = FILES[source]
    save(user_folder / file, {url: HERE, key: "root", section: {"dsh": host | {key: "own"}}})
    assert (chosen(source), chosen(source, HERE)) == ((THERE, "own"), (HERE, "root"))


def test_a_plugins_row_in_a_dsh_profile_is_read(monkeypatch):
    monkeypatch.setenv("MY_KEY", "from-variable")
    row = (
        f"- id: honcho-memory\n  config:\n    baseUrl: {HERE}\n    apiKey: !!js process.env.MY_KEY\n    userPeer: lin\n"
    )
    save(Path(os.environ["DSH_HOME"], "profiles/web/cordis.patch.yml"), row)
    assert chosen("honcho") == (HERE, "from-variable") and config_for("honcho", None).users == ("lin",)


def test_hindsights_daemon_and_its_cli_are_found(user_folder):
    save(user_folder / ".hindsight/config", f'api_url = "{HERE}"\napi_key = "cli"\n')
    save(user_folder / ".hindsight/coding-agent.json", {"serverMode": "daemon", "apiPort": 9100})
    assert (chosen("hindsight"), chosen("hindsight", HERE)) == (("http://127.0.0.1:9100", ""), (HERE, "cli"))


def test_errors_name_the_file_and_never_repeat_a_secret():
    patch = save(Path(os.environ["DSH_HOME"], "cordis.patch.yml"), "- config:\n    apiKey: sesame: x\n")
    attempts = [("honcho", HERE), ("hindsight", "https://me:sesame@memory.example"), ("hindsight", HERE, "sesame\nx")]
    for attempt, says in zip(attempts, (f"{patch} cannot be read (line 2)", "no user name", "character"), strict=True):
        with pytest.raises(Invalid) as error:
            chosen(*attempt)
        assert says in str(error.value) and "sesame" not in str(error.value)


NAMES = st.sampled_from(
    "hosts harnesses dsh auth endpoint baseUrl apiUrl base_url apiKey apiPort serverMode mapPathToBank bankId".split()  # noqa: SIM905
)
LEAVES = st.none() | st.integers() | st.floats() | st.text(max_size=6) | st.sampled_from([HERE, "daemon", "http://["])


@given(
    st.sampled_from(list(FILES)), st.recursive(LEAVES, lambda e: st.dictionaries(NAMES, e) | st.lists(e), max_leaves=8)
)
def test_any_file_gives_a_config_or_a_clear_error_and_no_key_for_another_address(user_folder, source, content):
    save(user_folder / FILES[source][0], json.dumps(content))
    try:
        assert chosen(source, THERE) == (THERE, "")
    except Invalid as error:
        assert source in str(error)
