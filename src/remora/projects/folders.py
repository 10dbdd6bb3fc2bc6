"""What the disk says about a workspace folder. Nothing here runs git or writes anything."""

import ctypes
import os
import posixpath
import re
import struct
import sys
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PureWindowsPath

from remora.errors import Invalid, NotFound
from remora.store.ids import derived_id


@dataclass(frozen=True)
class Folder:
    path: str
    key: str
    """Equal for every spelling of the path."""

    @classmethod
    def named(cls, path: str) -> "Folder":
        """By its spelling alone, without a look at the disk."""
        # Archives travel, so either platform's paths can turn up on the other.
        windows = PureWindowsPath(path.removeprefix("\\\\?\\"))
        if windows.is_absolute() and (os.name == "nt" or not path.startswith("/")):
            return cls(str(windows), posixpath.normpath(str(windows).replace("\\", "/")).lower())
        if not path.startswith("/"):
            raise Invalid(f"workspace must be an absolute path, not {path!r}.")
        return cls(full := posixpath.normpath(path), full)

    @classmethod
    def at(cls, path: str) -> "Folder":
        """With links followed, if it is a path of this platform."""
        if os.name != "nt" and path.startswith("/"):
            return cls(full := os.path.realpath(path), full)
        folder = cls.named(path)
        return cls.named(os.path.realpath(folder.path)) if Path(folder.path).is_absolute() else folder

    @property
    def name(self) -> str:
        return PureWindowsPath(self.path).name or self.path

    def identity(self) -> str:
        """Survives a rename. Empty if the folder is missing, or its file system keeps no birth times."""
        return _identity(self.path) if Path(self.path).is_absolute() else ""

    def root(self) -> "Folder":
        """The main checkout of the repository that this folder is in; outside one, the folder itself."""
        if (checkout := self.checkout()) is None:
            return self
        common = _common_folder(checkout)
        main = checkout if common == _git_folder(checkout) else common.parent if common.name == ".git" else common
        return self if str(main) == self.path else Folder.at(str(main))

    def branch(self) -> str | None:
        checkout = self.checkout()
        head = _read(_git_folder(checkout) / "HEAD") if checkout else ""
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else None

    def remote(self) -> str | None:
        checkout = self.checkout()
        url = re.search(r"^\s*url\s*=\s*(\S+)", _read(_common_folder(checkout) / "config"), re.M) if checkout else None
        if url is None:
            return None
        place = re.sub(r"^(\w+://)?([^/@]*@)?|(\.git)?/*$", "", url[1])
        return derived_id("remote", place.replace(":", "/").lower())

    def has_sibling(self, identity: str) -> bool:
        try:
            return any(_identity(str(sibling)) == identity for sibling in Path(self.path).parent.iterdir())
        except OSError:
            return False

    def checkout(self) -> Path | None:
        """The top of the working tree that this folder is in."""
        start, lineage = _lineage(self.path)
        for folder, marker in lineage:
            if os.access(marker, os.F_OK):
                # A repository of dotfiles would otherwise swallow every project under the user's home.
                return folder if folder == start or folder not in (Path.home(), folder.parent) else None
        return None


def absolute_path(text: str) -> Path:
    """The service has a working folder of its own, so a relative path would mean something else there."""
    if not (path := Path(text)).is_absolute():
        raise Invalid(f"path must be absolute, not {text!r}.")
    return path.resolve()


def existing_path(text: str) -> Path:
    if not (path := absolute_path(text)).exists():
        raise NotFound(f"{text} does not exist.")
    return path


@lru_cache(maxsize=256)
def _lineage(path: str) -> tuple[Path, list[tuple[Path, str]]]:
    """The folder, and where a `.git` could be from there up. Every request asks, and building paths is slow."""
    start = Path(path)
    return start, [(folder, str(folder / ".git")) for folder in (start, *start.parents) if start.is_absolute()]


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def _git_folder(checkout: Path) -> Path:
    pointer = _read(checkout / ".git")
    return checkout / (pointer.removeprefix("gitdir: ") if pointer.startswith("gitdir: ") else ".git")


def _common_folder(checkout: Path) -> Path:
    own = _git_folder(checkout)
    common = _read(own / "commondir")
    return (own / common).resolve() if common else own


def _identity(path: str) -> str:
    # An inode number alone will not do: the next folder to be created often gets a deleted one's.
    if sys.platform == "linux":
        return _linux_identity(path)
    try:
        stat = Path(path).stat()
    except OSError:
        return ""
    return f"{stat.st_ino}:{getattr(stat, 'st_birthtime', stat.st_ctime):.6f}"


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _linux_identity(path: str) -> str:
    """Python's own stat has no birth time here."""
    inode_and_birth = 0x100 | 0x800
    result = ctypes.create_string_buffer(256)
    if not hasattr(_libc(), "statx") or _libc().statx(-100, os.fsencode(path), 0, inode_and_birth, result):
        return ""
    given, inode, seconds, nanoseconds = struct.unpack_from("I28xQ40xqI", result)
    return f"{inode}:{seconds}.{nanoseconds}" if given & inode_and_birth == inode_and_birth else ""
