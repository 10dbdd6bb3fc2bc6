"""Puts what revises the best match ahead of it.

A question usually resembles the first decision on a matter more than the later one that overturned it.
"""

import numpy as np

from remora.search.arrays import Array
from remora.search.cues import Cue
from remora.search.pool import Pool

_LOOKED_AT = 15
# Besides the best match's own session, a revision is looked for in this many of those that rank next.
_SESSIONS = 2
_SAME_MATTER = 0.3
_SAME_STATEMENT = 0.6
_NEARLY_AS_GOOD = 0.85
_AS_GOOD = 0.95
_STEP = 0.01


def lifts(pool: Pool, scores: Array, order: Array) -> Array:
    """What to add to each score. Of several revisions the newest comes first."""
    items, top, best = pool.items, order[:_LOOKED_AT], order[0]
    later = pool.age_order[top] > pool.age_order[best]
    found = np.zeros(len(pool))
    if not later.any():
        return found
    shared = pool.item_present[top] @ (pool.item_present[best] * pool.corpus.worth)
    shared /= max(float(shared[0]), 1e-6)
    # The same statement with another value in it: as good a match, by the same words, and about as long.
    lengths = (items["length"][top] + 1) / (items["length"][best] + 1)
    restates = (shared > 0.99) & (scores[top] >= _NEARLY_AS_GOOD * scores[best]) & (np.abs(np.log2(lengths)) < 0.6)
    if pool.embedded[top].all():
        alike = pool.vectors[top] @ pool.vectors[best]
        on_topic = (alike >= _SAME_MATTER) & (pool.closeness[top] >= pool.closeness[best] / 3)
        restates &= alike >= _SAME_STATEMENT
    else:
        on_topic = (shared >= 0.15) | ((shared > 0) & (scores[top] >= scores[best] / 3))
        restates &= scores[top] >= _AS_GOOD * scores[best]

    # "We moved to Vitest" cannot resemble what it replaces. Ranking next is all the evidence there can be.
    on_topic[1] |= pool.has(Cue.BARE_CHANGE)[top[1]]

    sessions = items["session"][top]
    announces = later & pool.has(Cue.CHANGE)[top]
    by_person = ~items["by_assistant"][top]
    revising = set(top[later & restates & (by_person | items["by_assistant"][best])].tolist())
    own, *others = list(dict.fromkeys(sessions.tolist()))[: _SESSIONS + 1]
    revising.update(top[(sessions == own) & announces & by_person & on_topic & (shared >= 0.5)].tolist())
    for session in others:
        members = sessions == session
        if (members & announces & on_topic).any():
            fitting = members & later & on_topic
            revising.add([*top[fitting & by_person].tolist(), *top[fitting].tolist()][0])
    for step, place in enumerate(sorted(revising, key=pool.age_order.__getitem__), 1):
        found[place] = scores[best] - scores[place] + step * _STEP
    return found
