"""Loads the retrieval sets into a throwaway home, for the scripts that fit and calibrate ranking.

Embedding the sets takes minutes, so vectors are kept in a cache file between runs.
"""

import argparse
import json
import random
import re
import sqlite3
import tempfile
from collections import Counter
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
from remora.search.searcher import Searcher
from remora.search.splitting import split
from remora.search.tables import passages, vectors

PROMPTS = json.loads(Path(__file__).with_name("silence_prompts.json").read_bytes())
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


def notes_case():
    """Short statements in Chinese and English, asked for in other words and in the other language."""
    notes = list(enumerate(PROMPTS["notes"]))
    turns = [
        {"id": f"note {n}", "session": f"note {n}", "speaker": "user", "time": None, "text": note["text"]}
        for n, note in notes
    ]
    asked = [
        {"text": text, "evidence": [f"note {n}"], "asked_at": None} for n, note in notes for text in note["prompts"]
    ]
    return Case("notes", "all", turns, asked)


def lookup_cases(cases, per_case=12):
    """Made-up searches for a few uncommon words of one passage, by any speaker and anywhere in a message.

    The sets' evidence is mostly short and the user's. Without these, a fit learns to bury long replies.
    """
    chance = random.Random(0)
    made = []
    for case in cases:
        pieces = [(turn, piece) for turn in case.turns for piece in split(turn["text"])]
        words = [dict.fromkeys(re.findall(r"[a-z]{4,}", piece.lower())) for _, piece in pieces]
        spread = Counter(word for found in words for word in found)
        questions = []
        for place in chance.sample(range(len(pieces)), per_case):
            uncommon = [word for word in words[place] if spread[word] < len(pieces) / 50]
            if len(uncommon) >= 3:
                text = " ".join(chance.sample(uncommon, 3))
                questions.append({"text": text, "asked_at": None, "evidence": [pieces[place][0]["id"]]})
        made.append(Case(case.set, case.name, case.turns, questions))
    return made


class FixedSearcher(Searcher):
    """Searches with the given model, or by keyword alone."""

    def __init__(self, app, model):
        super().__init__(app)
        self.fixed = model

    def model(self):
        return self.fixed


def refs_by_passage(app):
    with app.db.read() as connection:
        return dict(connection.execute(select(passages.c.id, passages.c.ref)).all())


def descend(gradient_of, start, steps, pace, floor=-np.inf):
    """Adam, slowing to a stop."""
    values, mean, spread = start, 0, 0
    for step in range(1, steps + 1):
        gradient = gradient_of(values)
        mean, spread = 0.9 * mean + 0.1 * gradient, 0.99 * spread + 0.01 * gradient**2
        stride = pace * (1.05 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        values = np.maximum(values - stride * mean / (np.sqrt(spread) + 1e-8), floor)
    return values


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC) if text else UNDATED


def query_of(question, limit=10):
    return Query(question["text"], moment(question["asked_at"]), limit)


@contextmanager
def throwaway_searcher(model):
    with tempfile.TemporaryDirectory() as folder:
        app = open_app(Home(folder))
        try:
            yield app, app.part(lambda app: FixedSearcher(app, model))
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
