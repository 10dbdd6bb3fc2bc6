"""A client that is pointed at Remora sees what was imported from its old server."""

from honcho import Honcho

from remora.client import Client
from remora.migrating.configs import Config
from remora.migrating.moving import Move, Order
from tests.migrating import stand_ins


def move(served, source, peer, workspace):
    client = Client(served.home)
    assert (
        Move(client.call, client.home, Order(source, workspace), lambda *_, **__: None).from_server(Config(peer.url)).ok
    )


def test_a_honcho_client_sees_its_messages_and_conclusions(served, bank, workspace):
    with stand_ins.Honcho() as peer:
        peer.message(bank, "monday", "alice", "I practise the cello")
        peer.message(bank, "monday", "bob", "I play the oboe")
        peer.conclusion(bank, "deepseek", "alice", "Alice is a cellist", session_id="monday")
        move(served, "honcho", peer, workspace)
    honcho = Honcho(base_url=served.url, api_key=served.agent_token, workspace_id=bank)
    said = [(each.peer_id, each.content) for each in honcho.session("monday").messages()]
    assert said == [("alice", "I practise the cello"), ("bob", "I play the oboe")]
    assert [each.content for each in honcho.peer("deepseek").conclusions_of("alice").list()] == ["Alice is a cellist"]


def test_a_hindsight_client_goes_on_with_its_documents_and_transcripts(served, bank, workspace):
    with stand_ins.Hindsight() as peer:
        peer.document(bank, "gitlog:shop", "Added the cello module", tags=["source:git"])
        peer.conversation(bank, "s1", ("user", "Where is the oboe module?"))
        move(served, "hindsight", peer, workspace)
        path = f"/v1/default/banks/{bank}"
        assert [each["id"] for each in served.ok(f"GET {path}/documents", tags="source:git")["items"]] == [
            "gitlog:shop"
        ]
        transcript = peer.banks[bank]["documents"]["conversation:s1"]["original_text"]
        items = {"gitlog:shop": "Removed the cello module", "conversation:s1": transcript}
        served.ok(f"POST {path}/memories", {"items": [{"document_id": k, "content": v} for k, v in items.items()]})
        move(served, "hindsight", peer, workspace)
    found = [each["text"] for each in served.ok(f"POST {path}/memories/recall", {"query": "module"})["results"]]
    assert len(found) == 2 and any("Removed the cello" in text for text in found)
