import pytest
from honcho import Honcho
from honcho.http.exceptions import AuthenticationError, NotFoundError, UnprocessableEntityError

from tests.dsh.harness import eventually


@pytest.fixture
def honcho(served, bank):
    return Honcho(base_url=served.url, api_key=served.agent_token, workspace_id=bank)


@pytest.fixture
def talk(honcho):
    alice, tutor, session = honcho.peer("alice"), honcho.peer("tutor-bot"), honcho.session("monday")
    session.add_peers([alice, tutor])
    said = session.add_messages(
        [
            alice.message("I practise the cello before breakfast", created_at="2026-03-02T07:00:00Z"),
            tutor.message("Scales on the cello first, then the sonata", created_at="2026-03-02T07:01:00Z"),
            alice.message("周末我去杭州看西湖", created_at="2026-03-02T07:02:00Z"),
        ]
    )
    honcho.session("tuesday").add_messages(alice.message("The cello needs a new bridge"))
    return alice, tutor, session, said


def contents(items):
    return [each.content for each in items]


def test_the_official_client_stores_lists_and_searches_messages(honcho, talk):
    alice, tutor, session, said = talk
    listed = list(session.messages(size=2))
    assert [(e.id, e.peer_id, e.content, e.created_at) for e in listed] == [
        (e.id, e.peer_id, e.content, e.created_at) for e in said
    ]
    assert contents(session.messages(reverse=True, filters={"peer_id": "alice"})) == contents([said[2], said[0]])
    assert [(e.id, e.session_id) for e in honcho.search("西湖", limit=1)] == [(said[2].id, "monday")]
    assert {e.session_id for e in honcho.search("cello")} == {"monday", "tuesday"}
    assert {e.session_id for e in session.search("cello")} == {"monday"}
    assert contents(tutor.search("cello")) == [said[1].content]
    assert {e.peer_id for e in honcho.search("cello", filters={"peer_id": "alice"})} == {"alice"}
    assert [e.id for e in honcho.peers()] == [e.id for e in session.peers()] == ["alice", "tutor-bot"]
    assert [e.id for e in honcho.sessions(size=1)] == [e.id for e in alice.sessions()] == ["monday", "tuesday"]
    assert [e.id for e in tutor.sessions()] == ["monday"]


def test_a_found_message_is_whole_and_in_no_other_workspace(served, honcho):
    text = "Filler about nothing much. " * 400 + "The ferry leaves at noon."
    honcho.session("long").add_messages(honcho.peer("alice").message(text))
    assert contents(honcho.search("ferry")) == [text]
    assert Honcho(base_url=served.url, api_key=served.agent_token, workspace_id="other").search("ferry") == []


def test_what_was_written_is_ordinary_memory(served, bank, talk):
    [hit] = served.native("search", bank, query="sonata", limit=1)["hits"]
    assert (hit["role"], hit["speaker"], hit["session"]) == ("assistant", "tutor-bot", "monday")
    served.native("forget", bank, id=hit["id"], purge=True)
    assert talk[2].search("sonata") == []
    assert talk[2].messages().total == 2


def test_conclusions_keep_their_observer_and_subject(honcho, talk):
    alice, tutor, session, _ = talk
    [own] = alice.conclusions.create([{"content": "Prefers green tea", "session_id": "monday"}])
    [seen] = tutor.conclusions_of(alice).create([{"content": "Rushes the tea break"}])
    [bobs] = honcho.peer("bob").conclusions.create([{"content": "Prefers green tea"}])
    assert [e.id for e in alice.conclusions.query("tea")] == [e.id for e in alice.conclusions.list()] == [own.id]
    assert [(e.id, e.observer_id) for e in tutor.conclusions_of(alice).query("tea")] == [(seen.id, "tutor-bot")]
    assert alice.conclusions.list(session=session).total == 1
    assert alice.conclusions.list(session="tuesday").total == 0
    assert alice.conclusions.query("tea", filters={"session_id": "tuesday"}) == []
    assert {e.id for e in honcho.conclusions.list()} == {own.id, seen.id, bobs.id}
    alice.conclusions.delete(own.id)
    assert alice.conclusions.list().total == 0
    assert honcho.peer("bob").conclusions.list().total == 1


def test_context_has_the_latest_messages_that_fit_and_the_peers_view(honcho, talk):
    alice, tutor, session, said = talk
    alice.conclusions.create([{"content": "Prefers green tea"}])
    tutor.conclusions_of(alice).create([{"content": "Rushes the slow movement"}])
    assert [e["role"] for e in session.context().to_openai(assistant=tutor)] == ["user", "assistant", "user"]
    assert contents(session.context(tokens=said[2].token_count + 1).messages) == [said[2].content]
    known = session.context(peer_target="alice", peer_perspective="tutor-bot").peer_representation
    assert "green tea" in known and "slow movement" in known
    assert "slow movement" not in alice.representation()
    assert tutor.context(target=alice, search_query="tea", max_conclusions=1).representation.endswith("green tea")
    eventually(lambda: any("Prefers green tea" in line for line in alice.get_card() or []))
    assert session.summaries().short_summary is None


def test_chat_gives_evidence_without_a_model(honcho, talk):
    alice, _, session, _ = talk
    assert "new bridge" in alice.chat("What does the cello need?")
    within = alice.chat("What about the cello?", session=session)
    assert "before breakfast" in within and "new bridge" not in within
    assert "new bridge" in alice.chat("What does the cello need?", session="tuesday")


