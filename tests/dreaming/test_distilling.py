"""Rule candidates, with a scripted model."""

import pytest

from remora.facts.fact import Authority

FACT = "The user wants the database backed up before every release"
RULE = "Back up the database before every release"


def proposing(text, *words):
    return lambda asked: {"rules": [{"text": text, "facts": [asked.number(w) for w in words if w in asked.text]}]}


def distil(caller):
    return caller.dream(confirm=True, action="distil")["rules"]


@pytest.fixture
def fact(model, owner):
    model.answers("distil", proposing(RULE, "backed up"))
    return owner.store(text=FACT)["id"]


def test_a_candidate_waits_with_its_evidence_until_a_person_accepts_it(model, owner, agent, fact):
    [rule] = distil(agent)
    assert [(each["id"], each["evidence"]) for each in owner.review()["proposals"]] == [(rule["id"], [fact])]
    assert agent.rule(action="list")["rules"] == []
    owner.accept_rule(id=rule["id"])
    assert [each["text"] for each in agent.rule(action="list")["rules"]] == [RULE]
    assert distil(agent) == []
    assert [asked.purpose for asked in model.requests] == ["distil"]


def test_consolidation_distils_too(owner, fact):
    assert [rule["text"] for rule in owner.dream(confirm=True)["rules"]] == [RULE]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RULE, []),
        ("Write clean code and test it before a release", ["backed up"]),
        ("Back up the database to S3 before every release", ["backed up"]),
        ("Never back up the database before a release", ["backed up"]),
        (RULE * 6, ["backed up"]),
    ],
)
def test_a_candidate_without_real_evidence_is_dropped(model, owner, fact, text, words):
    model.answers("distil", proposing(text, *words))
    assert distil(owner) == []


def test_an_assistant_needs_two_experiences_and_outside_or_private_facts_count_for_nothing(model, owner, plant):
    model.answers("distil", proposing("Clear the cache before a build", "Monday", "Friday", "web page", "privately"))
    plant("On Monday the build failed until the cache was cleared")
    plant("A web page says to clear the cache before a build", authority=Authority.IMPORTED)
    plant("Noted privately: clear the cache before a build", observer="codex")
    assert distil(owner) == []
    plant("On Friday a stale cache broke the build")
    assert [len(rule["evidence"]) for rule in distil(owner)] == [2]


def test_a_rejected_candidate_is_not_proposed_again(model, owner, fact):
    owner.reject_rule(id=distil(owner)[0]["id"])
    owner.store(text="Before a release the database gets backed up by hand")
    model.answers("distil", proposing("Before every release, back up the database", "by hand"))
    assert distil(owner) == []


@pytest.mark.parametrize("ending", ["superseded", "forgotten", "purged"])
def test_a_candidate_goes_with_its_evidence(owner, fact, ending):
    assert distil(owner)
    if ending == "superseded":
        owner.store(text="Backups are automatic now", supersedes=fact)
    else:
        owner.forget(id=fact, purge=ending == "purged")
    assert owner.review()["proposals"] == []


def test_an_accepted_rule_outlasts_forgetting_its_evidence_but_not_a_purge(owner, fact):
    owner.accept_rule(id=distil(owner)[0]["id"])
    owner.forget(id=fact)
    assert [each["text"] for each in owner.list_rules()["rules"]] == [RULE]
    owner.forget(id=fact, purge=True)
    assert owner.list_rules(all=True)["rules"] == []
