"""The commands that start and stop the service."""

import gc
import os
from argparse import Namespace
from typing import Any

from remora.client import Client
from remora.home import Home
from remora.interfaces.cli.progress import showing_progress


def serve(options: Namespace) -> None:
    _run(options, on_demand=options.on_demand)


def worker(options: Namespace) -> None:
    _run(options, on_demand=False, jobs_only=True)


def _run(options: Namespace, *, on_demand: bool, jobs_only: bool = False) -> None:
    if options.json:
        os.environ["REMORA_JSON_LOGS"] = "true"
    # What imports create lives for good, so looking for garbage in it only slows the start and, later, a request.
    gc.disable()
    from remora.assembly import load_declarations
    from remora.interfaces.http import service

    load_declarations()
    gc.freeze()
    gc.enable()
    service.serve(Home(), on_demand=on_demand, jobs_only=jobs_only)


def start(_: Namespace) -> dict[str, Any]:
    from remora.launcher import start_service

    with showing_progress(client := Client()):
        start_service(client.home)
    address = client.address()
    print(f"Remora answers at {address['url']}")
    return {"url": address["url"], "pid": address["pid"]}


def stop(_: Namespace) -> dict[str, Any]:
    from remora.launcher import stop_service

    with showing_progress(Client()):
        stopped = stop_service(Home())
    print("Stopped." if stopped else "The service was not running.")
    return {"stopped": stopped}


def ui(options: Namespace) -> dict[str, Any]:
    import webbrowser
    from pathlib import Path

    client = Client()
    path = client.call("service/link", workspace=Path.cwd())["path"]
    link = client.address()["url"] + path
    print(f"This link opens the panel once, within five minutes:\n{link}", flush=True)
    opened = not options.no_open and webbrowser.open(link)
    if not (opened or options.no_open):
        print("No browser could be started. Paste the link into one on this machine.")
    return {"url": link, "opened": opened}
