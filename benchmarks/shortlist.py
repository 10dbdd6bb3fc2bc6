"""Measures how much of the exact top 10 the vector shortlist of a large project keeps, on real embeddings.

The sets hold too few passages for the shortlist to be used, so it is forced: at the length a project of this size
would get, and at the share that a project of a million gets.

    python -m benchmarks.shortlist
"""

from unittest.mock import patch

import numpy as np

from benchmarks.ranking_sets import CachedModel, arguments, read_cases
from remora.search import nearest
from remora.search.embedding import quantize
from remora.search.splitting import split


def main():
    options = arguments(__doc__.splitlines()[0]).parse_args()
    model, cases = CachedModel(options.model, options.cache), read_cases(options.sets)
    texts = list(dict.fromkeys(piece for case in cases for turn in case.turns for piece in split(turn["text"])))
    units = model.encode(texts)
    held = nearest.Vectors(model.name, model.dimensions)
    held.put(np.arange(len(texts)), quantize(units))
    directions = [model.encode_query(asked["text"]) - units.mean(axis=0) for case in cases for asked in case.questions]

    def top_ten(direction):
        rows, dots = held.nearest(direction, np.ones(len(texts), np.bool_), 10)
        return set(rows[np.argsort(-dots)[:10]].tolist())

    exact = list(map(top_ten, directions))
    for least in nearest.SHORTLIST_LEAST, 0:
        with patch.multiple(nearest, EXACT_ROWS=0, SHORTLIST_LEAST=least):
            kept = np.mean([len(best & top_ten(way)) / 10 for best, way in zip(exact, directions, strict=True)])
        length = max(least, int(len(texts) * nearest.SHORTLIST_SHARE))
        print(f"A shortlist of {length:,} from {len(texts):,} passages keeps {kept:.2%} over {len(exact):,} questions.")


if __name__ == "__main__":
    main()
