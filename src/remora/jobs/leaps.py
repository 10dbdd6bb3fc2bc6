"""A clock that is suddenly weeks off may be wrong, and what is removed for its age does not come back."""

import json
import threading
from contextlib import suppress

from remora import clock
from remora.files import write_atomic
from remora.home import Home

_LEAP = 7 * clock.DAY
_DOUBTED_FOR = clock.DAY

_looking = threading.Lock()


def clock_in_doubt(home: Home) -> bool:
    """True for a day after a leap since the last call. A long holiday looks the same, and only delays the work."""
    file = home.root / "clock.json"
    with _looking:
        now = clock.now()
        seen, leapt = now, 0
        with suppress(FileNotFoundError, ValueError, TypeError):
            seen, leapt = map(int, json.loads(file.read_bytes()))
        if abs(now - seen) > _LEAP:
            leapt = now
        write_atomic(file, json.dumps([now, leapt]))
    return abs(now - leapt) < _DOUBTED_FOR
