"""What a person's machine read, as the server takes it. A path in here is a label, and is never opened."""

from typing import Annotated, Literal

from pydantic import Field

from remora import limits
from remora.errors import Forbidden
from remora.operation import Call, Model, Name

Millis = Annotated[int, Field(ge=-30 * 10**12, le=220 * 10**12)]
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
Label = Annotated[str, Field(min_length=1, max_length=limits.PATH_CHARS, pattern=r"^[^\x00]*$")]
Words = Annotated[str, Field(max_length=2 * limits.DOCUMENT_CHARS)]


def from_a_machine(call: Call) -> None:
    if call.person is None:
        raise Forbidden("Only the service of a machine that is logged in here calls this.")


class SaidThere(Model):
    key: Name
    role: Literal["user", "assistant", "other"]
    text: str
    time: Millis
    speaker: str | None = Field(None, max_length=limits.NAME_CHARS)
    zone: Name | None = None


class AttachedThere(Model):
    key: Name
    kind: Literal["image", "file"]
    path: Label = Field(pattern=r"^on-[0-9a-f]+:[^\x00]*$", description="The machine's tag, then the path on it.")
    digest: Name
    time: Millis
    name: Name
    size: int | None = Field(None, ge=0, lt=2**62)


class DocumentThere(Model):
    title: Name
    titled: bool
    text: Words
    time: Millis
    path: Label | None = None
    tags: list[Name] = Field([], max_length=limits.LABELS)
    note: Label | None = None


class CommitThere(Model):
    id: str = Field(pattern=r"^c-[0-9a-f]{14}$")
    hash: Hash
    author: str = Field(max_length=limits.NAME_CHARS)
    time: Millis
    committed_at: Millis
    files: list[str] = Field(max_length=limits.HITS)
    issues: list[Name]
    with_diff: bool
    text: Words


class AnchorState(Model):
    repository: Name | None = None
    path: Label | None = None
    symbol: Label | None = None
    judged_on: Name | None = None
    judged_at: Hash | None = None
    committed: bool = False
    gone_at: Millis | None = None
    dismissed: bool = False


class AnchorThere(AnchorState):
    ref: Name
    key: Name
    name: Label
    repository: Name
    branch: Name | None
    commit: Hash | None
    first_path: Label
    path: Label
