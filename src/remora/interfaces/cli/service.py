"""The commands that start and stop the service."""

import gc
from argparse import SUPPRESS, ArgumentParser

from remora.client import Client
from remora.home import Home


def serve(parser: ArgumentParser, words: list[str]) -> None:
    parser.add_argument("--on-demand", action="store_true", help=SUPPRESS)
    _run(on_demand=parser.parse_args(words).on_demand)


def worker(parser: ArgumentParser, words: list[str]) -> None:
    parser.parse_args(words)
    _run(on_demand=False, jobs_only=True)


def _run(*, on_demand: bool, jobs_only: bool = False) -> None:
    # What imports create lives for good, so looking for garbage in it only slows the start and, later, a request.
    gc.disable()
    from remora.assembly import load_declarations
    from remora.interfaces.http import service

    load_declarations()
    gc.freeze()
    gc.enable()
    service.serve(Home(), on_demand=on_demand, jobs_only=jobs_only)


def start(parser: ArgumentParser, words: list[str]) -> None:
    parser.parse_args(words)
    from remora.launcher import start_service

    start_service(Home())
    print(f"Remora answers at {Client().address()['url']}")


def stop(parser: ArgumentParser, words: list[str]) -> None:
    parser.parse_args(words)
    from remora.launcher import stop_service

    print("Stopped." if stop_service(Home()) else "The service was not running.")


def ui(parser: ArgumentParser, words: list[str]) -> None:
    parser.add_argument("--no-open", action="store_true", help="Only print the link.")
    options = parser.parse_args(words)
    import webbrowser
    from pathlib import Path

    client = Client()
    path = client.call("service/link", workspace=Path.cwd())["path"]
    link = client.address()["url"] + path
    print(f"This link opens the panel once, within five minutes:\n{link}", flush=True)
    if not options.no_open:
        webbrowser.open(link)
