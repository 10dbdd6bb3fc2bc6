"""The provider that the user picked, and how it has been doing."""

from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.errors import Invalid
from remora.llm.budget import day_of, spent_today
from remora.llm.exchange import Answer, Failure, Query
from remora.llm.relay import NO_HOST, Relay
from remora.projects.people_tables import people

_FIRST_REST_SECONDS, _LONGEST_REST_SECONDS = 30, 3600
_FAILURES_BEFORE_WARNING = 3

NOT_CHOSEN = "No language model is chosen. `remora model use` picks one."
BUDGET_SPENT = "Today's model budget is spent. Work goes on tomorrow, or when `llm_daily_tokens` is raised."


class Route(Protocol):
    name: str

    def ask(self, query: Query) -> Answer: ...


@dataclass
class Provider:
    route: Route
    name: str
    """What is billed. A host names its model when it first answers."""
    thinks: bool = False
    """It spends output on reasoning before it answers."""
    error: str | None = None
    lasting: bool = False
    """The error will not pass by itself, or has not for a while."""
    failures: int = 0
    resting_until: int = 0
    no_room: tuple[str, int] | None = None
    """The day and budget in which a call last did not fit."""

    def note_failure(self, failure: Failure) -> None:
        rest = max(_FIRST_REST_SECONDS * 2**self.failures, failure.retry_after)
        self.resting_until = clock.now() + int(min(rest, _LONGEST_REST_SECONDS) * clock.SECOND)
        self.error, self.failures = str(failure), self.failures + 1
        self.lasting = failure.cause == "account" or self.failures >= _FAILURES_BEFORE_WARNING

    def note_answer(self, answer: Answer) -> None:
        self.name, self.error, self.lasting, self.failures, self.resting_until = answer.model, None, False, 0, 0


@dataclass
class _Misconfigured:
    problem: str
    name: str = "nothing"

    def ask(self, query: Query) -> Answer:
        raise Failure("account", self.problem)


class Providers:
    """A change of address, model or key starts afresh."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._latest: tuple[object, Provider] | None = None

    def current(self) -> Provider | None:
        settings = self._app.settings
        if settings.llm == "off":
            return None
        choice = (settings.llm, settings.llm_url, settings.llm_model, settings.llm_key)
        if self._latest is None or self._latest[0] != choice:
            self._latest = (choice, self._open())
        return self._latest[1]

    def _open(self) -> Provider:
        if self._app.settings.llm == "host":
            return Provider(self._app.part(Relay), Relay.name)
        from remora.llm.endpoint import Endpoint

        try:
            endpoint = Endpoint(self._app.settings)
        except Invalid as error:
            return Provider(_Misconfigured(str(error)), _Misconfigured.name, error=str(error), lasting=True)
        return Provider(endpoint, endpoint.name)


def provider_of(app: App) -> Provider | None:
    return app.part(Providers).current()


def chosen(app: App) -> bool:
    """Whether the user has picked a provider."""
    return app.settings.llm != "off"


def available(app: App) -> bool:
    """Whether a call could be made now."""
    return obstacle(app) is None


def obstacle(app: App) -> str | None:
    """Why no call can be made now."""
    if (provider := provider_of(app)) is None:
        return NOT_CHOSEN
    if app.login:
        return "This machine is logged in to a server, whose model does the work."
    if isinstance(provider.route, Relay) and has_people(app):
        return "A server with people borrows no DSH's model. Give `remora model use` a URL."
    if reason := out_of_reach(provider):
        return reason
    with app.db.read() as connection:
        spent = spent_today(connection) >= app.settings.llm_daily_tokens
    return BUDGET_SPENT if spent or provider.no_room == todays_budget(app) else None


def has_people(app: App) -> bool:
    """Whoever lends a model sees every prompt, and the agents' token must not reach what is private to people."""
    with app.db.read() as connection:
        return connection.execute(select(people).limit(1)).first() is not None


def out_of_reach(provider: Provider) -> str | None:
    if isinstance(provider.route, Relay) and not provider.route.present:
        return NO_HOST
    # A longer rest than any that is given means that the clock was set back.
    resting = 0 < provider.resting_until - clock.now() <= _LONGEST_REST_SECONDS * clock.SECOND
    return provider.error if resting else None


def todays_budget(app: App) -> tuple[str, int]:
    return day_of(clock.now()), app.settings.llm_daily_tokens


def warning(app: App) -> str | None:
    """What a host should tell the user, once."""
    provider = provider_of(app)
    return provider.error if provider and provider.lasting else None
