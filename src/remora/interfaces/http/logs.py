"""Where the service logs."""

import json
import logging
import traceback
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path

from remora.home import Home

_LOG_BYTES = 2_000_000


def log_to_file(home: Home) -> None:
    handler = RotatingFileHandler(home.log, maxBytes=_LOG_BYTES, backupCount=2, encoding="utf-8")
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("remora").setLevel(logging.INFO)


def log_json(node: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(node))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)


class JsonLines(logging.Formatter):
    """No purge reaches a collected log. So an error gives its type and place, and not its message, which may quote."""

    def __init__(self, node: str) -> None:
        super().__init__()
        self._node = node

    def format(self, record: logging.LogRecord) -> str:
        if isinstance(record.args, tuple):
            record.args = tuple(
                type(each).__name__ if isinstance(each, BaseException) else each for each in record.args
            )
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "node": self._node,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.walk_tb(error.__traceback__)
            entry["error"] = type(error).__name__
            entry["stack"] = [f"{Path(at.f_code.co_filename).name}:{line} {at.f_code.co_name}" for at, line in frames]
        return json.dumps(entry)
