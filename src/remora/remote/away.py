from remora.errors import Unavailable


class Away(Unavailable):
    """The server cannot take a request now, through no fault of the request."""

    code = "server_away"

    def __init__(self, message: str, *, code: str | None = None, pause: float = 0) -> None:
        """`pause` is the seconds for which the server asked to be left alone."""
        super().__init__(message, code=code)
        self.pause = pause
