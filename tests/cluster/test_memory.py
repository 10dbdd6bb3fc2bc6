import tracemalloc

import numpy as np

from remora.search.nearest import Vectors


def test_a_small_projects_vectors_take_little_room_and_rows_without_one_can_be_asked_for():
    tracemalloc.start()
    try:
        vectors = Vectors("model", 384)
        vectors.put(np.arange(30), np.eye(30, 384, dtype=np.int8))
        rows, closeness = vectors.nearest(np.eye(384)[7], np.ones(100, np.bool_), 5)
        taken = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert rows[closeness.argmax()] == 7 and taken < 2 << 20
    assert not vectors.about(np.array([500]), np.zeros(384, np.float32)).any()
