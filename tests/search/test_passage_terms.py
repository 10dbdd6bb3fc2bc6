from unittest.mock import patch

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from remora.search import term_codes
from remora.search.passage_terms import PassageTerms, TermFinder

PASSAGES = st.lists(st.lists(st.integers(0, 3), max_size=4), min_size=1, max_size=12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(PASSAGES, st.lists(st.integers(0, 11), max_size=8), st.sampled_from([1, 5, 100]))
@example([[0], [1], [2], [3]], [0, 2, 1, 3], 100)
@example([[0, 0], [1], [2]], [2, 0], 2)
def test_rows_are_counted_in_any_order_wherever_their_terms_lie(tmp_path_factory, passages, picks, in_memory):
    with patch.object(term_codes, "IN_MEMORY", in_memory):
        held = PassageTerms.empty(tmp_path_factory.getbasetemp())
    for passage in passages:
        held.append([passage])
    rows = [pick % len(passages) for pick in picks]
    counts = held.count(np.array(rows, np.intp), TermFinder(np.arange(4, dtype=np.uint32)))
    assert counts.tolist() == [[passages[row].count(code) for code in range(4)] for row in rows]
