"""Reading a repository or files on demand."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from remora import limits
from remora.app import App
from remora.documents.files import MARKUP, is_inside, name_in_project, read_file
from remora.documents.intake import store
from remora.documents.keeping import Draft, Kept, clean_title
from remora.errors import Invalid, NotFound, RemoraError, TooLarge
from remora.operation import Call, InProject, LocalPath, Model, Name, Reply, Request, operation
from remora.projects.finding import project_for, writable_project
from remora.projects.folders import existing_path
from remora.repository import views  # noqa: F401  (registers commits)
from remora.repository.git import Git
from remora.repository.own_docs import unread_docs
from remora.repository.progress import holdings
from remora.repository.syncing import sync
from remora.screening.screen import clean_tags
from remora.search.searcher import Searcher

_SUFFIXES = (*MARKUP, ".txt", ".text", ".pdf")
_SKIPPED_SHOWN = 20


class ImportGitRequest(Request):
    path: LocalPath = Field(description="A repository, or any folder in it.")


class ImportGitReply(Reply):
    added: int
    removed: int = Field(description="Commits that have left the history.")
    commits: int
    docs: int
    docs_changed: int
    off: list[str] = Field(description="The settings that kept a part from being read.")
    unread: list[str] = Field([], description="What is wrong with each doc that could not be read.")

    def render(self) -> str:
        lines = [f"Added {self.added:,} commits; {self.commits:,} are searchable."]
        lines += [f"Removed {self.removed:,} that have left the history."] * bool(self.removed)
        lines.append(f"{self.docs:,} of the repository's docs are searchable; {self.docs_changed:,} changed.")
        lines += self.unread[:_SKIPPED_SHOWN]
        return "\n".join(lines + [f"The setting `{name}` is off, so that part was not read." for name in self.off])


@operation(command="import git", arguments=("path",), while_locked=True)
def import_git(call: Call, request: ImportGitRequest) -> ImportGitReply:
    """Read a repository's history and docs into its project, and survey it. Running it again adds only what is new."""
    app, path = call.app, existing_path(request.path)
    if (git := Git.around(str(path))) is None:
        raise Invalid(
            f"{path} is not in a git checkout. `remora import files` reads a plain folder.", code="no_repository"
        )
    project = project_for(app, str(git.top))
    changes = sync(app, project, git, asked=True)
    with app.db.read() as connection:
        commits, docs = holdings(connection, project)
    off = ["git"] * (app.settings.git == "off") + ["survey"] * (not app.settings.survey)
    return ImportGitReply(
        added=changes.added,
        removed=changes.removed,
        commits=commits,
        docs=docs,
        docs_changed=changes.docs,
        off=off,
        unread=list(unread_docs(app, project, git)) if app.settings.survey else [],
    )


class ImportFilesRequest(InProject):
    path: LocalPath = Field(description="A file, or a folder of Markdown, text and PDF files.")
    title: Name | None = Field(None, description="For a single file; otherwise its first heading or its name.")
    tags: list[Name] = Field([], max_length=limits.LABELS, description="Labels to filter by.")


class Unread(Model):
    path: str
    reason: str


class ImportFilesReply(Reply):
    added: int
    replaced: int
    unchanged: int
    ids: list[str]
    skipped: list[Unread] = Field(description="Files that were not read, or not to their end.")

    def render(self) -> str:
        lines = [f"Documents: {self.added:,} added, {self.replaced:,} replaced, {self.unchanged:,} unchanged."]
        lines += [each.reason if each.path in each.reason else f"{each.path}: {each.reason}" for each in self.skipped]
        more = len(self.skipped) - _SKIPPED_SHOWN
        return "\n".join(lines[: _SKIPPED_SHOWN + 1] + [f"{more:,} more were skipped; --json lists all."] * (more > 0))


@operation(command="import files", arguments=("path",), while_locked=True)
def import_files(call: Call, request: ImportFilesRequest) -> ImportFilesReply:
    """Store files as documents of this folder's project. Running it again replaces only what has changed."""
    app = call.app
    existing_path(request.path)
    project = writable_project(app, request)

    def keep(draft: Draft) -> Kept:
        with app.db.write() as connection:
            return store(connection, project, draft)

    reply = take_files(app, request, project, keep)
    app.part(Searcher).catch_up(project)
    return reply


def take_files(app: App, request: ImportFilesRequest, project: str, keep: Callable[[Draft], Kept]) -> ImportFilesReply:
    settings, path = app.settings, existing_path(request.path)
    if request.title and path.is_dir():
        raise Invalid("A title goes with a single file, not with a folder.")
    files = _files_in(path) if path.is_dir() else [path]
    tags = clean_tags(request.tags, settings)
    title = clean_title(request.title or "", settings)
    outcomes, ids, skipped = Counter[str](), [], []
    try:
        for number, file in enumerate(files):
            app.activity[f"files {project}"] = f"Reading files: {number:,} of {len(files):,}"
            name = name_in_project(file, request.workspace, settings)
            try:
                if not is_inside(file, path):
                    raise Invalid(f"{name} is a link that leads outside the folder.")
                draft = read_file(file, name, "user", settings)
                draft = replace(draft, title=title or draft.title, titled=bool(title), tags=tags)
                kept = keep(draft)
            except RemoraError as error:
                if file == path or error.status in (403, 503):
                    raise
                skipped.append(Unread(path=name, reason=str(error)))
            else:
                outcomes[kept.outcome] += 1
                ids.append(kept.id)
                skipped += [Unread(path=name, reason=draft.note)] if draft.note else []
    finally:
        app.activity.pop(f"files {project}", None)
    counts = {outcome: outcomes[outcome] for outcome in ("added", "replaced", "unchanged")}
    return ImportFilesReply(**counts, ids=ids, skipped=skipped)


def _files_in(folder: Path) -> list[Path]:
    files = []
    for file in _walk(folder):
        files.append(file)
        if len(files) > limits.FOLDER_DOCUMENTS:
            raise TooLarge(
                f"{folder} has more than {limits.FOLDER_DOCUMENTS:,} documents. Import its folders one by one."
            )
    if git := Git.around(str(folder)):
        listed = {git.top / path for path in git.files}
        # A folder that git ignores altogether was named on purpose.
        if any(file.is_relative_to(folder) for file in listed):
            files = [file for file in files if file in listed]
    if not files:
        raise NotFound(f"There are no Markdown, text or PDF files in {folder}.", code="no_files")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and name not in ("node_modules", "site-packages")
        )
        yield from (Path(parent, name) for name in sorted(names) if name[0] != "." and name.lower().endswith(_SUFFIXES))
