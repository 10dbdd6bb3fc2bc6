"""The host's own model. The host holds the key, so it fetches each query and brings the answer back."""

import threading
import time
from dataclasses import dataclass, field

from remora.app import App
from remora.jobs.queue import wake
from remora.llm.exchange import Answer, Failure, Query
from remora.store.ids import new_id

HOLD_SECONDS = 20.0
"""How long a host's wait for work is held open."""
ANSWER_SECONDS = 180.0
# A host that is there waits again, or takes its work, at once.
PROMPTLY_SECONDS = 5.0

NO_HOST = "No DSH is running to lend its model. Work goes on at DSH's next turn."


@dataclass
class Errand:
    query: Query
    id: str = field(default_factory=lambda: new_id("q"))
    taken: bool = False
    outcome: Answer | Failure | None = None


class Relay:
    name = "DSH's model"

    def __init__(self, app: App) -> None:
        self._changed = threading.Condition()
        self._errands: dict[str, Errand] = {}
        self._present_until = 0.0
        self._closed = False

    @property
    def present(self) -> bool:
        return not self._closed and time.monotonic() < self._present_until

    def ask(self, query: Query) -> Answer:
        errand = Errand(query)
        with self._changed:
            self._errands[errand.id] = errand
            self._changed.notify_all()
            try:
                self._changed.wait_for(lambda: errand.taken or not self.present, PROMPTLY_SECONDS)
                if not errand.taken:
                    self._present_until = 0.0
                    raise Failure("absent", NO_HOST)
                deadline = time.monotonic() + ANSWER_SECONDS
                while errand.outcome is None and self.present and time.monotonic() < deadline:
                    self._changed.wait(1)
            finally:
                del self._errands[errand.id]
        if isinstance(errand.outcome, Answer):
            return errand.outcome
        raise errand.outcome or Failure("silent" if self.present else "left", "DSH did not bring its model's answer.")

    def wait(self) -> bool:
        """For a host: whether there is work, as soon as there is."""
        with self._changed:
            if not self.present:
                wake()
            self._present_until = time.monotonic() + HOLD_SECONDS + PROMPTLY_SECONDS
            self._changed.wait_for(lambda: self._closed or self._untaken(), HOLD_SECONDS)
            return self._untaken() is not None

    def take(self) -> Errand | None:
        """Apart from `wait`, which may be answering a host that has gone."""
        with self._changed:
            if errand := self._untaken():
                errand.taken = True
                self._changed.notify_all()
            return errand

    def deliver(self, id_: str, outcome: Answer | Failure) -> None:
        with self._changed:
            if isinstance(outcome, Failure) and outcome.cause == "left":
                self._present_until = 0.0
            if errand := self._errands.get(id_):
                errand.outcome = outcome
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _untaken(self) -> Errand | None:
        return next((errand for errand in self._errands.values() if not errand.taken), None)
