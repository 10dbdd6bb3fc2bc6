"""One call: the budget, the route, retries and the check of the reply."""

from typing import TYPE_CHECKING

from remora.app import App
from remora.llm.budget import reserve, settle, spent_today
from remora.llm.exchange import BadReply, Failure, NoModel, Query, Tokens
from remora.llm.prompt import Prompt, Shape, estimate_tokens
from remora.llm.replies import read_reply
from remora.screening.secrets import redact

if TYPE_CHECKING:
    pass

RETRY_SECONDS = (1.0, 4.0)
_REPLY_ATTEMPTS = 2


def chosen(app: App) -> bool:
    """Whether the user has picked a provider."""
    return app.settings.llm != "off"


def available(app: App) -> bool:
    """Whether a call could be made now."""
    if not chosen(app):
        return False
    with app.db.read() as connection:
        return spent_today(connection) < app.settings.llm_daily_tokens


def complete(app: App, prompt: Prompt[Shape], text: str) -> Shape:
    """The model's checked reply to `text`. Never call this inside a transaction."""
    from remora.llm.endpoint import Endpoint

    if app.settings.llm != "endpoint":
        raise NoModel("No language model is chosen. `remora model use` picks one.")
    route, query = Endpoint(app.settings), Query(prompt.fixed_part, redact(text), prompt.max_tokens)
    worst = Tokens(estimate_tokens(query.system + query.text), query.max_tokens)
    for last in (False, True):
        if not (booking := reserve(app, prompt.purpose, route.name, worst)):
            raise NoModel("Today's budget is spent.")
        try:
            answer = route.ask(query)
        except Failure as failure:
            settle(app, booking, route.name, Tokens(), failed=True)
            raise NoModel(str(failure)) from None
        try:
            reply = read_reply(answer.text, prompt.reply)
        except BadReply:
            settle(app, booking, answer.model, answer.tokens or worst, failed=True)
            if last:
                raise
        else:
            settle(app, booking, answer.model, answer.tokens or worst, failed=False)
            break
    return reply
