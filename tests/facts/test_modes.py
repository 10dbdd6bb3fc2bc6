"""The search modes against a plain model, under any order of changes."""

from dataclasses import dataclass
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from remora import clock

FOREVER = float("inf")
offsets = st.integers(-6, 6)
picks = st.integers(0, 50)


@dataclass
class Known:
    start: float
    end: float
    learnt: int
    unlearnt: float = FOREVER
    forgotten: bool = False


def iso(hour):
    return clock.to_datetime(hour * clock.HOUR).isoformat()


def test_every_mode_agrees_with_the_model(owner, fake_clock):
    projects = count()

    class Facts(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.where = {"workspace": f"/project/{next(projects)}"}
            self.model, self.beliefs = {}, {}
            self.began = self.now = 500_000
            self.tick()

        def tick(self):
            self.now += 1
            fake_clock.now = self.now * clock.HOUR

        def pick(self, number, test):
            ids = [id_ for id_, fact in self.model.items() if test(fact)]
            return ids[number % len(ids)] if ids else None

        def add(self, start, end=FOREVER, **fields):
            fields |= {} if end == FOREVER else {"valid_to": iso(end)}
            id_ = owner.store(text=f"zebra item{len(self.model)}", valid_from=iso(start), **fields, **self.where)["id"]
            self.model[id_] = Known(start, end, self.now)

        def found(self, **mode):
            return {hit["id"] for hit in owner.search(query="zebra", limit=100, **mode, **self.where)["hits"]}

        def expected(self, test):
            return {id_ for id_, fact in self.model.items() if not fact.forgotten and test(fact)}

        @rule(offset=offsets, lasts=st.none() | st.integers(1, 8))
        def store(self, offset, lasts):
            self.tick()
            self.add(self.now + offset, FOREVER if lasts is None else self.now + offset + lasts)

        @rule(number=picks, offset=offsets, correction=st.booleans())
        def supersede(self, number, offset, correction):
            self.tick()
            if id_ := self.pick(number, lambda fact: not fact.forgotten and fact.unlearnt == FOREVER):
                old, start = self.model[id_], self.now + offset
                self.add(start, start + 20, supersedes=id_, correction=correction)
                old.end = old.start if correction else max(min(old.end, start), old.start)
                old.unlearnt = max(self.now, old.end) if old.end > old.start else self.now

        @rule(number=picks)
        def expire(self, number):
            self.tick()
            open_now = lambda fact: not fact.forgotten and fact.unlearnt == FOREVER and fact.start < self.now  # noqa: E731
            if id_ := self.pick(number, open_now):
                owner.edit_fact(id=id_, valid_to=iso(self.now), **self.where)
                self.model[id_].end = self.now

        @rule(number=picks)
        def forget(self, number):
            if id_ := self.pick(number, lambda fact: not fact.forgotten):
                owner.forget(id=id_, **self.where)
                self.model[id_].forgotten = True

        @rule(number=picks)
        def undo(self, number):
            if id_ := self.pick(number, lambda fact: fact.forgotten):
                owner.unforget(id=id_, **self.where)
                self.model[id_].forgotten = False

        @precondition(lambda self: self.model)
        @rule(offset=st.integers(-12, 8))
        def look_at_a_time(self, offset):
            at = self.now + offset
            assert self.found(mode="historical", at=iso(at)) == self.expected(lambda fact: fact.start <= at < fact.end)
            assert self.found(mode="belief", at=iso(at)) == self.expected(
                lambda fact: fact.learnt <= at < fact.unlearnt
            )

        @invariant()
        def current_and_associative(self):
            assert self.found() == self.expected(lambda fact: fact.start <= self.now < fact.end)
            assert self.found(mode="associative") == self.expected(lambda fact: True)

        @invariant()
        def earlier_beliefs_never_change(self):
            visible = self.expected(lambda fact: True)
            for at, (believed, then_visible) in list(self.beliefs.items())[-3:]:
                assert self.found(mode="belief", at=iso(at)) & then_visible == believed & visible
            self.beliefs[self.now] = (self.found(mode="belief", at=iso(self.now)), visible)

    run_state_machine_as_test(Facts, settings=settings(max_examples=25, stateful_step_count=20))
