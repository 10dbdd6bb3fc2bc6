import os
from datetime import datetime
from typing import Literal

from pydantic import Field, SecretStr
from sqlalchemy import select

from remora import clock
from remora.errors import Invalid
from remora.jobs.queue import wake
from remora.llm.budget import day_of, spent_today
from remora.llm.calling import try_out
from remora.llm.consent import chosen_since
from remora.llm.exchange import NoModel
from remora.llm.provider import obstacle, provider_of
from remora.llm.tables import model_usage
from remora.operation import Call, Model, Name, Reply, Request, operation
from remora.settings import save_settings
from remora.store.audit import WHOLE_HOME, record


class ModelStatus(Reply):
    provider: Literal["off", "host", "endpoint"]
    model: str | None = Field(description="What is billed.")
    since: datetime | None = Field(description="When it was picked.")
    tokens_today: int
    daily_tokens: int
    waiting_for: str | None = Field(description="Why no call can be made now.")
    last_error: str | None = Field(description="Unless a call has succeeded since.")

    def __str__(self) -> str:
        return self.render()

    def render(self) -> str:
        if self.provider == "off":
            return "No language model is used. `remora model use` picks one."
        if self.model is None:
            return "The server's owner has picked one."
        spend = f"{self.model} ({self.provider}): {self.tokens_today:,} of {self.daily_tokens:,} tokens used today."
        return " ".join(dict.fromkeys(filter(None, (spend, self.last_error, self.waiting_for))))


@operation(command="model show", while_locked=True)
def model_status(call: Call, request: Request) -> ModelStatus:
    """Name the language model in use, and what it has used today."""
    app, provider, since = call.app, provider_of(call.app), chosen_since(call.app)
    with app.db.read() as connection:
        spent = spent_today(connection)
    return ModelStatus(
        provider=app.settings.llm,
        model=provider and provider.name,
        since=None if since is None else clock.to_datetime(since),
        tokens_today=spent,
        daily_tokens=app.settings.llm_daily_tokens,
        waiting_for=provider and obstacle(app),
        last_error=provider and provider.error,
    )


class UseModelRequest(Request):
    provider: Name = Field(description="`host` for DSH's own model, an OpenAI-compatible base URL, or `off`.")
    model: Name | None = Field(None, description="With a URL: the model to ask for there.")
    key: SecretStr | None = Field(None, description="The key for that URL")
    daily_tokens: int | None = Field(None, ge=0, le=2**53, description="The most tokens to use in a day.")


@operation(command="model use", arguments=("provider", "model"))
def use_model(call: Call, request: UseModelRequest) -> ModelStatus:
    """Pick the language model. What is said from now on is sent to it; earlier history is not."""
    app, values = call.app, _settings_for(call, request)
    if request.daily_tokens is not None:
        values["llm_daily_tokens"] = request.daily_tokens
    for name, value in values.items():
        if value != "" and os.environ.get(variable := f"REMORA_{name.upper()}") not in (None, "", str(value)):
            raise Invalid(f"{variable} in the service's environment would override this. Unset it and `remora stop`.")
    save_settings(app.home, **values)
    with app.db.write() as connection:
        record(connection, WHOLE_HOME, call.actor, f"model {values['llm']}")
    wake()
    return model_status(call, Request())


def _settings_for(call: Call, request: UseModelRequest) -> dict[str, object]:
    from remora.llm.endpoint import Endpoint

    choice, before = request.provider.strip(), call.app.settings
    if (word := {"dsh": "host"}.get(choice.lower(), choice.lower())) in ("host", "off"):
        if request.model or request.key:
            raise Invalid(f"A model's name and a key go with a URL, not with `{word}`.")
        return {"llm": word}
    if "://" not in choice:
        raise Invalid("Give `host`, `off`, or a base URL that begins with http:// or https://.")
    same_place = choice == before.llm_url
    chosen = {"llm": "endpoint", "llm_url": choice, "llm_model": request.model or (same_place and before.llm_model)}
    Endpoint(before.model_copy(update=chosen | {"llm_key": request.key}))
    # One provider's key must not go to another.
    key = {"llm_key": request.key.get_secret_value() if request.key else ""} if request.key or not same_place else {}
    return {**chosen, **key}


class ModelTested(Reply):
    ok: bool
    detail: str

    def render(self) -> str:
        return self.detail


@operation(command="model test", while_locked=True)
def try_model(call: Call, request: Request) -> ModelTested:
    """Make one small call to the language model. Nothing from memory is sent."""
    try:
        as_asked = try_out(call.app)
    except NoModel as error:
        return ModelTested(ok=False, detail=str(error))
    note = "" if as_asked else " Its reply was not the JSON asked for, so expect little from it."
    return ModelTested(ok=True, detail=f"{model_status(call, request).model} answers.{note}")


class UsageRequest(Request):
    days: int = Field(7, ge=1, le=3660, description="How many days, today included.")


class Usage(Model):
    day: str
    purpose: str
    model: str
    calls: int
    failed: int = Field(description="Of the calls.")
    input: int
    cached: int = Field(description="Of the input tokens.")
    output: int
    reasoning: int = Field(description="Of the output tokens.")


class UsageReply(Reply):
    usage: list[Usage]
    status: ModelStatus

    def render(self) -> str:
        rows = [list(Usage.model_fields), *([str(value) for _, value in each] for each in self.usage)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows] if self.usage else ["No calls."]
        return "\n".join([*table, self.status.render()])


@operation(command="usage", while_locked=True)
def usage(call: Call, request: UsageRequest) -> UsageReply:
    """List the calls to the language model and their tokens, by day and job."""
    since = day_of(clock.now() - (request.days - 1) * clock.DAY)
    query = select(model_usage).where(model_usage.c.day >= since)
    with call.app.db.read() as connection:
        rows = connection.execute(query.order_by(model_usage.c.day.desc(), model_usage.c.purpose)).all()
    return UsageReply(usage=[Usage(**row._asdict()) for row in rows], status=model_status(call, Request()))
