"""Asking with a scripted model."""

import threading
from itertools import pairwise

import pytest

from remora.jobs.worker import Worker
from remora.settings import save_settings
from tests.llm.fake import Raw

QUESTION = "Which port does the API listen on?"


def citing(answer, *words, **more):
    return lambda asked: {"answer": answer, "sources": [asked.number(each) for each in words], **more}


def ids(reply):
    return [hit["id"] for hit in reply["evidence"]]


@pytest.fixture
def port(owner):
    owner.store(text="The admin API is closed to the outside")
    return owner.store(text="The API listens on port 8080")["id"]


def test_the_answer_comes_with_what_it_cites(model, agent, port):
    model.answers("ask", citing("Port 8080.", "8080"))
    reply = agent.reply("ask", query=QUESTION)
    assert (reply.outcome, reply.answer, [hit.id for hit in reply.evidence]) == ("answered", "Port 8080.", [port])
    assert port in reply.render()
    assert len(model.requests) == 1


def test_citations_that_were_never_shown_are_dropped(model, owner, port):
    def reply(asked):
        number = asked.number("8080")
        return {"answer": f"端口是8080[{number}]，见f-0123456789abcd和argv[7]。[99]", "sources": [number, 99, 0, -1]}

    model.answers("ask", reply)
    answer = owner.ask(query=QUESTION)
    assert answer["answer"] == f"端口是8080[{port}]，见(unknown id)和argv[7]。"
    assert ids(answer) == [port]


def test_it_says_when_memory_does_not_know(model, owner, port):
    model.answers("ask", {"answer": None, "sources": []})
    reply = owner.ask(query="Who wrote the API?")
    assert (reply["outcome"], reply["answer"]) == ("unknown", "Memory does not know.")


def test_a_quick_question_to_an_empty_memory_costs_nothing(model, owner):
    assert owner.ask(query=QUESTION, depth="quick")["outcome"] == "unknown"
    assert model.requests == []


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ({"answer": "Port 9999.", "sources": [99]}, "cited nothing"),
        ("I am a small model.", "unusable"),
        (Raw(401), "401"),
        (Raw(500), "500"),
    ],
)
def test_a_failing_model_leaves_the_evidence_and_the_reason(model, owner, port, reply, why):
    model.answers("ask", reply)
    answer = owner.ask(query=QUESTION)
    assert (answer["outcome"], ids(answer)[0]) == ("evidence", port)
    assert why in answer["answer"]
    assert "9999" not in answer["answer"]


def test_a_spent_budget_leaves_the_evidence(model, home, owner, port):
    save_settings(home, llm_daily_tokens=10)
    answer = owner.ask(query=QUESTION)
    assert (answer["outcome"], ids(answer)[0], model.requests) == ("evidence", port, [])
    assert "budget" in answer["note"]


@pytest.mark.parametrize(("depth", "calls"), [("quick", 1), ("normal", 3), ("deep", 6)])
def test_the_depth_bounds_the_loop_and_each_call_extends_the_last(model, owner, port, depth, calls):
    words = ["apple", "banana", "cherry", "damson", "elder", "fig", "grape"]
    for word in words:
        owner.store(text=f"Crate {word}")
    model.answers("ask", *({"answer": None, "search": [word]} for word in words))
    assert owner.ask(query=QUESTION, depth=depth)["outcome"] == "unknown"
    texts = [asked.text.rpartition("\n")[0] for asked in model.requests]
    assert len(texts) == calls
    assert all(later.startswith(earlier) and later != earlier for earlier, later in pairwise(texts))


def test_a_model_that_goes_round_in_circles_is_stopped(model, owner, port):
    model.answers("ask", {"answer": None, "search": ["port"]})
    owner.ask(query=QUESTION, depth="deep")
    assert len(model.requests) == 2


def test_pages_come_first_then_observations_facts_and_passages(model, owner, plant):
    owner.says("Maybe the gateway is slow?")
    owner.store(text="The gateway runs on Envoy")
    plant("The gateway fails after restarts", kind="observation", basis="pattern")
    page = owner.add_page(name="Edge", question="How is the edge built?")["page"]["id"]
    owner.edit_page(page=page, text="The gateway terminates TLS")
    model.answers("ask", citing("It terminates TLS.", "TLS"))
    assert owner.ask(query="gateway")["evidence"][0]["kind"] == "page"
    [asked] = model.asked("ask")
    numbers = [asked.number(words) for words in ("TLS", "restarts", "Envoy", "slow")]
    assert numbers == sorted(numbers)


def test_opening_a_fact_shows_its_history_and_the_past_never_passes_as_current(model, owner):
    old = owner.store(text="Tests run with Jest")["id"]
    between = owner.store(text="Tests run with Mocha", supersedes=old)["id"]
    new = owner.store(text="Tests run with Vitest", supersedes=between)["id"]
    model.answers("ask", lambda asked: {"open": [asked.number("Vitest")]}, citing("Jest.", "Jest"))
    reply = owner.ask(query="What do the tests run with?")
    first, second = model.requests
    assert "Jest" not in first.text
    assert 'NOT CURRENT (superseded): "Tests run with Jest"' in second.text
    assert reply["answer"] == f"Not current: Jest.\n{old} is superseded. Now: Tests run with Vitest [{new}]"
    assert ids(reply) == [old, new]


