"""`remora import` from other memory systems. It reads in this process, which has the user's environment."""

import json
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from remora.client import Client
from remora.interfaces.cli.derived import absolute, ask_secret, printable
from remora.migrating.cognition import usual_folder
from remora.migrating.configs import config_for
from remora.migrating.moving import Move, Order

_PLAIN_SECONDS = 5.0


def _migrate(source: str, parser: ArgumentParser, words: list[str]) -> int:
    parser.set_defaults(bank=[])
    if source == "cognition":
        parser.add_argument("path", nargs="?", type=absolute, help="Its folder or one file; the usual one by default.")
    else:
        parser.add_argument("url", nargs="?", help="Its API's address; the configured one by default.")
        parser.add_argument("--key", action="store_true", help="Ask for its key, or read that from the input.")
    if source in ("honcho", "hindsight"):
        unit = "workspace" if source == "honcho" else "bank"
        parser.add_argument("--bank", action="append", metavar="NAME", help=f"Only this {unit}. Can be repeated.")
    parser.add_argument("--dry-run", action="store_true", help="Only say what would come over.")
    parser.add_argument("--workspace", type=absolute, help="Put it all into this folder's project.")
    parser.add_argument("--project", help="Put it all into this project; `user` is seen in every project.")
    parser.add_argument("--json", action="store_true", help="Print the report as JSON.")
    given = parser.parse_args(words)
    workspace = given.workspace or str(Path.cwd())
    order = Order(source, workspace, bool(given.workspace), given.project, given.bank, given.dry_run)
    config = None
    if source != "cognition":
        config = config_for(source, given.url, ask_secret("key", {"description": "Key"}) if given.key else None)
    client = Client()
    with _progress() as tell:
        move = Move(client.call, client.home, order, tell)
        report = move.from_server(config) if config else move.from_files(Path(given.path or usual_folder()))
    print(json.dumps(report.data(), ensure_ascii=False, indent=2) if given.json else printable(report.render()))
    return 0 if report.ok else 1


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
