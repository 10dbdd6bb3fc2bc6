"""What was imported is what the peer's own client then finds, and goes on from."""

from importlib import import_module

from tests.protocols.direct import send

HONCHO, HINDSIGHT, EXOMIND = (
    import_module(f"remora.interfaces.protocols.{e}") for e in ("honcho", "hindsight", "exomind")
)


def test_a_honcho_client_sees_its_messages_and_each_view(move, honcho, agent):
    honcho.message("dsh", "dsh-1", "deepseek", "Zebras have stripes", role="assistant")
    pairs = [("deepseek", "user"), ("shared-knowledge", "user"), ("shared-knowledge", "shared-knowledge"), ("al", "al")]
    for number, pair in enumerate(pairs):
        honcho.conclusion("dsh", *pair, f"Keeps {number + 2} zebras", session_id="dsh-1")
    move(honcho, chosen=False)
    [found] = send(agent, HONCHO, "POST /v3/workspaces/dsh/search", {"query": "stripes"})
    assert (found["peer_id"], found["session_id"]) == ("deepseek", "dsh-1")
    for number, (observer, observed) in enumerate(pairs):
        filters = {"observer_id": observer, "observed_id": observed, "session_id": "dsh-1"}
        found = send(
            agent, HONCHO, "POST /v3/workspaces/dsh/conclusions/query", {"query": "zebras", "filters": filters}
        )
        assert [each["content"] for each in found] == [f"Keeps {number + 2} zebras"]


def test_the_hindsight_engine_goes_on_from_its_documents(move, hindsight, agent):
    name, bank = "coding-agent::zoo", "/v1/default/banks/coding-agent%3A%3Azoo"
    hindsight.document(name, "gitlog:zoo", "Feed the zebras", tags=["source:git"])
    hindsight.conversation(name, "1", ("user", "Why stripes?"), ("assistant", "Against flies."))
    move(hindsight, chosen=False)
    for tag, id_ in (("source:git", "gitlog:zoo"), ("source:chat", "conversation:1")):
        assert [each["id"] for each in send(agent, HINDSIGHT, f"GET {bank}/documents?tags={tag}")["items"]] == [id_]
    item = {"content": "Groom the zebras", "document_id": "gitlog:zoo"}
    send(agent, HINDSIGHT, f"POST {bank}/memories", {"items": [item]})
    recalled = send(agent, HINDSIGHT, f"POST {bank}/memories/recall", {"query": "zebras"})["results"]
    assert [each["text"] for each in recalled] == ["Groom the zebras"]


def test_an_exomind_client_finds_its_entities(move, exomind, agent):
    exomind.entity("Redis", "内存键值数据库", aliases=["缓存库"])
    move(exomind, chosen=False)
    assert send(agent, EXOMIND, "GET /entities/Redis")["aliases"] == ["缓存库"]
    assert send(agent, EXOMIND, "GET /search?q=Redis")["results"]
