"""A model behind an OpenAI-style `/embeddings` endpoint."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

from remora.errors import Unavailable
from remora.llm.address import endpoint_url, is_loopback, key_headers
from remora.search.embedding.model import Vectors, normalize
from remora.store.database import batches

# The most that some providers take in one request.
BATCH_TEXTS = 10
BATCH_SECONDS = 30.0
QUERY_CHARACTERS = 1000
QUERY_SECONDS = 1.0
# After a query has failed, the next ones go by keyword at once for this long.
REST_SECONDS = 15.0
PROBE = "Remora"


class Rejected(Unavailable):
    """The endpoint objects to what it was sent."""


class RemoteModel:
    def __init__(self, url: str, model: str, key: str | None, screen: Callable[[str], str]) -> None:
        """`screen` takes out of a query what must not leave this computer. Passages were screened when stored."""
        self._url = endpoint_url("embedding_url", url, "/embeddings")
        self._host = self._url.netloc.decode()
        self._model = model
        self._screen = screen
        self._client = httpx.Client(
            headers=key_headers("embedding_key", key), trust_env=not is_loopback(self._url.host)
        )
        self._queries = ThreadPoolExecutor(4, "embedding query")
        self._resting_until = 0.0
        self.dimensions = 0
        self.dimensions = self._request([PROBE], BATCH_SECONDS).shape[1]
        # Two servers can mean different things by one name.
        self.name = f"{model}@{self._host}/{self.dimensions}"

    def encode_query(self, text: str) -> Vectors:
        if time.monotonic() < self._resting_until:
            raise Unavailable(f"The embedding endpoint {self._host} failed a moment ago.")
        # In a thread, since a client's timeouts cover neither name lookup nor a reply that trickles.
        reply = self._queries.submit(self._request, [self._screen(text)[:QUERY_CHARACTERS]], QUERY_SECONDS)
        try:
            vector: Vectors = reply.result(QUERY_SECONDS)[0]
        except Rejected:
            raise
        except (TimeoutError, Unavailable) as error:
            reply.cancel()
            self._resting_until = time.monotonic() + REST_SECONDS
            raise Unavailable(str(error) or f"The embedding endpoint {self._host} is too slow.") from error
        return vector

    def encode(self, texts: Sequence[str]) -> Vectors:
        nothing = np.empty((0, self.dimensions), np.float32)
        return np.concatenate([nothing, *map(self._encode_batch, batches(texts, BATCH_TEXTS))])

    def _encode_batch(self, texts: list[str]) -> Vectors:
        try:
            return self._request(texts, BATCH_SECONDS)
        except Rejected:
            if len(texts) > 1:
                return np.concatenate([self._encode_batch([text]) for text in texts])
            # One text must not hold up the rest. If this fails too, the text was not the cause.
            return np.zeros_like(self._request([PROBE], BATCH_SECONDS))

    def _request(self, texts: list[str], seconds: float) -> Vectors:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        try:
            response = self._client.post(self._url, json=body, timeout=seconds)
        except httpx.HTTPError as error:
            raise self._failure(Unavailable, f"cannot be reached ({str(error) or type(error).__name__})") from error
        if not response.is_success:
            kind = Rejected if response.status_code in (400, 413, 422) else Unavailable
            # Not the body, which may repeat the key or the text.
            raise self._failure(kind, f"answered {response.status_code} {response.reason_phrase}")
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], np.float32)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._failure(Unavailable, "did not answer with embeddings") from error
        expected = (len(texts), self.dimensions or max(vectors.size, 1))
        if vectors.shape != expected or not np.isfinite(vectors).all():
            raise self._failure(Unavailable, "answered with embeddings of the wrong number, size or value")
        return normalize(vectors)

    def _failure(self, kind: type[Unavailable], what: str) -> Unavailable:
        advice = "Check embedding_url, embedding_key and embedding_model."
        return kind(f"The embedding endpoint {self._host} {what}. {advice}")
