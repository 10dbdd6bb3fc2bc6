"""Every operation is walked as someone who is not Ann, to read or change what is hers."""

import builtins
import io
import os
import subprocess
from contextlib import suppress

import pytest

from remora.errors import Forbidden, RemoraError
from remora.operation import OPERATIONS, Call, InProject
from remora.projects import folders
from remora.projects.scopes import person_of
from tests.people import world
from tests.people.team import SHOP, member
from tests.people.walk import ID, OWNERS_ALONE, REQUESTS, answer, filled, ids_for
from tests.people.world import EVES, FOLDER, OWNERS, PRIVATE, SESSION, TEAMS
from tests.repository.repos import Repo

NO_SUCH_ID = "f-00000000000000"
NAMING_A_SESSION = ("ingest", "keep_transcript", "switch")


@pytest.fixture
def filled_server(app, owner, ann, bob, model, work):
    ann.grant(person="bob", level="admin")
    member(app, "eve").open_project(id=EVES, name="shop")
    world.fill(app, owner, ann, model, work)


def test_every_operation_is_walked_or_closed_to_people(app, ann):
    assert {name for name, operation in OPERATIONS.items() if operation.people} == set(REQUESTS)
    assert set(OPERATIONS) - set(REQUESTS) == OWNERS_ALONE
    for name in OWNERS_ALONE:
        for by_agent in (False, True):
            with pytest.raises(Forbidden, match="owner"):
                OPERATIONS[name].run(Call(app, by_agent, "ann"), {})
    # A request that is malformed would prove nothing.
    for name, bodies in REQUESTS.items():
        model = OPERATIONS[name].request
        where = {key: "/shop" for key in ("project", "workspace") if key in model.model_fields}
        for body in bodies:
            model.model_validate(where | body)


class Intruder:
    """Fails on any reply that holds a word or an id which is closed to them, unless they sent it themselves."""

    def __init__(self, app, person):
        self.app, self.person = app, person
        closed = world.closed_to(person)
        self.by_kind = world.things(app, closed)
        self.open_ids = {id_ for ids in world.things(app, lambda scope: not closed(scope)).values() for id_ in ids}
        # Remora's own pages have the same id in every scope.
        self.closed_ids = {id_ for ids in self.by_kind.values() for id_ in ids} - self.open_ids
        self.words = [PRIVATE, OWNERS, str(app.home.root), f"{SHOP}@ann", "user@ann"]
        self.words += [TEAMS, SHOP] if person == "eve" else []
        self.own_sessions = set()

    def tries(self, name, where, body, id_, by_agent=False):
        text, refused = answer(Call(self.app, by_agent, self.person), name, where | filled(body, id_))
        self.own_sessions |= {id_} if name in NAMING_A_SESSION else set()
        rest = text
        for sent in (*(where | body).values(), *[id_] * (filled(body, id_) != body), *self.own_sessions):
            if isinstance(sent, str) and self._closed_in(sent):
                rest = rest.replace(sent, "")
        assert not self._closed_in(rest), f"{name} {where} {body} {id_} showed {self._closed_in(rest)}: {text}"
        return text, refused

    def _closed_in(self, text):
        text = text.lower()
        return [each for each in (*self.words, *self.closed_ids) if each.lower() in text]


