"""Loads the retrieval sets into a throwaway home, for the scripts that fit and calibrate ranking.

Embedding the sets takes minutes, so vectors are kept in a cache file between runs.
"""

import argparse
import json
import sqlite3
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from sqlalchemy import select

from remora.assembly import open_app
from remora.home import Home
from remora.projects.revisions import raise_revision
from remora.search.embedding import DEFAULT_MODEL, load_model, quantize
from remora.search.passages import Findable, publish
from remora.search.query import Query
from remora.search.tables import passages, vectors

UNDATED = datetime(2026, 1, 1, tzinfo=UTC)


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--sets", type=Path, default=Path(__file__).parents[2] / "shared" / "eval")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "remora-ranking-vectors.db")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    return parser


class CachedModel:
    def __init__(self, name, file):
        self.model = load_model(name)
        self.name, self.dimensions = self.model.name, self.model.dimensions
        self.cache = sqlite3.connect(file, timeout=60, check_same_thread=False)
        self.cache.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
            "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, data BLOB)"
        )

    def encode(self, texts):
        return self._cached("passage", texts, self.model.encode)

    def encode_query(self, text):
        return self._cached("query", [text], lambda texts: [self.model.encode_query(texts[0])])[0]

    def _cached(self, use, texts, encode):
        keys = {text: f"{self.name} {use} {text}" for text in texts}
        found = {
            text: row[0]
            for text, key in keys.items()
            for row in self.cache.execute("SELECT data FROM vectors WHERE key = ?", [key])
        }
        if missing := [text for text in keys if text not in found]:
            found |= {text: vector.tobytes() for text, vector in zip(missing, encode(missing), strict=True)}
            with self.cache:
                self.cache.executemany("REPLACE INTO vectors VALUES (?, ?)", [(keys[t], found[t]) for t in missing])
        return np.array([np.frombuffer(found[text], np.float32) for text in texts])


@dataclass
class Case:
    set: str
    name: str
    turns: list
    questions: list

    @property
    def project(self):
        return f"{self.set}/{self.name}"


def read_cases(folder):
    cases = []
    for file in sorted(folder.glob("*/*.json")):
        data = json.loads(file.read_bytes())
        questions = [question for question in data["questions"] if question["evidence"]]
        cases.append(Case(file.parent.name, file.stem, data["turns"], questions))
    return cases


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC) if text else UNDATED


def query_of(question, limit=10):
    return Query(question["text"], moment(question["asked_at"]), limit)


@contextmanager
def throwaway_app():
    with tempfile.TemporaryDirectory() as folder:
        app = open_app(Home(folder))
        try:
            yield app
        finally:
            app.close()


def load(app, model, project, turns):
    things = [
        Findable(
            "message",
            turn["id"],
            turn["text"],
            int(moment(turn["time"]).timestamp() * 1000),
            source_id=turn["session"],
            role="assistant" if turn["speaker"] == "assistant" else "user",
            speaker=turn["speaker"],
        )
        for turn in turns
    ]
    with app.db.write() as connection:
        publish(connection, project, things)
        rows = connection.execute(select(passages.c.id, passages.c.text).where(passages.c.project_id == project)).all()
        stamp = {"project_id": project, "model": model.name, "revision": raise_revision(connection, project)}
        data = quantize(model.encode([row.text for row in rows]))
        connection.execute(
            vectors.insert(),
            [{"passage_id": row.id, "data": vector.tobytes(), **stamp} for row, vector in zip(rows, data, strict=True)],
        )
