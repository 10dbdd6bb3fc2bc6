"""`remora import` from other memory systems. It reads in this process, which has the user's environment."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from remora.client import Client
from remora.interfaces.cli.derived import ask_secret, printable
from remora.migrating.cognition import usual_folder
from remora.migrating.configs import config_for
from remora.migrating.moving import Move, Order

_PLAIN_SECONDS = 5.0


def _migrate(source: str, given: Namespace) -> dict[str, Any]:
    workspace = given.workspace or str(Path.cwd())
    order = Order(
        source, workspace, bool(given.workspace), given.project, getattr(given, "bank", None) or [], given.dry_run
    )
    config = None
    if source != "cognition":
        config = config_for(source, given.url, ask_secret("key", {"description": "Key"}) if given.key else None)
    client = Client()
    with _progress() as tell:
        move = Move(client.call, client.home, order, tell)
        report = move.from_server(config) if config else move.from_files(Path(given.path or usual_folder()))
    print(printable(report.render()))
    return report.data()


honcho, hindsight, exomind, cognition = (
    partial(_migrate, source) for source in ("honcho", "hindsight", "exomind", "cognition")
)


@contextmanager
def _progress() -> Iterator[Callable[..., None]]:
    """Redrawn at a terminal, and a line now and then elsewhere."""
    last, live = time.monotonic(), None
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape

        live = Console(stderr=True).status("Reading")
        live.start()

    def tell(text: str, at_once: bool = False) -> None:
        nonlocal last
        if at_once or time.monotonic() - last >= (0.1 if live else _PLAIN_SECONDS):
            last = time.monotonic()
            if live:
                live.update(escape(printable(text)))
            else:
                print(printable(text), file=sys.stderr)

    try:
        yield tell
    finally:
        if live:
            live.stop()
