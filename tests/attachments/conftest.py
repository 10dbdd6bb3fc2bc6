import hashlib
from pathlib import Path

import pytest

from remora import clock
from remora.archive.capture import capture
from remora.archive.transcript import Attached, Said, Transcript


@pytest.fixture
def attach(app, workspace, tmp_path):
    """Stores a file as a host would, and captures the message that carries it. Gives the stored file."""

    def attach(name, data, *, kind="file", session="earlier", saying="See this", time=None, at=workspace, digest=None):
        data = data.encode() if isinstance(data, str) else data
        real = hashlib.sha256(data).hexdigest()
        plain = name and "/" not in name and len(name) < 80 and name.strip(".") and "\0" not in name
        file = Path(tmp_path, "host", real, name if plain else "object")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        key, time = f"{saying}{real}", time or clock.now()
        attached = Attached(key, kind, str(file), digest or real, time, name, size=len(data))
        said = [Said(key, "user", saying, time)] if saying else []
        capture(app, Transcript(session, at, "dsh", messages=said, attachments=[attached]))
        return file

    return attach
