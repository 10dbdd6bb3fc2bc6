"""What the model is asked. Neither prompt has an example, which a weak model would return as a fact."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from remora import limits
from remora.llm import Prompt

Value = TypeVar("Value")


def _or_nothing(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


# A muddled extra is no reason to lose the claim.
Extra = Annotated[Value | None, WrapValidator(_or_nothing)]
Words = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARS)]


class Entity(BaseModel):
    name: Words
    type: Words
    description: Extra[Words] = None
    aliases: Extra[list[Words]] = None


class Relation(BaseModel):
    source: Words
    type: Words
    target: Words


class Claim(BaseModel):
    cites: list[int]
    quote: str = Field(min_length=1, max_length=limits.FACT_CHARS)
    text: str = Field(min_length=1, max_length=limits.FACT_CHARS)
    kind: Extra[Literal["world", "experience", "user", "preference", "inference"]] = None
    subject: Extra[Words] = None
    entities: Extra[list[Entity]] = None
    relations: Extra[list[Relation]] = None


class Claims(BaseModel):
    facts: list[Claim]


EXTRACT = Prompt(
    "extract",
    """
List the facts in these messages that a later conversation needs: decisions, conventions, constraints, how things \
work, lessons. Leave out small talk, questions, one-off requests, progress reports, pasted text and proposals that \
the user did not accept. Often there is none.
cites: numbers of the messages behind it.
quote: the words that state it, copied exactly from one message, the user's if possible.
text: one self-contained sentence in the quote's language. Keep names, paths, numbers and time words as written.
kind: world; experience (what the assistant did or learnt); user (about the user); preference (the user's lasting \
personal one, for any project); inference (your own guess about the user).
subject: the one narrow question it answers, in a few words, or null.
entities, relations: the named things in it.
""",
    Claims,
    max_tokens=2500,
)

DETAIL = {
    "brief": "Keep only decisions and preferences.",
    "full": "Also keep reasons, rejected options and particulars.",
}


class Link(BaseModel):
    one: int
    other: int
    relation: Literal["same", "contradicts"]


class Links(BaseModel):
    links: list[Link]


RECONCILE = Prompt(
    "reconcile",
    """
Each group is a new statement and then earlier ones. Link the new one to each in its group that says the same, or \
that it contradicts: they answer one question differently and cannot hold at one time, whichever came first. \
Statements about different things or purposes get no link. If unsure, give none.
""",
    Links,
    max_tokens=600,
)
