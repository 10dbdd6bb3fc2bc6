from remora.interfaces.protocols import exomind, hindsight, honcho
from tests.protocols.direct import send

HONCHO, HINDSIGHT = "/v3/workspaces/notes", "/v1/default/banks/notes"
PAIR = {"observer_id": "deepseek", "observed_id": "user"}


def test_what_a_peers_client_writes_waits_for_the_server_and_is_read_from_there(laptop, laptops, alice, network):
    network.cut()
    message = {"content": "Walruses swim", "peer_id": "user"}
    send(laptop.agent, honcho, f"POST {HONCHO}/sessions/s/messages", {"messages": [message]})
    [waiting] = send(
        laptop.agent, honcho, f"POST {HONCHO}/conclusions", {"conclusions": [{"content": "Feeds walruses", **PAIR}]}
    )
    assert waiting["content"] == "Feeds walruses"
    send(
        laptop.agent,
        hindsight,
        f"POST {HINDSIGHT}/memories",
        {"items": [{"content": "Walruses dive", "document_id": "d"}]},
    )
    assert send(laptop.agent, exomind, "POST /ingest/async", {"content": "Walruses bask"})["job_id"] > 0
    network.mend()

    stored = set(laptop.finds("walruses", all_projects=True))
    assert len(stored) == 4
    assert set(laptops(alice).finds("walruses", all_projects=True)) == stored
    context = send(laptop.agent, honcho, f"GET {HONCHO}/sessions/s/context?peer_target=user&peer_perspective=deepseek")
    assert [each["content"] for each in context["messages"]] == ["Walruses swim"]
    assert "Feeds walruses" in context["peer_representation"]
    recalled = send(laptop.agent, hindsight, f"POST {HINDSIGHT}/memories/recall", {"query": "dive"})["results"]
    assert recalled[0]["text"] == send(laptop.agent, hindsight, f"GET {HINDSIGHT}/documents/d")["original_text"]
    assert "Walruses dive" in send(laptop.agent, hindsight, f"POST {HINDSIGHT}/reflect", {"query": "dive"})["text"]
    assert send(laptop.agent, exomind, "GET /search?q=bask")["results"][0]["snippet"] == "Walruses bask"
