import json
import logging

from remora.interfaces.http.logs import JsonLines


def test_a_collected_log_names_an_error_and_its_place_but_quotes_nothing(caplog):
    caplog.handler.setFormatter(JsonLines("node-1"))
    said = "The narwhal contract\nis confidential"
    try:
        raise ValueError(said)
    except ValueError as error:
        logging.getLogger("remora.test").exception("search failed: %s", error)
    entry = json.loads(caplog.text)
    assert (entry["node"], entry["message"], entry["error"]) == ("node-1", "search failed: ValueError", "ValueError")
    assert entry["stack"][0].startswith("test_logs.py:") and "narwhal" not in caplog.text
