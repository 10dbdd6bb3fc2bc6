"""What every embedding model offers, and the form in which vectors are stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"


class Model(Protocol):
    # Vectors may be compared only when they were made under the same name.
    name: str
    dimensions: int

    def encode_query(self, text: str) -> Vectors:
        """One unit vector, of shape (dimensions,). An endpoint that is slow or down raises Unavailable."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A unit row for each passage, or zeros for one that an endpoint refuses to read.

        This is background work, and gives way to queries.
        """


def normalize(vectors: Vectors) -> Vectors:
    import numpy as np

    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return unit


def quantize(vectors: Vectors) -> NDArray[np.int8]:
    """Scale each vector so that its largest component is 127, which keeps its direction."""
    import numpy as np

    peaks = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    rounded: NDArray[np.int8] = np.rint(vectors * (127 / peaks)).astype(np.int8)
    return rounded
