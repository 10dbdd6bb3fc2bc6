"""Background programs that a benchmark starts, waits for and ends."""

import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

START_SECONDS = 600


class Background:
    def __init__(self, command: Sequence[object], log: Path, **options) -> None:
        self.log = log
        with log.open("ab") as stream:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
            self.process = subprocess.Popen([str(part) for part in command], **streams | options)

    def wait_until(self, ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise self.failure()
            time.sleep(0.01)

    def failure(self) -> RuntimeError:
        ending = self.log.read_text(encoding="utf-8", errors="replace")[-3000:]
        return RuntimeError(f"{self.process.args[0]} is not answering. Its output ends:\n{ending}")

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
