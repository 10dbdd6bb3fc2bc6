"""Fits the ranking weights on the retrieval sets, and scores each set also with weights fitted without it.

python -m benchmarks.fit_ranking            # report only
python -m benchmarks.fit_ranking --write    # and replace src/remora/search/weights.json
"""

import json
from dataclasses import dataclass

import numpy as np

from benchmarks.ranking_sets import (
    CachedModel,
    Case,
    arguments,
    descend,
    load,
    lookup_cases,
    notes_case,
    query_of,
    read_cases,
    refs_by_passage,
    throwaway_searcher,
)
from remora.search.pool import Pool
from remora.search.question import Question
from remora.search.ranking import WEIGHTS_FILE, rank
from remora.search.signals import measure

CUT = 10
STEPS = 200
SHRINKAGE = 3e-4


@dataclass
class Example:
    set: str
    asked: dict
    question: Question
    pool: Pool
    turns: list
    """The turn behind each of the pool's items."""

    def __post_init__(self):
        signals = measure(self.pool, self.question)
        self.names = list(signals)
        self.signals = np.array(list(signals.values()), np.float32).T
        self.evidence = set(self.asked["evidence"])
        self.right = np.array([turn["id"] in self.evidence for turn in self.turns], np.bool_)

    def ranked(self, weights):
        return [self.turns[place] for place in rank(self.pool, self.question, weights).order]


def collect(searcher, refs, case, name):
    turns = {turn["id"]: turn for turn in case.turns}
    for asked in case.questions:
        question, pool = searcher.candidates([case.project], query_of(asked), asked["text"])
        found = [turns[refs[passage]] for passage in pool.passages["id"][pool.items["first"]].tolist()]
        yield Example(name, asked, question, pool, found)


def fit(examples):
    """Maximises a smooth R@10. A set counts by the fourth root of its size, so the largest does not rule."""
    sizes = {name: sum(example.set == name for example in examples) for name in {example.set for example in examples}}
    signals = np.concatenate([example.signals for example in examples])
    rights, rivals, shares, first = [], [], [], 0
    for example in examples:
        places = np.arange(first, first + len(example.right))
        for right in places[example.right]:
            rights.append(right)
            rivals.append(places[places != right])
            shares.append(sizes[example.set] ** -0.75 / len(example.evidence))
        first += len(places)
    owner = np.repeat(np.arange(len(rights)), [len(places) for places in rivals])
    rights, rivals, shares = np.array(rights)[owner], np.concatenate(rivals), np.array(shares) / sum(shares)

    def gradient(weights):
        scores = signals @ weights
        ahead = 0.5 + 0.5 * np.tanh(scores[rivals] - scores[rights])
        ranks = 1 + np.bincount(owner, ahead)
        missed = 1 / (1 + (CUT / ranks) ** 3)
        # The small constant also rewards rising within the top ten, and from far below it.
        pull = (shares * (3 * missed * (1 - missed) + 0.1) / ranks)[owner] * 2 * ahead * (1 - ahead)
        slopes = np.bincount(rivals, pull, len(scores)) - np.bincount(rights, pull, len(scores))
        return slopes.astype(np.float32) @ signals + SHRINKAGE * weights

    weights = descend(gradient, np.zeros(signals.shape[1], np.float32), STEPS, 0.2)
    return {name: round(float(weight), 2) for name, weight in zip(examples[0].names, weights, strict=True)}


def recall(examples, weights, cut=CUT):
    return np.mean(
        [len(e.evidence & {turn["id"] for turn in e.ranked(weights)[:cut]}) / len(e.evidence) for e in examples]
    )


def amendments_first(examples, weights):
    amended = [example for example in examples if example.asked.get("category", "").endswith("amended")]
    return f"{sum(e.ranked(weights)[0]['id'] in e.evidence for e in amended)} of {len(amended)}"


def report(mode, examples):
    weights = {mode: fit(examples)}
    print(f"\n{mode}: {weights[mode]}\n\n| Set | Questions | R@1 | R@10 | Held out |\n|---|---|---|---|---|")
    for name in dict.fromkeys(example.set for example in examples):
        own = [example for example in examples if example.set == name]
        without = {mode: fit([example for example in examples if example.set != name])}
        figures = recall(own, weights, 1), recall(own, weights), recall(own, without)
        print(f"| {name} | {len(own)} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)
    print(f"\nThe amending chat comes first in {amendments_first(examples, weights)}.")
    return weights


def main():
    parser = arguments(__doc__)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    model, cases = CachedModel(options.model, options.cache), read_cases(options.sets)
    named = [(case, "lookups") for case in lookup_cases(cases)]
    # A fact must hold its own among conversations: each set's first case hides the notes and is asked a share of them.
    notes, hosts = notes_case(), list({case.set: case for case in reversed(cases)}.values())
    for number, host in enumerate(hosts):
        cases.append(Case("notes", host.set, host.turns + notes.turns, notes.questions[number :: len(hosts)]))
    named[:0] = [(case, case.set) for case in cases]
    weights = {}
    with throwaway_searcher(model) as (app, searcher):
        for case in cases:
            load(app, model, case.project, case.turns)
        refs = refs_by_passage(app)
        for mode, searcher.fixed in ("hybrid", model), ("keywords", None):
            weights |= report(
                mode, [example for case, name in named for example in collect(searcher, refs, case, name)]
            )
    if options.write:
        WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
