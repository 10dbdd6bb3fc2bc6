"""Errors that a caller can act on. Each message names the cause."""


class RemoraError(Exception):
    code = "error"
    status = 400

    def __init__(self, message: str, *, code: str | None = None, status: int | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.status = status or self.status


class Invalid(RemoraError):
    code = "invalid"
    status = 422


class NotFound(RemoraError):
    code = "not_found"
    status = 404


class Forbidden(RemoraError):
    code = "forbidden"
    status = 403


class Conflict(RemoraError):
    code = "conflict"
    status = 409


class Refused(RemoraError):
    """A screening check or a switch turned a write away."""

    code = "refused"
    status = 422


class TooLarge(RemoraError):
    code = "too_large"
    status = 413


class Unavailable(RemoraError):
    code = "unavailable"
    status = 503
