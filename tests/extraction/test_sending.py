"""What reaches the model, and when."""

import pytest

from remora.errors import Unavailable
from remora.llm import estimate_tokens
from remora.settings import save_settings
from tests.llm.fake import Raw

OLD = "2026-03-02T10:00:00+00:00"


def test_by_default_nothing_is_sent_even_with_keys_in_the_environment(talk, home, model, owner, monkeypatch):
    home.config.unlink()
    for prefix in ("OPENAI", "DEEPSEEK", "ANTHROPIC"):
        monkeypatch.setenv(f"{prefix}_API_KEY", "sk-ambient")
        monkeypatch.setenv(f"{prefix}_BASE_URL", model.url)
    talk.say("We deploy with Kamal.", "Noted.")
    assert not owner.try_model()["ok"]
    with pytest.raises(Unavailable, match="model use"):
        owner.extract_history(confirm=True)
    assert model.requests == []
    assert (owner.status()["pending"], owner.status()["model"]["provider"]) == (0, "off")


def test_history_is_sent_only_when_asked_after_an_estimate(talk, owner, model):
    messages = [{"key": "a", "role": "user", "text": "We deploy with Kamal.", "time": OLD}]
    owner.ingest(
        session="old",
        messages=[*messages, {"key": "b", "role": "assistant", "text": "Kamal it is, since May.", "time": OLD}],
    )
    talk.say("The database is Postgres.", session="old")
    estimate = owner.extract_history()
    talk.run()
    assert "Kamal" not in talk.sent
    assert (estimate["messages"], estimate["calls"], estimate["started"]) == (2, 1, False)
    owner.extract_history(confirm=True)
    talk.run()
    last = model.asked("extract")[-1]
    assert "Kamal" in last.text and "Postgres" not in last.text
    assert estimate["input_tokens"] == estimate_tokens(last.system + last.text)
    assert owner.extract_history()["messages"] == 0


def test_what_waited_for_one_provider_is_not_sent_to_the_next(talk, owner, model, fake_clock):
    fake_clock.advance(days=-1)
    owner.use_model(provider="host")
    talk.say("We deploy with Kamal.", time=OLD, run=False)
    owner.extract_history(cancel=True)
    talk.say("The database is Postgres.")
    assert owner.extraction_status()["waiting"] == 1
    fake_clock.advance(seconds=1)
    owner.use_model(provider=model.url, model="scripted")
    talk.run()
    assert model.asked("extract") == []
    assert owner.extract_history()["messages"] == 2


def test_small_talk_makes_no_call(talk, model, owner):
    talk.say("你好", "你好！有什么可以帮你的吗？", "thanks", "You're welcome! Anything else?")
    assert model.asked("extract") == []
    assert owner.extraction_status()["waiting"] == 0


def test_later_turns_go_after_a_silence_or_when_another_conversation_begins(talk, fake_clock):
    for number in range(3):
        talk.say(f"Module {number} belongs to billing.", "Noted.", session="long")
    assert "Module 1" in talk.sent and "Module 2" not in talk.sent
    fake_clock.advance(seconds=301)
    talk.run()
    assert "Module 2" in talk.sent
    talk.say("Module 3 belongs to billing.", "Noted.", session="long")
    assert "Module 3" not in talk.sent
    talk.say("hello", session="next")
    assert "Module 3" in talk.sent


@pytest.mark.parametrize("gap_seconds", [20, 600])
def test_tokens_over_100_turns_grow_linearly_and_stay_within_twice_the_conversations(
    talk, model, fake_clock, gap_seconds
):
    own, sent = 0, []
    for turn in range(100):
        asked = f"Now change the handler for order state {turn} so that it retries, and keep the log line as it is."
        answer = f"I changed handlers/state_{turn}.py: it now retries three times with a growing pause, " * 3
        if turn % 10 == 0:
            decision = f"Queue {turn} is owned by team {turn + 1}"
            talk.finds(decision, subject=f"owner of queue {turn}")
            asked += f" {decision}."
        for role, text in (("user", asked), ("assistant", answer)):
            talk.say(text, session="long", roles=[role])
            own += estimate_tokens(text)
        fake_clock.advance(seconds=gap_seconds)
        talk.run()
        if turn == 99:
            fake_clock.advance(days=1)
            talk.run()
        requests = model.asked("extract") + model.asked("reconcile")
        sent.append(sum(estimate_tokens(each.system + each.text) for each in requests))
    assert len(talk.facts()) == 10
    assert sum(each.text.count("order state") for each in model.asked("extract")) == 100
    assert sent[99] <= 2 * own
    assert sent[99] - sent[49] <= own
    assert len({each.system for each in model.asked("extract")}) == 1


def test_one_bad_turn_stays_visible_and_blocks_no_other(talk, model, owner):
    talk.finds("The database is Postgres")
    talk.finds("Deploys need approval")
    model.answers("extract", lambda asked: "<think>hm" if "approval" in asked.text else talk._extract(asked))
    talk.say("Deploys need approval.", "Noted.", "The database is Postgres.", "Noted.")
    assert talk.texts() == ["The database is Postgres"]
    assert len(model.asked("extract")) == 5
    assert len(owner.extraction_status()["failed"]) == 2
    assert "extraction: failed on 2 messages" in owner.status()["last_error"]
    assert "Extraction failed on 2 messages" in owner.reply("doctor").render()
    model.answers("extract", talk._extract)
    owner.extract_now()
    talk.run()
    assert (len(talk.facts()), owner.status()["last_error"]) == (2, None)


