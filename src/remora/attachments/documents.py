"""From a document's bytes to its text."""

import re
import string
import subprocess
import sys
from typing import NamedTuple

from remora import limits
from remora.files import text_of

# A PDF breaks Chinese lines in the middle of words.
_BROKEN_WORD = r"(?<=[\u3400-\u9fff])\n(?=[\u3400-\u9fff])"


class Extract(NamedTuple):
    text: str = ""
    note: str | None = None
    """Why there is no text, or not all of it."""


def is_pdf(data: bytes) -> bool:
    return data.startswith(b"%PDF-")


def extract(data: bytes) -> Extract:
    text, note = _from_pdf(data) if is_pdf(data) else _from_text(data)
    if len(text) <= limits.DOCUMENT_CHARS:
        return Extract(text, note)
    # Part of a key would no longer be recognised as one.
    whole_words = text[: limits.DOCUMENT_CHARS].rstrip(string.ascii_letters + string.digits + string.punctuation)
    return Extract(whole_words, f"only its first {limits.DOCUMENT_CHARS:,} characters were read")


def _from_text(data: bytes) -> Extract:
    try:
        return Extract(text_of(data))
    except UnicodeError:
        return Extract(note="it is neither UTF-8 text nor a PDF; if it is text, save it as UTF-8")


def _from_pdf(data: bytes) -> Extract:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "remora.attachments.pdf", str(limits.DOCUMENT_CHARS)],
            input=data,
            capture_output=True,
            timeout=limits.PDF_SECONDS,
            check=False,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        output, complaint = done.stdout, done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        note = (complaint or "the PDF reader was stopped") if done.returncode else None
    except subprocess.TimeoutExpired as late:
        output, note = late.stdout or b"", f"reading the PDF was stopped after {limits.PDF_SECONDS:g} seconds"
    text = re.sub(_BROKEN_WORD, "", output.decode(errors="ignore")).strip()
    return Extract(text, note or (None if text else "the PDF has no text, only pictures of it"))
