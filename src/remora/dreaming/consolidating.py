"""One run of consolidation: the facts that are due, a batch to a call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from sqlalchemy import Connection

from remora import clock
from remora.app import App
from remora.dreaming.distilling import DISTIL, Candidates, keep_candidates
from remora.dreaming.observing import OBSERVE, Observations, Sitting, keep_observations
from remora.dreaming.progress import Backlog, Stage, backlog_of, note_read
from remora.dreaming.tables import consolidations
from remora.facts.fact import Authority, Fact, facts_by_id, still_as_read
from remora.llm import BadReply, complete, estimate_tokens, numbered, quoted
from remora.pages.jobs import after_consolidation
from remora.playbook.rule import standing_rules
from remora.projects.scopes import seen_from
from remora.search.query import Query, Within
from remora.search.searcher import Searcher
from remora.search.snippets import snippet
from remora.store.audit import record
from remora.store.database import put
from remora.store.sharing import turn

STAGES: tuple[Stage, ...] = ("observe", "distil")

_NEW, _RELATED, _RECENT, _OBSERVATIONS = 20, 30, 10, 15
_NEAREST = 8
_FACT_CHARS = 600
# After this many replies in a row that had to be thrown away, the rest waits for another run.
_SETBACKS = 2


@dataclass
class Dream:
    """What a run has done so far."""

    read: set[str] = field(default_factory=set)
    observations: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    problem: str | None = None


def consolidate(
    app: App,
    project: str,
    dream: Dream,
    stages: Sequence[Stage] = STAGES,
    *,
    since: int | None = None,
    allowed: Callable[[], bool] = lambda: True,
) -> None:
    """Lets `NoModel` out. `allowed` is asked before and after each call."""
    # One run at a time for each project, so that no fact is paid for twice.
    with turn(app.db, f"dream {project}"):
        for stage in stages:
            _run_stage(app, project, stage, dream, since, allowed)
    after_consolidation(app, project)


def estimate(backlog: Backlog, stage: Stage) -> int:
    """Roughly the tokens that reading it would send."""
    calls = -(-len(backlog.due) // _NEW)
    if not calls:
        return 0
    mean = estimate_tokens(numbered(_entry(fact) for fact in backlog.due)) / len(backlog.due)
    related = min(_RELATED, len(backlog.standing) - min(len(backlog.due), _NEW))
    fixed = estimate_tokens((OBSERVE if stage == "observe" else DISTIL).fixed_part)
    return int(mean * (len(backlog.due) + calls * related) + calls * fixed)


def _run_stage(
    app: App, project: str, stage: Stage, dream: Dream, since: int | None, allowed: Callable[[], bool]
) -> None:
    tried: set[str] = set()
    setbacks = 0
    while setbacks < _SETBACKS and allowed():
        with app.db.read() as connection:
            backlog = backlog_of(connection, project, stage, since)
        if not (due := [fact for fact in backlog.due if fact.id not in tried]):
            return
        sitting = _sitting(app, backlog, due)
        reply: Observations | Candidates | BadReply | None
        try:
            reply = _consult(app, stage, sitting)
        except BadReply as error:
            reply, dream.problem = error, str(error)
        if not allowed():
            return
        with app.db.write() as connection:
            # A reply may draw on anything that was shown, so one edit during the call voids all of it.
            untouched = still_as_read(connection, [*sitting.facts, *sitting.observations])
            if untouched:
                tried |= {fact.id for fact in sitting.new}
                note_read(connection, stage, backlog, sitting.new, failed=isinstance(reply, BadReply))
                if not isinstance(reply, BadReply):
                    _keep(app, connection, backlog, sitting, reply, dream)
                    record(connection, project, "service", stage, count=len(sitting.new))
        setbacks = 0 if untouched and not isinstance(reply, BadReply) else setbacks + 1


def _sitting(app: App, backlog: Backlog, due: list[Fact]) -> Sitting:
    """The facts of one observer, with those that it sees and that bear on them."""
    observer, project = due[0].observer, due[0].project_id
    new = [fact for fact in due if fact.observer == observer][:_NEW]
    ids = {fact.id for fact in new}
    cowitnesses = [id_ for each in backlog.grounds.values() if each.facts & ids for id_ in sorted(each.facts)]
    now, within = clock.to_datetime(clock.now()), Within(kinds={"fact"}, valid_at=clock.now(), not_refs=ids)
    nearest = [
        [match.ref for match in app.part(Searcher).search([project], Query(fact.text, now, _NEAREST, within=within))]
        for fact in new
    ]
    recent = islice(reversed(backlog.standing), _RECENT + len(new))
    said = {fact.fingerprint: fact for fact in new}
    for id_ in chain(cowitnesses, chain.from_iterable(zip_longest(*nearest, fillvalue="")), recent):
        if (fact := backlog.standing.get(id_)) and fact.seen_by(observer):
            said.setdefault(fact.fingerprint, fact)
    related = [fact for fact in said.values() if fact.id not in ids][:_RELATED]
    ids |= {fact.id for fact in related}
    resting = [id_ for id_, each in backlog.grounds.items() if each.intact and each.facts & ids]
    with app.db.read() as connection:
        drawn = facts_by_id(connection, project, resting).values()
    holding = [each for each in drawn if each.status(clock.now()) == "current" and each.seen_by(observer)]
    return Sitting(observer, new, related, holding[-_OBSERVATIONS:])


def _consult(app: App, stage: Stage, sitting: Sitting) -> Observations | Candidates | None:
    """None when nothing could come of it."""
    entries = [*(_entry(fact, "new ") for fact in sitting.new), *map(_entry, sitting.related)]
    if stage == "observe":
        entries += [(f"observation ({each.basis})", each.text) for each in sitting.observations]
        return complete(app, OBSERVE, numbered(entries)) if len(sitting.facts) > 1 else None
    with app.db.read() as connection:
        rules = standing_rules(connection, seen_from(sitting.new[0].project_id), clock.now())
    present = [f"Present rule: {quoted(rule.text)}" for rule in rules]
    return complete(app, DISTIL, "\n".join([*present, numbered(entries)]))


def _entry(fact: Fact, mark: str = "") -> tuple[str, str]:
    day = clock.to_datetime(fact.time).astimezone()
    return f"{mark}fact by {Authority(fact.authority).name.lower()}, {day:%Y-%m-%d}", snippet(
        fact.text, "", _FACT_CHARS
    )


def _keep(
    app: App,
    connection: Connection,
    backlog: Backlog,
    sitting: Sitting,
    reply: Observations | Candidates | None,
    dream: Dream,
) -> None:
    if isinstance(reply, Observations):
        dream.observations += keep_observations(connection, app.settings, sitting, reply, backlog.grounds)
    elif isinstance(reply, Candidates):
        dream.rules += keep_candidates(connection, app.settings, sitting, reply)
    dream.read |= {fact.id for fact in sitting.new}
    put(connection, consolidations, project_id=sitting.new[0].project_id, time=clock.now())
