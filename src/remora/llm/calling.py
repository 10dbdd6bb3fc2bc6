"""One call: the budget, the route, retries and the check of the reply."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel

from remora.app import App
from remora.jobs.queue import wake
from remora.llm.budget import reserve, settle
from remora.llm.exchange import Answer, BadReply, Failure, NoModel, Query, Tokens
from remora.llm.prompt import Prompt, Shape, estimate_tokens
from remora.llm.provider import BUDGET_SPENT, NOT_CHOSEN, Provider, out_of_reach, provider_of, todays_budget
from remora.llm.replies import read_reply
from remora.screening.secrets import redact

Result = TypeVar("Result")

RETRY_SECONDS = (1.0, 4.0)
_THINKING_TOKENS = 4000


class _Ready(BaseModel):
    ready: bool


_TEST = Prompt("test", "Say that you are ready.", _Ready, 50)
_TEST_QUERY = "Are you ready?"


def complete(app: App, prompt: Prompt[Shape], text: str) -> Shape:
    """The model's checked reply to `text`. Never call this inside a transaction."""
    provider = _provider(app)
    if reason := out_of_reach(provider):
        raise NoModel(reason)
    try:
        return _Call(app, provider, prompt, redact(text)).checked(prompt.reply)
    except Failure as refusal:
        # A wrong model name is refused in the same way as a text that is too long.
        _reach(app, provider)
        raise BadReply(f"The provider refused this text: {refusal}") from None


def try_out(app: App) -> bool:
    """One small call, even to a provider that has just failed. False if it answers, but not in the form asked for."""
    provider = _provider(app)
    answer = _reach(app, provider)
    wake()
    try:
        read_reply(answer.text, _Ready)
    except BadReply:
        return False
    return True


def _provider(app: App) -> Provider:
    if provider := provider_of(app):
        return provider
    raise NoModel(NOT_CHOSEN)


def _reach(app: App, provider: Provider) -> Answer:
    try:
        return _Call(app, provider, _TEST, _TEST_QUERY).answered(lambda answer: answer)
    except Failure as refusal:
        failure = Failure("account", f"{refusal} Check the model's name.")
        provider.note_failure(failure)
        raise NoModel(str(failure)) from None


class _Call:
    """Of the failures, only a refusal of what was sent gets out as it is."""

    def __init__(self, app: App, provider: Provider, prompt: Prompt[Shape], text: str) -> None:
        self._app, self._provider, self._text = app, provider, text
        self._prompt: Prompt[Any] = prompt
        self._worth_repeating = True

    def checked(self, shape: type[Shape]) -> Shape:
        def read(answer: Answer) -> Shape:
            try:
                return read_reply(answer.text, shape)
            except BadReply:
                # What was cut off would be cut off again, unless reasoning took the room and now gets its own.
                if answer.cut_off:
                    self._worth_repeating = _shows_reasoning(answer) and not self._provider.thinks
                    self._provider.thinks |= self._worth_repeating
                    raise BadReply("The model's reply was cut off before any of it was usable.") from None
                raise

        try:
            return self.answered(read)
        except BadReply:
            if not self._worth_repeating:
                raise
        return self.answered(read)

    def answered(self, read: Callable[[Answer], Result]) -> Result:
        pauses = iter(RETRY_SECONDS)
        while True:
            try:
                return self._once(read)
            except Failure as failure:
                if failure.cause == "request":
                    raise
                pause = next(pauses, None)
                if failure.cause == "passing" and pause is not None and failure.retry_after <= RETRY_SECONDS[-1]:
                    time.sleep(max(pause, failure.retry_after))
                    continue
                if failure.cause not in ("absent", "left"):
                    self._provider.note_failure(failure)
                raise NoModel(str(failure)) from None

    def _once(self, read: Callable[[Answer], Result]) -> Result:
        app, provider, prompt = self._app, self._provider, self._prompt
        if provider_of(app) is not provider:
            raise NoModel("The choice of model changed during the call.")
        query = Query(
            prompt.fixed_part, self._text, prompt.max_tokens + _THINKING_TOKENS * provider.thinks, prompt.schema
        )
        worst = Tokens(estimate_tokens(query.system + query.text), query.max_tokens)
        if not (booking := reserve(app, prompt.purpose, provider.name, worst)):
            provider.no_room = todays_budget(app)
            raise NoModel(BUDGET_SPENT)
        tokens, failed = worst, True
        try:
            answer = provider.route.ask(query)
            provider.note_answer(answer)
            tokens = answer.tokens or Tokens(worst.input, estimate_tokens(answer.text))
            result, failed = read(answer), False
        except Failure as failure:
            # A refusal costs nothing. A call that got no answer may have been billed in full.
            tokens = worst if failure.cause in ("silent", "left") else Tokens()
            raise
        finally:
            settle(app, booking, provider.name, tokens, failed=failed)
        return result


def _shows_reasoning(answer: Answer) -> bool:
    return not answer.text.strip() or "<think" in answer.text or bool(answer.tokens and answer.tokens.reasoning)
