"""Errors that a caller can act on. Each message names the cause."""

import errno
from pathlib import Path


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


class Usage(Invalid):
    """The words on a command line do not fit any command."""

    code = "usage"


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


class DiskFull(Unavailable):
    code = "disk_full"

    def __init__(self, home: Path) -> None:
        super().__init__(f"The disk is full, or refuses writes. Free some space for {home}; Remora then carries on.")


class ReadOnly(Unavailable):
    code = "read_only"

    def __init__(self, home: Path) -> None:
        super().__init__(f"{home} or a file in it is read-only. Make it writable, or point REMORA_HOME elsewhere.")


def bad_path(error: OSError, home: Path) -> Invalid | None:
    """What to tell the user, if the system turns down a path that lies outside the home."""
    causes = (errno.ENAMETOOLONG, errno.EINVAL, errno.EACCES, errno.ELOOP, errno.ENOTDIR, errno.EISDIR)
    if error.errno not in causes or not error.filename or Path(str(error.filename)).is_relative_to(home):
        return None
    return Invalid(f"{error.filename} cannot be used: {error.strerror}.")


def disk_trouble(error: BaseException, home: Path) -> Unavailable | None:
    """What to tell the user, if the system's error says that the home cannot be written."""
    if not isinstance(error, OSError):
        return None
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DiskFull(home)
    refused = error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
    return ReadOnly(home) if refused and Path(str(error.filename)).is_relative_to(home) else None
