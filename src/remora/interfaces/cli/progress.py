"""Shows what the service is busy with, while a command waits for it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from remora.client import Client
from remora.errors import RemoraError

_QUIET_SECONDS = 0.7
_POLL_SECONDS = 0.3
# Where a line cannot be redrawn, such as in a log.
_PLAIN_SECONDS = 5.0


@contextmanager
def showing_progress(client: Client) -> Iterator[None]:
    done = threading.Event()
    thread = threading.Thread(target=_follow, args=(Client(client.home, timeout=2, start=False), done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _follow(client: Client, done: threading.Event) -> None:
    if not sys.stderr.isatty():
        while not done.wait(_PLAIN_SECONDS):
            if activity := _activity(client):
                print(activity, file=sys.stderr)
    elif not done.wait(_QUIET_SECONDS):
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("Working") as line:
            while not done.wait(_POLL_SECONDS):
                line.update(Text(_activity(client) or "Working"))


def _activity(client: Client) -> str:
    with suppress(RemoraError):
        status = client.call("status")
        return str(status["activity"] or (status["embedding"] == "loading" and status["embedding_detail"]) or "")
    return ""