def test_an_outdated_message_is_marked_too(model, owner):
    owner.says("Right, and our tests run with Jest", role="assistant")
    owner.store(text="Tests run with Vitest", supersedes=owner.store(text="Tests run with Jest")["id"])
    model.answers("ask", citing("Jest.", "Right"))
    answer = owner.ask(query="What do the tests run with?")["answer"]
    assert answer.startswith("Not current: Jest.")
    assert "Now: Tests run with Vitest" in answer


def test_the_loop_reaches_nothing_that_is_out_of_bounds(model, owner, agent, plant, port):
    plant("The user hides port 1111", observer="codex")
    owner.store(text="The scratch port is 2222", scope="session", session="another")
    owner.store(text="The other client has port 3333", workspace="/other")
    owner.forget(id=owner.store(text="The old port was 4444")["id"])
    model.answers("ask", {"search": ["port 1111 2222 3333 4444"], "open": [1, 2], "profile": "user"})
    agent.ask(query=QUESTION + " <private>5555</private>", depth="deep")
    assert len(model.requests) == 2
    assert not any(str(digit) * 4 in asked.text for asked in model.requests for digit in range(1, 6))


def test_with_capture_off_an_agents_question_is_not_sent(model, owner, agent, port):
    owner.switch(level="project", capture=False)
    reply = agent.ask(query=QUESTION)
    assert (reply["outcome"], ids(reply)[0], model.requests) == ("evidence", port, [])


@pytest.mark.parametrize("purge", [False, True])
def test_what_is_forgotten_during_the_call_is_not_answered(model, owner, port, purge):
    def forget_first(asked):
        owner.forget(id=port, purge=purge)
        return citing("Port 8080.", "admin")(asked)

    model.answers("ask", forget_first)
    assert "8080" not in owner.reply("ask", query=QUESTION).render()


def test_a_slow_model_leaves_the_best_answer_so_far(model, owner, port):
    release = threading.Event()
    owner.store(text="Crate apple")
    model.answers(
        "ask", citing("Probably 8080.", "8080", search=["apple"]), lambda _: release.wait(30) and {"open": []}
    )
    try:
        reply = owner.ask(query=QUESTION, seconds=1.5)
        assert (reply["answer"], ids(reply)) == ("Probably 8080.", [port])
        assert "had not finished" in reply["note"]
        reply = owner.ask(query=QUESTION, seconds=0.1)
        assert (reply["outcome"], ids(reply)[0]) == ("evidence", port)
    finally:
        release.set()


def objecting(text, words):
    unfounded = {"objection": "Unfounded", "sources": [99]}
    return lambda asked: {"objections": [{"objection": text, "sources": [asked.number(words)]}, unfounded]}


def test_the_critical_mode_runs_thesis_antithesis_and_synthesis(model, owner, port):
    model.answers("ask", citing("Anyone reaches it on 8080.", "8080"))
    model.answers("challenge", objecting("Not the admin part.", "admin"))
    model.answers("reconcile", citing("8080, less the admin part.", "8080"))
    reply = owner.ask(query=QUESTION, critical=True)
    assert [asked.purpose for asked in model.requests] == ["ask", "challenge", "reconcile"]
    assert (reply["thesis"], reply["answer"]) == ("Anyone reaches it on 8080.", "8080, less the admin part.")
    assert reply["objections"] == [{"text": "Not the admin part.", "ids": ids(reply)[1:]}]
    assert "Unfounded" not in model.requests[-1].text


def test_a_thesis_without_objections_stands(model, owner, port):
    model.answers("ask", citing("8080.", "8080"))
    model.answers("challenge", {"objections": []})
    assert owner.ask(query=QUESTION, critical=True)["answer"] == "8080."
    assert len(model.requests) == 2


def test_a_draft_takes_the_place_of_the_thesis_and_is_never_the_answer_unchecked(model, owner, port):
    model.answers("challenge", objecting("It is 8080.", "8080"), {"objections": []})
    model.answers("reconcile", citing("8080, not 3000.", "8080"), {"answer": None})
    reply = owner.ask(query=QUESTION, draft="It is 3000.")
    assert (reply["thesis"], reply["answer"], ids(reply)) == ("It is 3000.", "8080, not 3000.", [port])
    assert owner.ask(query=QUESTION, draft="It speaks gRPC.")["outcome"] == "unknown"
    assert model.asked("ask") == []


def test_a_page_that_matches_brings_its_lines(model, owner):
    owner.store(text="Envoy terminates TLS at the gateway")
    owner.add_page(name="Perimeter", question="gateway")
    model.answers("ask", citing("Envoy.", "Envoy"))
    assert owner.ask(query="perimeter", depth="quick")["answer"] == "Envoy."


def test_the_model_can_ask_for_a_profile_and_gets_its_own_view_only(model, app, agent, plant):
    plant("Prefers short replies", about="user", observer="dsh")
    plant("Prefers long replies", about="user", observer="codex")
    Worker(app).drain()
    model.answers("ask", {"profile": "user"}, citing("Brevity.", "short"))
    assert agent.ask(query="What is known about me?")["answer"] == "Brevity."
    assert "long replies" not in model.asked("ask")[-1].text