@pytest.mark.usefixtures("filled_server")
@pytest.mark.parametrize("person", ["bob", "eve"], ids=["an admin of her team", "a stranger"])
def test_nobody_else_reads_or_changes_what_is_anns(app, model, work, person):
    intruder = Intruder(app, person)
    check_that_there_is_something_to_find(app, intruder.by_kind)
    before, asked_of_model = world.rows(app, world.closed_to(person)), len(model.requests)
    own = {"project": SHOP if person == "bob" else EVES}
    everywhere = own | {"all_projects": True}
    elsewhere = [{"project": each} for each in (f"{SHOP}@ann", "user@ann")] + [{"workspace": FOLDER}]
    closed = {sort: ids for sort, ids in intruder.by_kind.items() if ids[0] in intruder.closed_ids}
    teams = world.things(app, lambda scope: scope == f"{SHOP}@team" and person == "bob")

    for id_ in sorted(intruder.open_ids):
        intruder.tries("read", everywhere, {"id": ID}, id_)
    for name, bodies in REQUESTS.items():
        first = [*ids_for(bodies[0], closed), SESSION][0]
        intruder.tries(name, own, bodies[0], first, by_agent=True)
        for where in elsewhere if name != "purge_project" else elsewhere[:1]:
            intruder.tries(name, where, bodies[0], first)
        for body in bodies:
            for_nothing, refused = intruder.tries(name, everywhere, body, NO_SUCH_ID)
            for id_ in ids_for(body, closed):
                text, _ = intruder.tries(name, everywhere, body, id_)
                assert not refused or text == for_nothing.replace(NO_SUCH_ID, id_), f"{name} tells that {id_} exists"
            # What is done to the team's things must not spread to hers.
            for id_ in ids_for(body, teams) * (name not in NAMING_A_SESSION):
                intruder.tries(name, everywhere, body, id_)
    work(0)

    assert not [each.text for each in model.requests[asked_of_model:] if PRIVATE in each.text.replace(SESSION, "")]
    assert world.rows(app, world.closed_to(person)) == before


def check_that_there_is_something_to_find(app, by_kind):
    kinds = {(name, detail) for name, _, detail, _, is_team in by_kind if not is_team}
    derived = {("fact", "observation"), ("page", "summary"), ("page", "profile"), ("page", "card"), ("line", None)}
    assert kinds >= {*derived, ("rule", None), ("task", None), ("topic", None), ("recalls", None), ("session", None)}
    assert {name for name, _ in kinds} >= {"attachment", "message", "fact_changes", "tidied_messages", "page_versions"}
    hers = world.rows(app, lambda scope: person_of(scope) == "ann")
    assert all(PRIVATE in str(hers[table]) for table in ("entity_notes", "page_lines", "rules", "missions"))
    for name in ("search", "sessions", "entity", "list_facts", "brief", "look_up", "review", "list_recalls"):
        assert PRIVATE in answer(Call(app, person="ann"), name, {"project": SHOP} | REQUESTS[name][0])[0], name


def test_no_request_makes_the_server_touch_a_path_of_the_callers_choosing(app, ann, model, work, tmp_path, monkeypatch):
    trap = Repo(tmp_path / "trap")
    trap.commit("Add the ledger", {"MEMORY.md": "Notes on the ledger", "ledger.md": "# The ledger"})
    call, folder, file = Call(app, person="ann"), str(trap.top), str(trap.top / "ledger.md")
    world.script(model)
    touched = watch_the_disk(monkeypatch, str(trap.top))

    for name, bodies in REQUESTS.items():
        for body in bodies:
            answer(call, name, {"session": "now", "workspace": folder} | filled(body, file))
        request = {"project": SHOP, "workspace": folder} | filled(bodies[0], "none")
        answer(call, name, request | {"project": folder})
        for field, schema in OPERATIONS[name].request.model_json_schema().get("properties", {}).items():
            if "'string'" in str(schema) and field not in InProject.model_fields:
                text, _ = answer(call, name, request | {field: file})
                assert "'format': 'path'" not in str(schema) or text.startswith(f"forbidden {field}: a server")
    for _ in range(2):
        work(600)

    assert touched == []
    with suppress(RemoraError):
        OPERATIONS["brief"].run(Call(app), {"workspace": folder})
    assert touched, "the owner's own call does read the folder"


def watch_the_disk(monkeypatch, folder):
    touched = []

    def watching(function):
        def call(*arguments, **options):
            if any(folder in str(each) for each in (*arguments[:2], options.get("cwd"))):
                touched.append((function.__name__, arguments))
            return function(*arguments, **options)

        return call

    names = ("stat", "lstat", "access", "open", "scandir", "listdir", "mkdir", "readlink", "rename", "replace")
    for holder, name in (*((os, name) for name in names), (io, "open"), (builtins, "open"), (folders, "_identity")):
        monkeypatch.setattr(holder, name, watching(getattr(holder, name)))
    monkeypatch.setattr(subprocess.Popen, "__init__", watching(subprocess.Popen.__init__))
    return touched
