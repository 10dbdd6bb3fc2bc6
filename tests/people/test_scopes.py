import re

import pytest
from sqlalchemy import event

from remora.errors import Conflict, Forbidden, Invalid, NotFound
from remora.interfaces.http.running import watched
from remora.operation import OPERATIONS
from tests.people import world
from tests.people.team import SHOP, acting, member
from tests.people.walk import REQUESTS, answer, filled, ids_for

OTHER = "p-00000000000002"
RULE = "Tests run with Jest"


def test_what_is_stored_on_purpose_is_the_teams_with_its_author(ann, bob):
    ids = [
        ann.store(text="Invoices are kept for seven years")["id"],
        ann.store(text="An invoice has a number", title="Invoices")["id"],
        ann.add_rule(text="Number every invoice")["rules"][0]["id"],
        ann.add_task(text="Audit the invoices")["tasks"][0]["id"],
        ann.add_topic(name="Billing")["id"],
        ann.add_page(name="Invoicing")["page"]["id"],
    ]

    assert [bob.read(id=each)["author"] for each in ids] == ["ann"] * 6
    assert "Number every invoice" in bob.brief(session="new")["text"]
    assert "from ann]" in bob.reply("search", query="seven years").render()
    assert "@ann" in {entry["actor"] for entry in bob.list_audit()["entries"]}


def test_a_persons_user_wide_memory_follows_them_and_nobody_else(ann, bob):
    ann.store(text="I prefer tabs", scope="user")
    ann.says("The warehouse is in Lyon", project=None, workspace="/work/depot")

    assert ann.finds("tabs", project=None, workspace="/work/depot") == ["I prefer tabs"]
    assert ann.finds("warehouse") == bob.finds("tabs warehouse", all_projects=True) == []
    assert ann.finds("warehouse", all_projects=True) == ["The warehouse is in Lyon"]


def test_the_owners_agents_do_not_wander_into_peoples_memory(owner, ann):
    ann.says("The warehouse is in Lyon")
    ann.store(text="The warehouse has two doors")
    owner.store(text="The owner's warehouse is empty")

    assert owner.finds("warehouse", all_projects=True) == ["The owner's warehouse is empty"]
    assert sorted(each["id"].partition("@")[2] for each in owner.list_projects()["projects"]) == ["", "team"]


def test_a_reader_changes_nothing_of_the_teams_through_any_operation(app, ann, bob, work):
    world.fill_for_team(ann)
    ann.forget(id=ann.store(text="The ledger was on paper once")["id"])
    ann.grant(person="bob", level="read")
    work(600)
    ann.entities()

    def is_teams(scope):
        return scope == f"{SHOP}@team"

    before = world.rows(app, is_teams)
    by_kind = world.things(app, is_teams)
    for name, bodies in REQUESTS.items():
        for body in bodies:
            for id_ in ids_for(body, by_kind) or ["none"]:
                answer(bob.call, name, {"project": SHOP} | filled(body, id_))

    assert world.rows(app, is_teams) == before
    assert bob.says("A reader's conversations are kept too")["added"] == 1


def test_only_an_admin_grants_renames_or_purges_what_is_the_teams(app, ann, bob):
    fact = bob.store(text="Invoices are kept for seven years")["id"]
    member(app, "eve")

    for name, body in {
        "grant": {"person": "eve", "level": "read"},
        "rename_project": {"name": "mine"},
        "forget": {"id": fact, "purge": True},
        "purge_project": {"confirm": True, "team": True},
    }.items():
        with pytest.raises(Forbidden, match="admin"):
            bob.reply(name, **body)
    with pytest.raises(Conflict, match="needs an admin"):
        ann.grant(person="ann", level="write")


def test_a_grant_that_is_taken_away_closes_the_project_at_once_and_it_then_looks_like_none(ann, bob):
    bob.says("The warehouse is in Lyon")
    ann.grant(person="bob", level="none")

    refusals = []
    for name, body in (("search", {"query": "warehouse"}), ("open_project", {"id": SHOP, "name": "x"})):
        with pytest.raises(NotFound) as refusal:
            bob.reply(name, **body)
        refusals.append(str(refusal.value))
    assert answer(bob.call, "search", {"project": OTHER, "query": "x"})[0].replace(OTHER, SHOP).endswith(refusals[0])
    assert (refusals[0], bob.granted_projects()["projects"]) == (refusals[1], [])

    ann.grant(person="bob", level="read")
    assert bob.finds("warehouse") == ["The warehouse is in Lyon"]
    assert bob.open_project(id=SHOP, name="x", remote="remote-4567")["remotes"] == ["remote-0123"]


def stored_on_a_quote(app, ann):
    ann.says(f"Remember that {RULE}. My salary is too low.", session="talk")
    return acting(app, "ann", True, project=SHOP, session="talk").store(text=RULE, quote=RULE)["id"]


def test_a_teams_fact_shows_nobody_the_conversation_behind_it_and_goes_only_with_its_purge(app, ann, bob):
    fact = stored_on_a_quote(app, ann)
    detail = bob.read(id=fact)["detail"]
    assert (detail["fact"]["authority"], detail["evidence"]) == ("user", [])

    ann.forget(id="talk")
    assert bob.finds("Jest") == [RULE]

    ann.forget(id="talk", purge=True)
    assert bob.finds("Jest") == []


