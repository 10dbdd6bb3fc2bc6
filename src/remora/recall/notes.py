"""The workspace's own notes file, read afresh for every turn."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from remora import limits
from remora.app import App
from remora.documents.files import is_inside
from remora.files import text_of
from remora.screening.blocks import block, one_line
from remora.screening.screen import clean
from remora.settings import Settings

USUAL_NAMES = ("环境笔记.md", "MEMORY.md", "CLAUDE.md")
_HEAD_SHARE = 0.6
_IN_A_FOLDER = (".md", ".markdown", ".txt")
_LABEL = "The workspace's own notes, as they stand now. The current conversation wins."

# What each host puts in front of the model by itself.
_HOSTS_OWN = {
    "dsh": ("AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"),
    "claude-code": ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
    "codex": ("AGENTS.md", "AGENTS.override.md"),
}


@dataclass(frozen=True)
class Note:
    name: str
    text: str = ""
    """Screened, and not yet shortened."""
    problem: str | None = None
    """Why it cannot be shown, and what to do."""
    outside: bool = False


def notes_for(app: App, workspace: str, agent: str | None) -> str:
    """The block for the brief, or nothing. The same files always give the same text."""
    notes = [note for note in read_notes(app.settings, workspace, agent) if not note.outside]
    share = _share([len(note.text) for note in notes])
    parts = [
        f"{note.name} is not shown: {note.problem}"
        if note.problem
        else f"From {note.name}:\n{_shortened(note.text, share)}"
        for note in notes
    ]
    return block("notes", _LABEL, "\n\n".join(parts)) if parts else ""


def read_notes(settings: Settings, workspace: str, agent: str | None) -> list[Note]:
    """All of the configured files, or else the first usual one that has something to say."""
    if not Path(workspace).is_absolute():
        return []
    root = Path(os.path.realpath(workspace))
    seen = {_identity(root / name) for name in _HOSTS_OWN.get(agent or "", ())} | {None}
    notes = []
    for file in _configured(root, settings.notes) if settings.notes else _usual(root):
        name = one_line(clean(file.relative_to(root).as_posix() if file.is_relative_to(root) else file.name, settings))
        if not is_inside(file, root):
            notes.append(Note(name, problem="it lies outside the workspace; copy it in.", outside=True))
        elif (identity := _identity(file)) not in seen:
            seen.add(identity)
            note = _read(file, name, settings)
            if note.text or note.problem:
                notes.append(note)
                if not settings.notes:
                    break
        if len(notes) > limits.NOTES_FILES:
            notes[-1] = Note(f"{name}, and whatever follows it,", problem=f"the limit is {limits.NOTES_FILES} files.")
            break
    return notes


def _usual(root: Path) -> Iterator[Path]:
    entries = _names_in(root)
    for usual in USUAL_NAMES:
        yield from (root / name for name in entries if name.casefold() == usual.casefold())


def _configured(root: Path, entries: list[str]) -> Iterator[Path]:
    for entry in entries:
        path = root / entry.replace("\\", "/")
        if is_inside(path, root) and (names := _names_in(path)):
            yield from (path / name for name in names if name.lower().endswith(_IN_A_FOLDER) and name[0] != ".")
        else:
            yield path


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(entry.name for entry in folder.iterdir())
    except OSError:
        return []


def _identity(file: Path) -> Path | None:
    """Equal for a file and a link to it; None for anything but a regular file."""
    try:
        return file.resolve() if file.is_file() else None
    except OSError:
        return None


def _read(file: Path, name: str, settings: Settings) -> Note:
    try:
        if file.stat().st_size > limits.NOTES_FILE_BYTES:
            return Note(name, problem=f"it is larger than {limits.NOTES_FILE_BYTES >> 20} MiB; shorten it.")
        text = text_of(file.read_bytes())
    except UnicodeError:
        return Note(name, problem="it is not UTF-8 text; save it as UTF-8.")
    except OSError as error:
        return Note(name, problem=f"it cannot be read ({error.strerror}).")
    return Note(name, clean(text, settings).strip())


def _share(lengths: list[int]) -> int:
    """The most that any one file keeps. What the short ones leave goes to the long ones."""
    room = limits.NOTES_CHARS
    for done, length in enumerate(sorted(lengths)):
        if length > (even := room // (len(lengths) - done)):
            return even
        room -= length
    return limits.NOTES_CHARS


def _shortened(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text
    head = round(chars * _HEAD_SHARE)
    gap = f"[{len(text) - chars} characters are left out here; read the file for them.]"
    return f"{text[:head]}\n{gap}\n{text[head - chars :]}"
