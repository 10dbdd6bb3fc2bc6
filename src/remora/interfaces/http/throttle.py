"""What one token may ask of this node. Only the event loop touches it."""

import asyncio
import math
from time import monotonic

from remora import limits
from remora.errors import RemoraError


class Throttled(RemoraError):
    code = "rate_limited"
    status = 429

    def __init__(self, seconds: float) -> None:
        self.retry_after = math.ceil(seconds)
        super().__init__(f"This token has asked for too much. Try again in {self.retry_after} s.")


class _Bucket:
    def __init__(self, a_minute: int) -> None:
        self._size = self._left = float(a_minute)
        self._filled_at = monotonic()

    def wait(self) -> float:
        """The seconds until there is something in it."""
        now = monotonic()
        self._left = min(self._left + (now - self._filled_at) * self._size / 60, self._size)
        self._filled_at = now
        return max(1 - self._left, 0) * 60 / self._size

    def take(self, amount: int) -> None:
        self._left -= amount


class Allowance:
    def __init__(self) -> None:
        self._requests = _Bucket(limits.TOKEN_REQUESTS_A_MINUTE)
        self._bytes = _Bucket(limits.TOKEN_BYTES_A_MINUTE)
        self.turns = asyncio.Semaphore(limits.TOKEN_REQUESTS_AT_ONCE)
        """Further requests wait, so that one token cannot take all of the threads."""

    def count_request(self) -> None:
        if seconds := max(self._requests.wait(), self._bytes.wait()):
            raise Throttled(seconds)
        self._requests.take(1)

    def count_bytes(self, size: int) -> None:
        self._bytes.take(size)
