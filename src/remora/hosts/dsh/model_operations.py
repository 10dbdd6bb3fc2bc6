"""How the bundle lends DSH's model: it waits for work, takes a query and brings the answer."""

from pydantic import Field

from remora.llm.exchange import Answer, Failure, Tokens, cause_of_status
from remora.llm.provider import has_people
from remora.llm.relay import Relay
from remora.operation import Call, Model, Name, Reply, Request, operation

_COUNT = Field(0, ge=0, le=2**40)
_NO_ROOM = "CONTEXT_WINDOW_EXCEEDED"


class DshWaited(Reply):
    lend_model: bool = Field(description="If not, stop waiting.")
    work: bool


@operation(hosts=True)
def dsh_model_wait(call: Call, request: Request) -> DshWaited:
    """Answer when there is a query for DSH's model, or after a while."""
    wanted = call.app.settings.llm == "host" and not has_people(call.app)
    return DshWaited(lend_model=wanted, work=wanted and call.app.part(Relay).wait())


class DshQuery(Reply):
    id: str | None = Field(None, description="Null if another DSH has taken it.")
    system: str = ""
    text: str = ""
    max_tokens: int = 0


@operation(hosts=True)
def dsh_model_take(call: Call, request: Request) -> DshQuery:
    """Take a query for DSH's model."""
    if has_people(call.app) or not (errand := call.app.part(Relay).take()):
        return DshQuery(id=None)
    return DshQuery(
        id=errand.id, system=errand.query.system, text=errand.query.text, max_tokens=errand.query.max_tokens
    )


class DshTokens(Model):
    input: int = _COUNT
    output: int = _COUNT
    cached: int = _COUNT
    reasoning: int = _COUNT


class DshFailure(Model):
    """Without its message, which may repeat the key or the text."""

    code: Name
    status: int | None = None


class DshAnswer(Request):
    id: Name
    model: Name = Relay.name
    text: str = ""
    tokens: DshTokens | None = None
    cut_off: bool = False
    failure: DshFailure | None = None


@operation(hosts=True)
def dsh_model_answer(call: Call, request: DshAnswer) -> Reply:
    """Bring what DSH's model made of a query."""
    tokens = Tokens(**request.tokens.model_dump()) if request.tokens else None
    answer = Answer(request.text, request.model, tokens, request.cut_off)
    call.app.part(Relay).deliver(request.id, _failure(request.model, request.failure) if request.failure else answer)
    return Reply()


def _failure(model: str, failure: DshFailure) -> Failure:
    message = f"DSH could not use {model} ({' '.join(map(str, filter(None, (failure.status, failure.code))))})."
    if failure.code == "DSH_CLOSED":
        return Failure("left", "DSH closed before its model answered.")
    if failure.code == _NO_ROOM:
        return Failure("request", message)
    if "CREDENTIAL" in failure.code or (failure.status and cause_of_status(failure.status) == "account"):
        return Failure("account", f"{message} Check the key and the balance that DSH uses.")
    return Failure(cause_of_status(failure.status) if failure.status else "silent", message)