def test_chat_gives_the_models_answer(talk, served_model):
    served_model.answers("ask", lambda asked: {"answer": "A bridge.", "sources": [asked.number("new bridge")]})
    assert talk[0].chat("What does the cello need?").startswith("A bridge.")


def test_the_official_client_raises_its_own_errors(served, honcho, talk):
    alice, _, session, _ = talk
    with pytest.raises(AuthenticationError, match="token"):
        Honcho(base_url=served.url, api_key="wrong", workspace_id="any").peer("alice")
    with pytest.raises(NotFoundError, match="does not support"):
        session.clone()
    for refused in (
        lambda: honcho.search("cello", filters={"metadata": {"topic": "music"}}),
        lambda: honcho.peers(filters={"id": "alice"}),
        lambda: honcho.peer("carol", metadata={"age": 30}),
        lambda: alice.conclusions.query("tea", distance=0.0),
        lambda: list(alice.chat_stream("Anything?")),
    ):
        with pytest.raises(UnprocessableEntityError, match="does not support"):
            refused()


def test_the_calls_of_dsh_honcho_memory(served, bank):
    def call(route, body=None, **query):
        return served.ok(route.replace(" W", f" /v3/workspaces/{bank}"), body, **query)

    assert served.ok("POST /v3/workspaces", {"id": bank})["id"] == bank
    for peer in ("user", "deepseek", "shared-knowledge"):
        assert call("POST W/peers", {"id": peer})["id"] == peer
    call("POST W/sessions", {"id": "dsh-1"})
    peers = {"user": {"observe_me": True, "observe_others": False}, "deepseek": {"observe_me": True}}
    assert call("POST W/sessions/dsh-1/peers", peers)["id"] == "dsh-1"
    noted = {"role": "user", "dsh_message_id": "a", "dsh_event_seq": 3, "memory_chunk": 1, "memory_chunks": 1}
    message = {
        "content": "灰度发布前先备份",
        "peer_id": "user",
        "created_at": "2026-05-01T10:00:00.000Z",
        "metadata": noted,
    }
    for _ in range(2):
        assert (
            served.send(f"POST /v3/workspaces/{bank}/sessions/dsh-1/messages", {"messages": [message]}).status_code
            == 201
        )
    for path in ("search", "sessions/dsh-1/search"):
        assert [e["content"] for e in call(f"POST W/{path}", {"query": "备份", "limit": 8})] == [message["content"]]

    views = {
        ("deepseek", "user"): "用户发布时喜欢看日志",
        ("shared-knowledge", "user"): "用户用蓝绿方式发布",
        ("shared-knowledge", "shared-knowledge"): "发布脚本在 tools 目录",
    }
    for (observer, observed), content in views.items():
        pair = {"observer_id": observer, "observed_id": observed}
        call("POST W/conclusions", {"conclusions": [{"content": content, **pair, "session_id": None}]})
    for (observer, observed), content in views.items():
        filters = {"filters": {"observer_id": observer, "observed_id": observed}}
        [found] = call("POST W/conclusions/query", {"query": "发布", "top_k": 8, **filters})
        assert call("POST W/conclusions/list", filters, page=1, size=10, reverse="true")["items"] == [found]
        assert found["content"] == content
    seen_by_dsh = served.native("search", bank, query="发布", kinds=["fact"], agent="dsh")["hits"]
    assert {(hit["text"], hit["role"]) for hit in seen_by_dsh} == {(text, "agent") for text in views.values()}

    asked = {"tokens": 1600, "summary": "true", "peer_target": "user", "peer_perspective": "deepseek"}
    asked |= {"limit_to_session": "false", "search_query": "发布", "search_top_k": 10, "max_conclusions": 10}
    context = call("GET W/sessions/dsh-1/context", **asked, include_most_frequent="true")
    assert len(context["messages"]) == 1
    assert "看日志" in context["peer_representation"] and "蓝绿" in context["peer_representation"]
    own = call("GET W/peers/deepseek/context", target="deepseek", search_query="发布", max_conclusions=6)
    assert own == {"peer_id": "deepseek", "target_id": "deepseek", "representation": "", "peer_card": None}
    question = {"target": "user", "session_id": "dsh-1", "query": "怎样发布", "reasoning_level": "low", "stream": False}
    assert "蓝绿" in call("POST W/peers/deepseek/chat", question)["content"]
    eventually(lambda: call("GET W/queue/status", session_id="dsh-1")["pending_work_units"] == 0)
    dream = {"observer": "deepseek", "observed": "user", "dream_type": "omni"}
    assert "language model" in served.refusal(409, f"POST /v3/workspaces/{bank}/schedule_dream", dream)


def test_a_dream_sends_the_conclusions_to_the_model(honcho, served_model):
    served_model.answers("observe", {"observations": []})
    served_model.answers("distil", {"rules": []})
    honcho.peer("user").conclusions.create([{"content": f"Ships by {way}"} for way in ("rail", "barge")])
    honcho.schedule_dream("user")
    eventually(lambda: any("Ships by barge" in asked.text for asked in served_model.asked("observe")))


def test_an_outdated_message_says_so(served, bank, honcho):
    user, session = honcho.peer("user"), honcho.session("ports")
    session.add_messages(user.message("Remember that the gateway port is 8080"))
    [old] = served.native("list_facts", bank)["facts"]
    served.native("store", bank, text="The gateway port is 9090", supersedes=old["id"])
    assert honcho.search("gateway port")[0].metadata["outdated_with"] == old["id"]
