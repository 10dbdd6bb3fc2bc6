"""Runs a converted model on the CPU."""

import json
import mmap
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from remora.search.embedding.model import Vectors, normalize

# Official builds report to Microsoft unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

MAX_TOKENS = 256
# Text past this could not reach the model, so it is not even tokenised.
MAX_CHARACTERS = MAX_TOKENS * 16
# Larger batches are no faster, and would keep the cores from a query for longer.
BATCH_TOKENS = 256
MAX_THREADS = 4
# A query cuts the running batch short. It is run again after a quiet spell, or regardless after the longest pause.
QUIET_SECONDS = 0.03
MAX_PAUSE_SECONDS = 1.0

Tokenize = Callable[[str, int], list[int]]


class LocalModel:
    def __init__(self, folder: Path) -> None:
        self._description = json.loads((folder / "model.json").read_bytes())
        self._positions: Vectors = np.load(folder / "positions.npy")
        self.name: str = self._description["name"]
        self.dimensions: int = self._positions.shape[1]
        self.max_tokens = min(MAX_TOKENS, len(self._positions))
        with (folder / "tokens.bin").open("rb") as stream:
            self._mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self._table = np.frombuffer(self._mapping, [("scale", "f4", (1,)), ("values", "i1", (self.dimensions,))])
        self._tokenize = _tokenizer(folder)
        self._session = _session(folder / "encoder.onnx")
        self._quiet_at = 0.0
        self._background = _run_options()

    def encode_query(self, text: str) -> Vectors:
        self._quiet_at = time.monotonic() + MAX_PAUSE_SECONDS
        self._background.terminate = True
        try:
            vector: Vectors = self._run([self._token_ids(self._description["query_prefix"] + text)])[0]
            return vector
        finally:
            self._quiet_at = time.monotonic() + QUIET_SECONDS

    def encode(self, texts: Sequence[str]) -> Vectors:
        rows = [self._token_ids(self._description["passage_prefix"] + text) for text in texts]
        vectors = np.empty((len(rows), self.dimensions), np.float32)
        for batch in _batches(rows):
            vectors[batch] = self._run_between_queries([rows[index] for index in batch])
        return vectors

    def _run_between_queries(self, rows: list[list[int]]) -> Vectors:
        limit = time.monotonic() + MAX_PAUSE_SECONDS
        while time.monotonic() < limit:
            options = self._background = _run_options()
            if time.monotonic() < self._quiet_at:
                time.sleep(QUIET_SECONDS)
                continue
            try:
                return self._run(rows, options)
            except Exception:
                if not options.terminate:
                    raise
        return self._run(rows)

    def _token_ids(self, text: str) -> list[int]:
        # Both tokenizers refuse half a surrogate pair, which JSON can carry.
        return self._tokenize(text[:MAX_CHARACTERS].encode(errors="replace").decode(), self.max_tokens)

    def _run(self, rows: list[list[int]], options: Any = None) -> Vectors:
        lengths = np.array([len(row) for row in rows], np.int32)
        width = int(lengths.max())
        entries = self._table[np.array([row + row[-1:] * (width - len(row)) for row in rows])]
        if hasattr(mmap, "MADV_DONTNEED"):
            # The system maps far more of the table than the rows that were read.
            self._mapping.madvise(mmap.MADV_DONTNEED)
        tokens = entries["values"] * entries["scale"] + self._positions[:width]
        states = self._session.run(None, {"tokens": tokens, "lengths": lengths}, options)[0]
        if self._description["first_token_only"]:
            return normalize(states[:, 0])
        return normalize(np.stack([state[:length].sum(axis=0) for state, length in zip(states, lengths, strict=True)]))


def _batches(rows: list[list[int]]) -> Iterator[list[int]]:
    """Indexes of rows, grouped by length so that little is spent on padding."""
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
        if batch and (len(batch) + 1) * len(rows[index]) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _tokenizer(folder: Path) -> Tokenize:
    if (folder / "tokenizer.json").is_file():
        from tokenizers import Tokenizer, Truncation

        compiled = Tokenizer.from_file(folder / "tokenizer.json").compile()
        return lambda text, limit: (
            compiled.encode(text, encode_special_tokens=True, padding=None, truncation=Truncation(limit)).ids
        )

    from sentencepiece import SentencePieceProcessor

    # Given as bytes, because its own file reading has failed on Windows paths outside ASCII.
    pieces = SentencePieceProcessor(model_proto=(folder / "sentencepiece.bpe.model").read_bytes())
    # XLM-R numbers start, padding, end and unknown 0 to 3, which moves every other piece up by one.
    return lambda text, limit: [0, *(piece + 1 if piece else 3 for piece in pieces.encode(text)[: limit - 2]), 2]


def _run_options() -> Any:
    options = onnxruntime.RunOptions()
    # Being cut short would be logged as an error.
    options.log_severity_level = 4
    return options


def _session(file: Path) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = min(MAX_THREADS, psutil.cpu_count() or 1)
    # A plan is kept for every shape of input, which only grows with texts of every length.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
