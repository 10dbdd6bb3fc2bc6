"""A server on which Ann has one of everything, private and for her team, and the owner has memory of their own.

Each text holds a word that says who may see it. They all speak of the ledger, so one query finds any of them.
"""

from sqlalchemy import select

from remora import clock
from remora.assembly import load_declarations
from remora.projects.scopes import is_served, is_team, person_of
from remora.projects.things import KINDS
from remora.store.schema import metadata
from tests.dreaming.test_distilling import proposing
from tests.dreaming.test_observations import observing
from tests.extraction.conftest import Talk
from tests.people.team import SHOP, acting

PRIVATE, TEAMS, OWNERS = "quokka", "tapir", "okapi"
SESSION, FOLDER = f"{PRIVATE}-talk", f"/home/{PRIVATE}/shop"
EVES = "p-eeeeeeeeeeeeee"
FILLER = "We went through the ledger export line by line and compared each total with the bank statement. " * 8
QUOTED = f"The ledger closes on the {TEAMS} day"


def fill(app, owner, ann, model, work):
    talk = Talk(app, ann, model)
    _script_extraction(talk)
    script(model)
    fill_for_team(ann)
    ann.context["workspace"] = FOLDER
    talk.say(
        f"The ledger is signed by {PRIVATE}_signer.py before the release",
        f"The ledger deploy on Monday failed on the {PRIVATE} migration. {FILLER}",
        f"The ledger deploy on Friday failed on the {PRIVATE} migration too",
        "Thanks!",
        f"Remember that the ledger key is kept in the {PRIVATE} vault",
        f"I prefer {PRIVATE} tea while reading a ledger",
        f"{QUOTED}. Tell nobody of {PRIVATE}.",
        session=SESSION,
        title=f"Ledger and {PRIVATE}",
        roles=("user",),
    )
    attached = {"key": "k1", "kind": "file", "path": f"on-1:{FOLDER}/a.md", "digest": "0" * 64, "time": clock.now()}
    ann.keep_transcript(session=SESSION, messages=[], attachments=[attached | {"name": f"{PRIVATE} ledger.md"}])
    acting(app, "ann", True, project=SHOP, session=SESSION, agent="dsh").store(text=QUOTED, quote=QUOTED)
    _fill_privately(ann)
    owner.says(f"The ledger of the {OWNERS} is overdrawn", session=f"{OWNERS}-talk")
    owner.store(text=f"Every ledger is shown to the {OWNERS}", scope="user")
    owner.add_rule(text=f"Check the ledger with the {OWNERS}", scope="user")
    ann.dream(confirm=True)
    ann.store(text=f"The {PRIVATE} ledger is kept in Lyon", private=True)
    ann.store(text=f"The {PRIVATE} ledger is no longer kept in Lyon", private=True)
    ann.tidy(apply=True)
    ann.recall(session=f"{PRIVATE}-later", query=f"Who signs the ledger with {PRIVATE}_signer.py before the release?")
    for seconds in (600, 600, 600):
        work(seconds)
    # Else a job may index these in the middle of a walk.
    for caller in (owner, ann):
        caller.entities()


def _script_extraction(talk):
    entities = [{"name": f"{PRIVATE}_signer.py", "type": "file", "description": f"Signs for {PRIVATE}"}]
    relations = [{"source": "ledger", "type": "signed by", "target": f"{PRIVATE}_signer.py"}]
    talk.finds(f"The ledger is signed by {PRIVATE}_signer.py", entities=entities, relations=relations)
    talk.finds(f"The ledger deploy on Monday failed on the {PRIVATE} migration")
    talk.finds(f"The ledger deploy on Friday failed on the {PRIVATE} migration")
    talk.finds(f"I prefer {PRIVATE} tea while reading a ledger", kind="preference")


