"""Copies attachments into a folder: under safe names, over nothing, and nowhere else."""

import hashlib
import os
import re
import shutil
import unicodedata
from datetime import date
from itertools import count
from pathlib import Path
from typing import BinaryIO

from remora.attachments.stored import open_stored
from remora.errors import Forbidden, Invalid

# File systems allow 255; the rest is for the date, a number and the extension.
_STEM_BYTES = 160
_UNSAFE = re.compile(r'[<>:"/\\|?*]')
_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,10}$")
# The first extension is the one that is given.
_SIGNATURES = {
    rb"\x89PNG": (".png",),
    rb"\xff\xd8\xff": (".jpg", ".jpeg"),
    rb"GIF8[79]a": (".gif",),
    rb"RIFF....WEBP": (".webp",),
    rb"%PDF-": (".pdf",),
}


def folder_within(workspace: str, folder: str) -> Path:
    """Where `folder` really is, which has to be in the workspace once links are followed."""
    if not (Path(workspace).is_absolute() and Path(workspace).is_dir()):
        raise Invalid(f"Cannot export: the workspace {workspace} is not a folder on this machine.")
    root = Path(os.path.realpath(workspace))
    target = Path(os.path.realpath(root / folder.replace("\\", "/")))
    if folder.startswith("~") or not target.is_relative_to(root):
        raise Forbidden(f"An agent can export only into its workspace, and {folder} leads out of it.")
    return target


def make_folder(folder: Path) -> None:
    if not folder.is_absolute():
        raise Invalid(f"The folder to export to must be absolute, not {str(folder)!r}.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Invalid(f"Cannot export to {folder}: {error.strerror}.") from None


def file_name(name: str, kind: str, day: date, head: bytes) -> tuple[str, str]:
    """The stem and the extension, for a file that begins with `head`.

    The date in front also keeps it from being a Windows device, a dotfile, or a file that a tool obeys by its name.
    """
    printable = "".join(each for each in unicodedata.normalize("NFC", name) if each.isprintable())
    name = _UNSAFE.sub("_", printable).strip(". ")
    extension = found[0] if (found := _EXTENSION.search(name)) else ""
    stem = name.removesuffix(extension)
    right = next((known for signature, known in _SIGNATURES.items() if re.match(signature, head, re.S)), None)
    # Hosts re-encode large images and keep the old name.
    if right and extension.lower() not in right and (kind == "image" or not extension):
        extension = right[0]
    stem = stem.encode()[:_STEM_BYTES].decode(errors="ignore").strip(". ")
    return f"{day}_{stem or kind}", extension


def export_file(path: str, digest: str, name: str, kind: str, day: date, folder: Path) -> Path:
    """The copy. One that is there already is not made again."""
    with open_stored(path, digest) as source:
        stem, extension = file_name(name, kind, day, source.read(16))
        source.seek(0)
        targets = (folder / f"{stem}{f' ({number})' if number > 1 else ''}{extension}" for number in count(1))
        return next(target for target in targets if _holds(target, digest) or _create(target, source))


def _holds(file: Path, digest: str) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == digest


def _create(file: Path, source: BinaryIO) -> bool:
    # Windows would create the file that a dangling link points to.
    if os.path.lexists(file):
        return False
    try:
        copy = file.open("xb")
    except FileExistsError:
        return False
    try:
        with copy:
            shutil.copyfileobj(source, copy)
    except OSError:
        file.unlink()
        raise
    return True
