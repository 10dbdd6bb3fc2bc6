from pydantic import BaseModel

from remora.llm import Prompt, complete, numbered


class Colours(BaseModel):
    colours: list[str]


COLOURS = Prompt("colours", "List the colours named.", Colours, 200)


def test_a_call_returns_the_checked_reply(app, model):
    model.answers("colours", lambda asked: {"colours": [str(asked.number("red"))]})
    assert complete(app, COLOURS, numbered(["blue", ("user", "red")])).colours == ["2"]