def script(model):
    def if_shown(words, reply, otherwise):
        return lambda asked: reply(asked) if words in asked.text else otherwise

    pattern = observing(f"Ledger deploys fail on the {PRIVATE} migration", "Monday", "Friday")
    model.answers("observe", if_shown("Monday", pattern, {"observations": []}))
    rule = proposing(f"Keep the ledger key in the {PRIVATE} vault", "vault")
    model.answers("distil", if_shown("vault", rule, {"rules": []}))

    def repeating(asked):
        """A model that writes down whatever it is shown first."""
        first = next((line for line in asked.text.splitlines() if line.startswith("[1]")), "[1] nothing")
        return {"lines": [{"section": "", "text": first.partition(": ")[2][:80] or first[4:80], "cites": [1]}]}

    model.answers("summary", repeating)
    model.answers("page", repeating)
    model.answers("ask", {"answer": "See the ledger.", "sources": [1], "open": [1], "profile": "user"})


def fill_for_team(ann):
    ann.add_topic(name="Accounts", description=f"The {TEAMS} ledger")
    ann.store(text=f"The ledger is kept in {TEAMS}_books.py", topics=["Accounts"], subject="ledger file")
    ann.store(text=f"The ledger has a {TEAMS} column", title=f"Ledger guide of the {TEAMS}")
    ann.add_rule(text=f"Balance the ledger before the {TEAMS} arrives")
    ann.add_task(text=f"Audit the {TEAMS} ledger", due="2020-01-01")
    ann.add_page(name="Books", question="What is known of the ledger?")
    ann.share(id=ann.store(text=f"The ledger was shared with the {TEAMS}", private=True)["id"])


def _fill_privately(ann):
    ann.store(
        text=f"The ledger is really in the {PRIVATE} drawer", private=True, topics=["Accounts"], subject="ledger file"
    )
    ann.store(text=f"My ledger initials are {PRIVATE}", scope="user")
    ann.add_topic(name=f"{PRIVATE} matters", scope="user")
    ann.add_rule(text=f"Address every ledger to {PRIVATE}", scope="user")
    ann.add_task(text=f"Hide the {PRIVATE} ledger", scope="user", note=f"Ask {PRIVATE}")
    ann.extraction_mission(text=f"Look for the {PRIVATE} ledger")
    ann.switch(level="session", session=f"{PRIVATE}-off", capture=False)
    ann.forget(id=ann.store(text=f"A ledger page was lost by {PRIVATE} in May", private=True)["id"])


def closed_to(person):
    """Whether a scope is none of this person's business. Bob is in Ann's team, and nobody else is."""
    open_team = f"{SHOP}@team" if person == "bob" else None

    def is_closed(scope):
        is_anns_or_owners = person_of(scope) == "ann" or not is_served(scope)
        return is_anns_or_owners or (scope.startswith(SHOP) and person_of(scope) != person and scope != open_team)

    return is_closed


def things(app, chosen):
    """Ids by kind, in the scopes that are `chosen`."""
    found = {}
    with app.db.read() as connection:
        for name, table in {**{name: kind.table for name, kind in KINDS.items()}, **_OTHER_IDS}.items():
            for row in connection.execute(select(table).order_by(table.c.get("text", table.c.get("name", table.c.id)))):
                if chosen(row.project_id):
                    sort = (
                        name,
                        row.project_id.startswith("user"),
                        row._mapping.get("kind"),
                        row._mapping.get("hidden"),
                    )
                    found.setdefault((*sort, is_team(row.project_id)), []).append(row.id)
    return found


load_declarations()
_OTHER_IDS = {name: metadata.tables[name] for name in ("recalls", "fact_changes", "tidied_messages", "page_versions")}


def rows(app, chosen):
    """Everything that is kept in those scopes, or says who may enter them."""
    found = {}
    with app.db.read() as connection:
        for name, table in metadata.tables.items():
            naming = ["id"] if name == "projects" else [c for c in ("project_id", "scope", "team") if c in table.c]
            every = connection.execute(select(table)) if naming else ()
            found[name] = sorted(str(row) for row in every if chosen(row._mapping[naming[0]]))
    return found
