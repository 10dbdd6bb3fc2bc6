"""Starting and stopping the one service of a home, from outside it."""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping

import psutil
from filelock import FileLock, Timeout

from remora.client import Client, NotRunning
from remora.errors import RemoraError, Unavailable
from remora.home import Home, own_command

_START_SECONDS = 60.0
_HUNG_SECONDS = 15.0
_STOP_SECONDS = 10.0
_POLL_SECONDS = 0.02

_SECRET = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE|DATABASE_URL|_DSN$|_PAT$", re.I)


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """The host's keys are not the service's to use or to leak."""
    return {
        name: value for name, value in environment.items() if name.startswith("REMORA_") or not _SECRET.search(name)
    }


def start_service(home: Home, timeout: float | None = None) -> None:
    """Return once the service answers. Replaces one that hangs, if `timeout` leaves the time to be sure of that."""
    home.create()
    timeout = timeout or _START_SECONDS
    deadline = time.monotonic() + timeout
    try:
        # Of many callers at once, one starts it and the others find it running.
        with FileLock(home.root / "start.lock", timeout=timeout, mode=0o600):
            try:
                if _answers(home, min(timeout, _HUNG_SECONDS)):
                    return
            except Unavailable:
                if timeout < _HUNG_SECONDS:
                    raise
                _end(_own_process(home))
            _launch(home, deadline)
    except Timeout:
        raise Unavailable(f"The service is still starting. Its log is {home.log}.") from None


def stop_service(home: Home) -> bool:
    """Whether one was running."""
    process = _own_process(home)
    if process is not None:
        try:
            Client(home, timeout=2, start=False).call("service/stop")
            _end(process, _STOP_SECONDS)
        except RemoraError:
            _end(process)
    if not _locked(home):
        home.withdraw_addresses()
    return process is not None


def _answers(home: Home, timeout: float) -> bool:
    try:
        Client(home, timeout=timeout, start=False).call("service/ping")
    except NotRunning:
        return False
    except RemoraError as error:
        # The port has gone to another home's service.
        if error.status == 401:
            return False
        raise
    return True


def _launch(home: Home, deadline: float) -> None:
    child = None
    report = home.log.with_name("start.log")
    while time.monotonic() < deadline:
        # While the lock is held, a service is either on its way up or on its way out.
        if child is None and not _locked(home):
            home.withdraw_addresses()
            with report.open("wb") as output:
                report.chmod(0o600)
                child = subprocess.Popen(
                    [*own_command(), "serve", "--on-demand"],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd=home.root,
                    env=without_secrets(os.environ) | {"REMORA_HOME": str(home.root)},
                    start_new_session=True,
                    creationflags=_windowless(),
                )
        time.sleep(_POLL_SECONDS)
        with contextlib.suppress(Unavailable):
            if _answers(home, 1):
                return
        if child is not None and child.poll() is not None and not _locked(home):
            cause = report.read_text(encoding="utf-8", errors="replace").strip().removeprefix("remora: ")[-1000:]
            raise Unavailable(f"The service could not start. {cause}")
    raise Unavailable(f"The service is still starting. Its log is {home.log}.")


def _windowless() -> int:
    if sys.platform == "win32":
        return subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return 0


def _locked(home: Home) -> bool:
    if not home.root.is_dir():
        return False
    try:
        with FileLock(home.lock, timeout=0, mode=0o600):
            return False
    except Timeout:
        return True


def _own_process(home: Home) -> psutil.Process | None:
    """The service's process, only if it is certain that the id has not gone to another since."""
    try:
        process = psutil.Process(Client(home).address()["pid"])
        older_than_address = process.create_time() <= home.owner_address.stat().st_mtime + 2
        return process if _locked(home) and older_than_address and "serve" in process.cmdline() else None
    except (NotRunning, OSError, psutil.Error):
        return None


def _end(process: psutil.Process | None, grace_seconds: float = 0) -> None:
    if process is not None and not _gone_within(process, grace_seconds):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
        _gone_within(process, _STOP_SECONDS)


def _gone_within(process: psutil.Process, seconds: float) -> bool:
    # Not `process.wait`, which would take the exit status away from a parent that is waiting for it.
    deadline = time.monotonic() + seconds
    with contextlib.suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
    return True
