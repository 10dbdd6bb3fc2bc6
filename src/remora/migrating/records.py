"""The form that every reader yields. Times are epoch milliseconds, and null where the source has none."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from remora import limits

Source = Literal["honcho", "hindsight", "exomind", "cognition"]

LATEST = 253_370_764_800_000
"""The start of the year 9999."""

Time = Annotated[int, Field(ge=0, le=LATEST)]
Key = Annotated[str, Field(min_length=1, max_length=limits.PATH_CHARS)]
Id = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARS, pattern=r"^[^\x00]*$")]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


class Evidence(Part):
    """Another record, sent earlier or in the same call. One that never came is passed over."""

    kind: Literal["conversation", "document", "fact"]
    key: Key
    original: Id | None = None
    """As a conversation's."""


class Thing(Part):
    key: Key
    """What the source knows it by. The same key is stored once."""
    time: Time | None = None
    """When the source learnt of it."""
    evidence: list[Evidence] = Field([])


class Message(Part):
    key: Id
    role: Literal["user", "assistant", "other"]
    text: str
    time: Time | None = None
    speaker: Id | None = None
    original: Id | None = None
    """The host's own id for it."""


class Conversation(Thing):
    kind: Literal["conversation"] = "conversation"
    key: Id
    agent: Id
    original: Id | None = None
    """The host's own id for it, under which Remora may have it, or have forgotten it."""
    messages: list[Message]


class Document(Thing):
    kind: Literal["document"] = "document"
    title: str
    text: str
    tags: list[str] = Field([])


class Entity(Part):
    name: str
    type: str = ""
    description: str = ""
    aliases: list[str] = Field([])
    relations: list[tuple[str, str]] = Field([])
    """Each a type and the other entity's name."""


class Fact(Thing):
    kind: Literal["fact"] = "fact"
    text: str
    subject: str = ""
    valid_from: Time | None = None
    valid_to: Time | None = None
    superseded_at: Time | None = None
    superseded_by: Key | None = None
    type: Literal["world", "experience", "observation"] = "world"
    basis: Literal["deduction", "pattern", "contradiction"] | None = None
    observer: Id | None = None
    about: Id | None = None
    only_in: Id | None = None
    """The one session in which it holds."""
    importance: float = Field(0.5, ge=0, le=1)
    correction: bool = False
    archived: bool = False
    used_at: Time | None = None
    tags: list[str] = Field([])
    topics: list[str] = Field([])
    entities: list[Entity] = Field([])


class Topic(Thing):
    """Its key is its name."""

    kind: Literal["topic"] = "topic"
    description: str = ""
    aliases: list[str] = Field([])
    parent: str = ""


class Rule(Thing):
    kind: Literal["rule"] = "rule"
    text: str
    state: Literal["proposed", "rejected", "active", "retired"]
    valid_from: Time | None = None
    valid_to: Time | None = None
    helpful: int = Field(0, ge=0)
    harmful: int = Field(0, ge=0)
    wordings: list[tuple[str, Time | None]] = Field([])
    """Earlier ones, oldest first, each with the time that it was replaced."""
    topics: list[str] = Field([])


class Task(Thing):
    kind: Literal["task"] = "task"
    text: str
    status: Literal["pending", "in_progress", "completed"]
    updated_at: Time | None = None
    start_at: Time | None = None
    due_at: Time | None = None
    notes: list[str] = Field([])
    topics: list[str] = Field([])


class Page(Thing):
    kind: Literal["page"] = "page"
    name: str
    question: str
    text: str
    tags: list[str] = Field([])
    size: int | None = None
    trigger: str = "manual"
    update: Literal["delta", "full"] | None = None


Record = Annotated[Conversation | Document | Fact | Topic | Rule | Task | Page, Field(discriminator="kind")]


class Note(Part):
    """Why something did not come over, or came over changed."""

    kind: str
    key: str
    reason: str
    left_out: int = 1
    """How many things are missing for it."""
    fault: bool = False
    """The source is damaged or failing here, so that another run could bring more."""


class Bank(Part):
    """A bank or workspace. The records that follow are its own."""

    name: Id
    folder: str | None = None
    """The folder that the source uses it for."""
    aliases: list[Id] = Field([])


class Done(Part):
    """Everything of this part of the source has been yielded, so a run that resumes can pass it over."""

    part: str


Item = Record | Note | Bank | Done


class Outcome(Part):
    """What became of some records."""

    counts: dict[str, dict[str, int]] = Field({})
    """For each kind, how many were `added`, `updated` and `known`."""
    notes: list[Note] = Field([])

    def count(self, kind: str, fate: str, number: int = 1) -> None:
        if number:
            own = self.counts.setdefault(kind, {})
            own[fate] = own.get(fate, 0) + number

    def note(self, kind: str, key: str, reason: str, left_out: int = 1) -> None:
        self.notes.append(Note(kind=kind, key=key, reason=reason, left_out=left_out))
