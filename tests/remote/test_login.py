import json
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import closing

import pytest

from remora.errors import RemoraError
from remora.remote.server import address_of
from tests.remote.network import Network

FACT = "The staging database listens on port 6543."


def test_the_token_is_in_one_owner_only_file_and_in_no_reply(laptop, alice):
    laptop.store(text=FACT)
    shown = [laptop.status(), laptop.doctor(), laptop.show_config(), laptop.glance(), laptop.enter(alice)]
    assert alice.token not in json.dumps(shown) + repr(laptop.app.login)
    files = [file for file in laptop.app.home.root.rglob("*") if file.is_file()]
    assert [file for file in files if alice.token.encode() in file.read_bytes()] == [laptop.app.home.login]
    assert os.name == "nt" or laptop.app.home.login.stat().st_mode & 0o077 == 0


def test_a_wrong_token_or_the_owners_changes_nothing(laptop, alice, server, network):
    for token in ("remora_wrong", server.owner.address()["token"], "two words", "令牌"):
        with pytest.raises(RemoraError, match="token"):
            laptop.log_in(url=network.url, token=token)
    assert laptop.app.login.token == alice.token


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("Memory.Example.com/", "https://memory.example.com"),
        ("https://memory.example.com:443/remora/", "https://memory.example.com/remora"),
        ("http://localhost:8000", "http://localhost:8000"),
    ],
)
def test_an_address_has_one_spelling(given, meant):
    assert str(address_of(given, allow_http=False)) == meant


@pytest.mark.parametrize("url", ["ftp://example.com", "https://", "https://me:hunter2@example.com", "https://a:99999"])
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(RemoraError, match="address") as refusal:
        address_of(url, allow_http=True)
    assert "hunter2" not in str(refusal.value)


def test_plain_http_to_another_machine_needs_leave():
    with pytest.raises(RemoraError, match="--allow-http"):
        address_of("http://memory.example.com", allow_http=False)
    assert address_of("http://memory.example.com", allow_http=True).scheme == "http"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_private_ca_is_trusted_only_when_named(laptops, alice, server, tmp_path):
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    made = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext keyUsage=digitalSignature,keyCertSign"
    command = ["openssl", *made.split(), *extensions.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    laptop = laptops()
    with closing(Network(server, tls)) as secure:
        for ca, cause in ((None, "not trusted"), (str(key), "no private key")):
            with pytest.raises(RemoraError, match=cause):
                laptop.log_in(url=secure.url, token=alice.token, ca=ca)
        assert secure.requests == []
        laptop.log_in(url=secure.url, token=alice.token, ca=str(certificate))
        laptop.log_in(token=alice.token)
        assert laptop.store(text=FACT)["new"]


def test_a_home_that_is_not_logged_in_loads_no_client():
    script = "import sys, remora.assembly as a; a.load_declarations(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "remora.remote.operations" in loaded
    assert not {"httpx", "remora.remote.account"} & set(loaded)


def test_a_redirect_is_not_followed(laptops, alice, network):
    network.fault = lambda name: (307, {"location": f"{network.url}/v1/elsewhere"})
    with pytest.raises(RemoraError, match="redirects"):
        laptops(alice)
    assert [name for name, _ in network.requests] == ["whoami"]


def test_a_new_token_takes_effect_at_once_and_sends_what_waited(laptop, alice, server):
    laptop.says("Before the token was revoked.")
    [listed] = [each for each in server.owner.call("list_people")["people"] if each["name"] == alice.name]
    server.owner.call("revoke_token", id=listed["tokens"][0]["id"])
    assert laptop.store(text=FACT)["waiting"]
    assert laptop.glance()["trouble"] == "token"
    laptop.log_in(token=server.owner.call("issue_token", person=alice.name)["token"])
    assert laptop.status()["waiting"] == 0
    assert FACT in laptop.finds("staging database")


def test_what_waits_for_one_person_never_goes_to_another(laptop, alice, person, network):
    network.fault = lambda name: "drop" if name == "store" else None
    laptop.store(text=FACT)
    assert "have not reached" in laptop.enter(person())["notes"][0]
    network.mend()
    network.requests.clear()
    laptop.work()
    assert laptop.finds("staging database") == []
    assert FACT not in network.carried
    laptop.enter(alice)
    assert laptop.finds("staging database") == [FACT]


def test_another_persons_token_pasted_into_the_file_gets_nothing(laptop, alice, person, network):
    file = laptop.app.home.login
    file.write_text(file.read_text().replace(alice.token, f"{person().token}") + "\n")
    assert laptop.store(text=FACT)["waiting"]
    assert FACT not in network.carried


def test_a_damaged_login_stops_writes_until_it_is_replaced(laptop):
    laptop.app.home.login.write_text("{")
    with pytest.raises(RemoraError, match="damaged"):
        laptop.says("This must not go into the wrong memory.")
    laptop.log_out()
    assert laptop.finds("wrong memory") == []


def test_memory_from_before_the_login_is_neither_sent_nor_lost(laptops, alice, network):
    laptop = laptops()
    laptop.store(text=FACT)
    assert "remora upload" in laptop.enter(alice)["notes"][0]
    laptop.store(text="The staging cache is Redis.")
    laptop.work()
    assert laptop.finds("staging") == ["The staging cache is Redis."]
    assert "6543" not in network.carried
    laptop.log_out()
    assert laptop.finds("staging") == [FACT]
    assert not laptop.app.home.login.exists()


def test_upload_brings_it_up_when_confirmed_and_only_once(laptops, alice, network):
    laptop = laptops()
    laptop.says("We picked zebra stripes for the logo.", "The zebra passphrase is forgotten.")
    laptop.forget(id=laptop.search(query="passphrase")["hits"][0]["id"])
    laptop.store(text="I like zebra tabs.", scope="user")
    laptop.agent.store(text="The zebra build uses Gradle.")
    laptop.store(title="Runbook", text="Restart the zebra gently.")
    laptop.add_rule(text="Always feed the zebra first")
    laptop.add_task(text="Wash the zebra", due="2099-01-01")
    before = sorted(laptop.finds("zebra"))
    laptop.enter(alice)
    planned = laptop.upload(all=True)["projects"][0]["counts"]
    assert planned == {"conversation": 1, "fact": 1, "rule": 1, "task": 1, "document": 1}
    assert "zebra" not in network.carried
    for _ in range(2):
        assert [each["problems"] for each in laptop.upload(all=True, confirm=True)["projects"]] == [[], []]
        assert sorted(laptop.finds("zebra")) == before
    assert "passphrase" not in network.carried
    assert [each["authority"] for each in laptop.list_facts()["facts"] if "Gradle" in each["text"]] == ["agent"]


def test_a_home_that_serves_people_cannot_log_in(laptops, alice):
    laptop = laptops()
    laptop.add_person(name="carol")
    with pytest.raises(RemoraError, match="itself a server"):
        laptop.enter(alice)
