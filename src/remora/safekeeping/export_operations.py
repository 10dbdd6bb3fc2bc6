from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from pydantic import Field

from remora.errors import Conflict, Invalid
from remora.files import replace
from remora.operation import Call, LocalPath, Name, Reply, Request, operation
from remora.projects.finding import named
from remora.projects.folders import absolute_path
from remora.safekeeping.export_file import write_export
from remora.safekeeping.markdown import markdown_blocks
from remora.safekeeping.taking_in import take_in
from remora.search.dates import zone_of
from remora.store.audit import WHOLE_HOME, record
from remora.store.drafts import drafting


class ToFile(Request):
    path: LocalPath = Field(description="The file to write.")
    project: Name | None = Field(None, description="Only this project: its name, alias, id or folder, or `user`.")
    overwrite: bool = Field(False, description="Replace the file if it exists.")


class Written(Reply):
    path: str
    records: int

    def render(self) -> str:
        return f"Wrote {self.path}."


@contextmanager
def writing(call: Call, request: ToFile) -> Iterator[IO[str]]:
    """The file appears whole or not at all, and only its owner can read it."""
    path = absolute_path(request.path)
    database = call.app.db.backend.file
    if path.is_relative_to(call.app.home.root.resolve()) or (database and path == database.resolve()):
        raise Invalid(f"{path} is among Remora's own files. Choose a place outside {call.app.home.root}.")

    def check_free() -> None:
        if path.exists() and not path.is_file():
            raise Invalid(f"{path} is not a file. Name the file to write.")
        if path.exists() and not request.overwrite:
            raise Conflict(f"{path} exists. Add --overwrite to replace it.")

    try:
        check_free()
        with drafting(path) as draft:
            with draft.open("w", encoding="utf-8", newline="") as file:
                yield file
            check_free()
            replace(draft, path)
    except OSError as error:
        raise Invalid(f"Cannot write {path}: {error.strerror}.") from None


def _exported(call: Call, request: ToFile, project: str | None, count: int) -> Written:
    with call.app.db.write() as connection:
        record(connection, project or WHOLE_HOME, call.actor, "export", count=count)
    return Written(path=request.path, records=count)


@operation(command="export json", arguments=("path",))
def export_json(call: Call, request: ToFile) -> Written:
    """Write all memory, or one project's, to a file that `import json` reads without loss."""
    project = named(call.app, request.project) if request.project else None
    with writing(call, request) as file, call.app.db.read() as connection:
        count = write_export(connection, project, file)
    return _exported(call, request, project, count)


@operation(command="export markdown", arguments=("path",))
def export_markdown(call: Call, request: ToFile) -> Written:
    """Write all memory, or one project's, as a document to read. What is forgotten is left out."""
    project, count = named(call.app, request.project) if request.project else None, 0
    with writing(call, request) as file, call.app.db.read() as connection:
        for block in markdown_blocks(connection, project, zone_of(None)):
            file.write(f"{block}\n\n")
            count += 1
    return _exported(call, request, project, count)


class FromFile(Request):
    path: LocalPath = Field(description="A file that `export json` wrote.")


class MergeReply(Reply):
    added: dict[str, int] = Field(description="New rows, by table.")
    updated: int = Field(description="Things that both sides had, and the export had changed.")
    kept_out: int = Field(description="Things in the export that were purged here, or said while capture was off.")
    purged: int = Field(description="Things here that were purged where the export was made.")
    redacted: int = Field(description="Records that had a secret taken out.")

    def render(self) -> str:
        added = ", ".join(f"{name} {count}" for name, count in self.added.items())
        notes = {
            f"Updated {self.updated}.": self.updated,
            f"Kept out {self.kept_out} that were purged here or said while capture was off.": self.kept_out,
            f"Purged {self.purged} here, as they were purged there.": self.purged,
            f"Took secrets out of {self.redacted} records.": self.redacted,
        }
        return "\n".join([f"Added: {added}." if added else "Nothing new.", *(note for note, n in notes.items() if n)])


@operation(command="import json", arguments=("path",))
def import_json(call: Call, request: FromFile) -> MergeReply:
    """Merge an export into this memory. Running it again adds nothing."""
    merged = take_in(call.app, absolute_path(request.path), call.actor)
    return MergeReply(**vars(merged) | {"added": dict(+merged.added)})
