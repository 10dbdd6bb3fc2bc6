"""What the model is asked on the way to an answer."""

from pydantic import BaseModel, Field

from remora.llm import Prompt

_ENTRIES = """
The numbered entries are all that you know. Pages and observations are derived: where they differ from a fact or a
message, trust the latter. Of two statements that differ, the later holds. An entry marked NOT CURRENT is history: never
give it as the present state. What an assistant suggested is not the user's decision. Count relative dates from the
entry's date. Write in the question's language, and keep names, numbers, commands and paths exactly."""


class Step(BaseModel):
    answer: str | None = Field(None, description="brief; null if the entries do not say")
    sources: list[int] = Field([], description="the entries that the answer rests on")
    search: list[str] = Field([], description="up to 3 other wordings or sub-questions, if you need more")
    open: list[int] = Field([], description="up to 3 entries to see in full, with their sources and history")
    profile: str | None = Field(None, description="`user` or an assistant's name, to see what is known of them")


ANSWER = Prompt(
    "ask",
    f"""Answer the question from a project's long-term memory.{_ENTRIES}
Never guess or add general knowledge. If the entries are not enough and turns are left, search or open, and give your
best answer so far as well. Otherwise leave search, open and profile empty.""",
    Step,
    1200,
)


class Doubt(BaseModel):
    objection: str
    sources: list[int] = Field(description="the entries that show it")


class Antithesis(BaseModel):
    objections: list[Doubt] = Field(description="up to 5; none if the thesis holds")


CHALLENGE = Prompt(
    "challenge",
    f"""Test a thesis against a project's long-term memory.{_ENTRIES}
List where the entries contradict the thesis, have overtaken it, or add a condition that it leaves out.""",
    Antithesis,
    1000,
)


class Synthesis(BaseModel):
    answer: str | None = Field(description="null if the entries do not say")
    sources: list[int] = Field([], description="the entries that the answer rests on")


RECONCILE = Prompt(
    "reconcile",
    f"""Give the final answer to the question, from a thesis and the objections to it.{_ENTRIES}
Keep what the entries support, correct what they contradict, and say what stays open. The thesis is no evidence.""",
    Synthesis,
    1200,
)