def test_work_waits_for_tomorrows_budget_without_counting_as_pending(talk, home, owner, model, fake_clock):
    save_settings(home, llm_daily_tokens=3000)
    talk.finds("The database is Postgres")
    talk.say("Deploys need approval.")
    talk.say("The database is Postgres.")
    status = owner.status()
    assert (status["pending"], status["awaiting_extraction"], status["last_error"]) == (0, 1, None)
    assert "budget" in status["model"]["waiting_for"]
    fake_clock.advance(days=1)
    assert owner.status()["pending"] >= 1
    talk.run()
    assert talk.texts() == ["The database is Postgres"]


def test_an_expired_key_is_reported_and_nothing_is_lost(talk, owner, model):
    model.answers("extract", Raw(401), talk._extract)
    talk.finds("The database is Postgres")
    talk.say("The database is Postgres.")
    assert (owner.status()["pending"], "401" in owner.status()["last_error"]) == (0, True)
    assert not owner.doctor()["ok"]
    owner.use_model(provider=model.url, key="new")
    talk.run()
    assert talk.texts() == ["The database is Postgres"]
    assert owner.status()["last_error"] is None and owner.status()["last_extraction"]


@pytest.mark.sqlite  # On PostgreSQL the job would wait out its lease.
def test_a_crash_before_the_commit_stores_each_fact_once(talk, owner, monkeypatch):
    talk.finds("The database is Postgres")
    with monkeypatch.context() as patched:
        patched.setattr("remora.reasoning.extraction.backlog.mark", lambda *_, **__: exit(1))
        with pytest.raises(SystemExit):
            talk.say("The database is Postgres.")
    assert talk.facts() == []
    talk.run()
    assert talk.texts() == ["The database is Postgres"]


@pytest.mark.parametrize("purge", [False, True])
def test_forgotten_text_is_neither_sent_nor_derived_again(talk, owner, model, purge):
    talk.finds("The launch is called Heron")
    talk.finds("The office is in Hangzhou")
    talk.say("The office is in Hangzhou.", run=False)
    owner.forget(id=owner.search(query="Hangzhou")["hits"][0]["id"], purge=purge)
    talk.say("The launch is called Heron.")
    assert "Hangzhou" not in talk.sent
    owner.forget(id=talk.facts()[0]["id"], purge=purge)
    model.requests.clear()
    owner.extract_history(confirm=True)
    talk.finds("The launch is in spring")
    talk.say("The launch is in spring.")
    assert "Heron" not in talk.sent
    assert talk.texts() == ["The launch is in spring"]


@pytest.mark.parametrize("purge", [False, True])
def test_forgetting_a_conversation_reaches_its_facts_even_while_the_model_works(talk, owner, model, purge):
    talk.finds("I prefer short answers", kind="preference")
    talk.say("I prefer short answers.", session="first")
    owner.forget(id="first", purge=purge)

    def meanwhile(asked):
        owner.forget(id="second", purge=purge)
        return talk._extract(asked)

    model.answers("extract", meanwhile)
    talk.finds("The launch is called Heron")
    talk.say("The launch is called Heron.", session="second")
    assert talk.facts() == []


def test_switches_private_text_and_secrets_are_obeyed(talk, owner):
    key = "sk-" + "a1B2c3D4" * 5
    talk.say(f"Use the key {key} for staging. <private>My salary is low.</private>")
    talk.say("The launch is called Heron.", session="quiet", run=False)
    owner.switch(session="quiet", level="session", capture=False)
    owner.extract_history(confirm=True)
    talk.run()
    assert "staging" in talk.sent
    assert not any(words in talk.sent for words in (key, "salary", "Heron"))


def test_memorys_own_words_are_not_learnt_back(talk, owner, agent):
    owner.store(text="Packages are installed with pnpm")
    talk.finds("packages are installed with pnpm", "Packages get installed with pnpm here")
    assert agent.recall(query="how are packages installed?")["text"]
    talk.say("how are packages installed?", "Packages are installed with pnpm", session="current")
    assert "pnpm" not in talk.sent
    talk.say(
        "Why does CI get other versions?",
        "As packages are installed with pnpm, open the lock file and compare each version.",
        session="current",
    )
    assert "lock file" in talk.sent
    assert talk.texts() == ["Packages are installed with pnpm"]


def test_the_mission_and_detail_are_the_projects_own(talk, owner, model, tmp_path):
    owner.extraction_mission(text="只记数据库相关的决定", detail="brief")
    talk.say("The database is Postgres.")
    talk.say("The database is MySQL.", workspace=str(tmp_path / "other"))
    here, there = (request.text for request in model.asked("extract"))
    assert "只记数据库" in here and "only decisions" in here
    assert "只记数据库" not in there
    assert owner.extraction_mission(detail="off") == {"mission": "只记数据库相关的决定", "detail": "off"}
    talk.say("The launch is called Heron.")
    assert len(model.asked("extract")) == 2
