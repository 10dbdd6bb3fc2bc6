"""Which files may be read, and a file as a document."""

import os
import re
from pathlib import Path

from remora import limits
from remora.attachments.documents import extract
from remora.documents.keeping import Draft, Origin, clean_title
from remora.errors import Invalid, NotFound, Refused, TooLarge
from remora.projects.folders import Folder
from remora.screening.patterns import lazy
from remora.screening.screen import clean
from remora.settings import Settings

MARKUP = (".md", ".markdown", ".mdx", ".rst", ".adoc")

_SECRET = lazy(
    r"""(?:^|/)(?:
        \.(?:git|ssh|aws|gnupg|kube|docker|secrets?)/.* | secrets?/(?!.*\.(?:md|rst|py|go|rs|java|[jt]sx?)$).*
      | \.env(?:[.-][^/]*|rc)? | \.(?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials) | id_(?:rsa|dsa|ecdsa|ed25519)
      | [^/]*\.(?:env|pem|key|p12|pfx|jks|keystore|kdbx|ppk|gpg|tfvars|tfstate|ovpn)
      | (?:[^/]*[._-])?(?:secrets?|credentials?|passwords?|api[_-]?keys?|service[_-]?account)
        (?:\.\w+)?\.(?:json|ya?ml|toml|ini|txt|csv|xml|properties|conf)
      | \.?(?:secrets?|credentials|passwords?) | [^/]*(?:密码|密钥)\.(?:txt|csv)
    )$"""
)
# A heading or front matter's title at the very top; further down, `#` may be a comment in code.
_TITLE = re.compile(
    r"\A(?:---\n(?:.*\n){0,20}?title: *[\"']?(.+?)[\"']?$|(?:(?:<.*|\[?!\[.*)?\n){0,20}(?:[#=] +(.+)|(.+)\n={3,}$))",
    re.M,
)


def is_secret(path: str) -> bool:
    """By its name alone, written with forward slashes."""
    return _SECRET().search(path.lower()) is not None


def is_inside(file: Path, folder: Path) -> bool:
    """With every link followed."""
    return Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder))


def name_in_project(file: Path, workspace: str, settings: Settings) -> str:
    """The same in every worktree, and after the project has moved."""
    folder = Folder.at(workspace)
    base = folder.checkout() or Path(folder.path)
    return clean((file.relative_to(base) if file.is_relative_to(base) else file).as_posix(), settings)


def check_readable(file: Path, name: str, most_bytes: int = limits.DOCUMENT_BYTES) -> None:
    if is_secret(name) or is_secret("/".join(Path(os.path.realpath(file)).parts[-1:])):
        raise Refused(f"{name} looks like a file of secrets, so it is not read.", code="secret_file")
    if not file.is_file():
        raise NotFound(f"{name} is not a file." if file.exists() else f"{name} does not exist.")
    if file.stat().st_size > most_bytes:
        raise TooLarge(f"{name} is larger than {most_bytes >> 20} MiB.")


def read_file(
    file: Path, name: str, origin: Origin, settings: Settings, most_bytes: int = limits.DOCUMENT_BYTES
) -> Draft:
    try:
        check_readable(file, name, most_bytes)
        changed, data = file.stat().st_mtime_ns // 1_000_000, file.read_bytes()
    except OSError as error:
        raise Invalid(f"{name} cannot be read: {error.strerror}.") from None
    found = extract(data)
    if not (text := clean(found.text, settings).strip()):
        raise Invalid(f"{name} gives no text: {found.note or 'it is empty, or all of it is private'}.")
    heading = _TITLE.match(text[:4000]) if file.suffix.lower() in MARKUP else None
    title = clean_title(heading[heading.lastindex or 0].rstrip("# ") if heading else "", settings)
    title = title or clean_title(file.name, settings)
    return Draft(title=title, titled=False, text=text, origin=origin, time=max(changed, 1), path=name, note=found.note)
