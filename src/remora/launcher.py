"""Starting and stopping the one service of a home, from outside it."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping

import psutil
from filelock import FileLock, Timeout

from remora.client import Client, NotRunning, is_outdated
from remora.errors import RemoraError, Unavailable, disk_trouble
from remora.home import Home, own_command

_START_SECONDS = 60.0
_HUNG_SECONDS = 15.0
_STOP_SECONDS = 10.0
_POLL_SECONDS = 0.02

# Once each: after a downgrade, a caller that is still running would start the same release again and again.
_retired: set[object] = set()

_SECRET = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE|DATABASE_URL|_DSN$|_PAT$", re.I)


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """The host's keys are not the service's to use or to leak."""
    return {
        name: value for name, value in environment.items() if name.startswith("REMORA_") or not _SECRET.search(name)
    }


def start_service(home: Home, timeout: float | None = None) -> None:
    """Return once the service answers. Replaces one that hangs, if `timeout` leaves the time to be sure of that."""
    timeout = timeout or _START_SECONDS
    deadline = time.monotonic() + timeout
    try:
        home.create()
        # Of many callers at once, one starts it and the others find it running.
        with FileLock(home.root / "start.lock", timeout=timeout, mode=0o600):
            _retire_outdated(home)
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
    except OSError as error:
        raise disk_trouble(error, home.root) or Unavailable(f"The service could not start. {error}") from None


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


def _retire_outdated(home: Home) -> None:
    """An upgrade takes effect at once. A service that a person runs is theirs to restart."""
    with contextlib.suppress(NotRunning, psutil.Error):
        address = Client(home).address()
        release = (home.root, address.get("version"))
        if is_outdated(address) and release not in _retired:
            process = _own_process(home)
            if process and "--on-demand" in process.cmdline():
                _retired.add(release)
                stop_service(home)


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
            if not cause:
                # A full disk has no room for the report either. This raises it.
                with tempfile.TemporaryFile(dir=home.root) as probe:
                    probe.write(bytes(1 << 16))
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
        if not (_locked(home) and {"serve", "worker"} & set(process.cmdline())):
            return None
        if process.create_time() <= home.owner_address.stat().st_mtime + 2:
            return process
        # Setting the clock forward moves the time at which a process seems to have begun.
        return process if str(home.lock.resolve()) in {file.path for file in process.open_files()} else None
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