def test_when_a_teammate_replaces_a_fact_its_private_twin_and_source_are_shown_as_outdated(app, ann, bob, work):
    ann.says(f"Remember that {RULE}", session="talk")
    fact = acting(app, "ann", True, project=SHOP, session="talk").store(text=RULE, quote=RULE)["id"]
    assert [hit["id"] for hit in ann.search(query="Jest", kinds=["fact"])["hits"]] == [fact]
    work()

    bob.store(text="Tests run with Vitest", supersedes=fact)
    work()

    assert {(hit["kind"], hit["status"]) for hit in ann.search(query="Jest")["hits"]} == {
        ("fact", "outdated"),
        ("message", "outdated"),
    }
    assert "Jest" not in ann.brief(session="new")["text"]
    assert "Jest" not in ann.recall(session="other", query="Which runner do the tests run with?")["text"]


def test_purging_a_teams_fact_cuts_it_from_the_purgers_own_conversations_and_nobody_elses(ann, bob):
    said = "The vault opens with zebrafish7731"
    fact = ann.store(text=said)["id"]
    for person in (ann, bob):
        person.says(said, role="assistant")

    assert ann.forget(id=fact, purge=True)["sharing"] == []

    assert (ann.finds("zebrafish7731"), bob.finds("zebrafish7731")) == ([], [said])


def test_a_project_is_purged_for_oneself_for_the_team_or_by_the_owner_for_everybody(owner, ann, bob):
    def fill():
        for person in (ann, bob):
            person.says("The warehouse is in Lyon", session="talk")
            person.share(id="talk")

    ann.store(text="The warehouse has two doors")
    fill()
    bob.purge_project(confirm=True)
    assert sorted(hit["author"] for hit in bob.search(query="warehouse")["hits"]) == ["ann", "ann"]

    owner.purge_project(project="shop", confirm=True)
    assert ann.finds("warehouse") == bob.finds("warehouse") == []


def test_merging_two_teams_projects_keeps_each_persons_scope_apart(app, owner, ann, bob, work):
    cat = member(app, "cat", project=OTHER)
    cat.open_project(id=OTHER, name="depot")
    cat.grant(person="ann", level="read")
    cat.says("The warehouse key is under the mat", session="secret")
    cat.says("The warehouse opens at six", session="open")
    cat.share(id="open")
    cat.store(text="The warehouse has two doors")
    ann.sharing(conversations=True)
    ann.says("The warehouse manager is rude", project=OTHER)

    owner.merge_projects(project="depot", into="shop")
    work()

    assert sorted(bob.finds("warehouse")) == ["The warehouse has two doors", "The warehouse opens at six"]
    assert (len(cat.finds("warehouse")), len(ann.finds("warehouse"))) == (3, 3)
    assert [each["id"] for each in cat.granted_projects()["projects"]] == [SHOP]
    owner.store(text="Something of the owner's", workspace="/work/own")
    with pytest.raises(Invalid, match="project give"):
        owner.merge_projects(project="own", into="shop")


def test_the_owners_memory_reaches_a_person_only_by_being_given_and_is_then_private(app, owner, workspace):
    owner.says("The warehouse is in Lyon")
    owner.store(text="Always answer about the warehouse in French", scope="user")
    ann, bob = member(app, "ann", workspace=workspace), member(app, "bob", project="shop")
    with pytest.raises(Invalid, match="project give"):
        owner.grant(project="shop", person="ann", level="read")

    for name in ("shop", "user"):
        owner.give_project(project=name, person="ann")
    ann.grant(project="shop", person="bob", level="write")

    assert len(ann.finds("warehouse")) == 2
    assert bob.finds("warehouse") == owner.finds("warehouse") == []


def test_removing_a_person_leaves_what_they_stored_for_the_team(app, owner, ann, bob, post):
    bob.says("The warehouse is in Lyon", session="talk")
    bob.share(id="talk")
    bob.store(text="The warehouse has two doors")
    bob.store(text="I dislike the warehouse", scope="user")

    owner.remove_person(person="bob", purge=True)

    assert post(bob.token, "whoami").status_code == 401
    assert ann.finds("warehouse") == ["The warehouse has two doors"]
    assert "warehouse" not in str(world.rows(app, lambda scope: scope.endswith("@bob")))


def test_a_project_is_not_dissolved_while_someone_who_left_has_memory_in_it(ann, bob):
    bob.says("The warehouse is in Lyon", session="talk")
    bob.share(id="talk")
    ann.grant(person="bob", level="none")
    ann.open_project(id=OTHER, name="depot")

    assert ann.bring_along(project=OTHER, source=SHOP) == {"moved": False}


def test_a_home_without_people_asks_the_database_nothing_about_them(app, owner, agent):
    statements = []
    event.listen(app.db.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))

    owner.says("The warehouse is in Lyon")
    fact = agent.store(text="The warehouse has two doors")["id"]
    assert agent.finds("warehouse") and agent.brief()["text"] and agent.read(id=fact)
    assert agent.recall(session="new", query="How many doors does the warehouse have?")["text"]

    assert statements
    assert not [each for each in statements if re.search(r"\b(authors|grants|tokens|shares|copies|mirrors)\b", each)]


def test_a_fault_of_the_server_is_reported_without_its_paths(app, ann):
    app.home.config.write_text("capture = ", encoding="utf-8")

    with pytest.raises(Exception, match="failed on the server") as fault, watched(OPERATIONS["search"], ann.call):
        ann.search(query="anything")

    assert (fault.value.status, str(app.home.root) in str(fault.value)) == (503, False)
