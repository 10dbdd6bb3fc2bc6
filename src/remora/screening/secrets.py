"""Taking secrets out of text before it is written anywhere."""

from remora.screening.labelled_secrets import labelled_secrets
from remora.screening.shaped_secrets import shaped_secrets

REDACTED = "[redacted]"

# A replacement can uncover a secret that was glued to the one before.
_MAX_PASSES = 4


def redact(text: str) -> str:
    """Replace the value of each secret with `[redacted]`, and nothing else."""
    for _ in range(_MAX_PASSES):
        spans = sorted([*shaped_secrets(text), *labelled_secrets(text)])
        if not spans:
            break
        pieces: list[str] = []
        done = 0
        for start, end in spans:
            if start >= done:
                pieces += (text[done:start], REDACTED)
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text
