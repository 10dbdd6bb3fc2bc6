"""`remora hook HOST [--home FOLDER]`. Whatever happens it ends in time with status 0, and never asks to block."""

import json
import os
import sys
import threading
import time
from contextlib import suppress

from remora.home import Home
from remora.interfaces.hooks.events import HOSTS, Hook

# With the interpreter's start and end, under two seconds.
_SECONDS = 1.6
_USAGE = f"usage: remora hook {'|'.join(HOSTS)} [--home FOLDER], with the host's event as JSON on standard input"


def hook(words: list[str]) -> int:
    match words:
        case [host] if host in HOSTS:
            home = Home()
        case [host, "--home", folder] if host in HOSTS:
            home = Home(folder)
        case _:
            print(_USAGE, file=sys.stderr)
            return 0
    running = Hook(host, home, time.monotonic() + _SECONDS)
    # A socket's timeout would bound neither standard input nor the start of the service.
    worker = threading.Thread(target=running.run, args=(sys.stdin.buffer,), daemon=True)
    worker.start()
    worker.join(_SECONDS)
    with suppress(Exception):
        if output := running.finish():
            # Plain ASCII survives any code page or shell on the way.
            print(json.dumps(output), flush=True)
    # The worker may still hold standard input, which an orderly exit would wait for.
    os._exit(0)
