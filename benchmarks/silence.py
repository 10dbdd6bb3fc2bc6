"""Measures how often automatic recall speaks when it has nothing, and how much evidence it keeps when it has.

Every prompt is judged by a network that was fitted without it.

    python -m benchmarks.silence            # report only
    python -m benchmarks.silence --write    # and replace src/remora/search/calibration.json
"""

import json
import random
import re
import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np

from benchmarks.filler import chinese_manuals
from benchmarks.ranking_sets import (
    PROMPTS,
    CachedModel,
    arguments,
    descend,
    load,
    notes_case,
    query_of,
    read_cases,
    refs_by_passage,
    throwaway_searcher,
)
from remora.search.ranking import rank
from remora.search.relevance import CALIBRATION_FILE, companions, log_odds, measures, plain_verdict

BUDGET = 3000
# What one entry of an injected block takes at most, and what its date and id add.
ENTRY, LABEL = 500, 40
SMALL_PROJECTS_PER_SET = 80
FOLDS = 4
HIDDEN = 6
# One fit depends much on where it starts, so several are averaged.
STARTS = 4
SHRINKAGE = 4e-4
# Short notes asked for in other words are the hardest case, and the likeliest in use.
NOTES = 2
CIRCUMSTANCES = {"size", "length", "brevity", "routine", "known", "passage_length", "chatter", "offset"}
# How much worse it is to speak out of turn than to keep silent wrongly. A large project holds more near misses.
CAUTION = {"1": 0.6, "5": 0.85, "one case": 2.3, "5,000": 4}


@dataclass
class Trial:
    """A project and what it is asked. A prompt without evidence should recall nothing."""

    size: str
    name: str
    turns: list
    prompts: list


def prompt(source, text, evidence=(), asked_at=None):
    return {"source": source, "text": text, "evidence": list(evidence), "asked_at": asked_at}


def pooled(cases):
    """The turns and questions of several cases, with ids that stay distinct."""
    turns, prompts = [], []
    for case in cases:
        turns += [turn | {key: f"{case.project}/{turn[key]}" for key in ("id", "session")} for turn in case.turns]
        prompts += [
            prompt(case.set, asked["text"], (f"{case.project}/{id}" for id in asked["evidence"]), asked["asked_at"])
            for asked in case.questions
        ]
    return turns, prompts


def about_code(case):
    return sum("`" in turn["text"] for turn in case.turns) > len(case.turns) / 4


def trials(cases, filler):
    chance, notes = random.Random(0), notes_case()
    idle = [prompt("idle", text) for text in PROMPTS["idle"]]

    def unrelated(own, count):
        """Questions of the other sets, each set equally likely; but none on code for a project on code."""
        by_set = {}
        for case in cases:
            if not any(
                case.set == mine.set or (about_code_of[case.project] and about_code_of[mine.project]) for mine in own
            ):
                by_set.setdefault(case.set, []).extend(case.questions)
        picked = (chance.choice(chance.choice(list(by_set.values()))) for _ in range(count))
        return [prompt("other sets", asked["text"]) for asked in picked]

    about_code_of = {case.project: about_code(case) for case in cases} | {notes.project: True, filler.project: True}
    for name in dict.fromkeys(case.set for case in [*cases, notes]):
        asked = [
            (case, turns, one)
            for case in [*cases, notes]
            if case.set == name
            for turns, prompts in [pooled([case])]
            for one in prompts
        ]
        chosen = asked if name == "notes" else chance.sample(asked, min(len(asked), SMALL_PROJECTS_PER_SET))
        for case, turns, one in chosen:
            for size in (1, 5) if name == "notes" else (5,):
                right = [turn for turn in turns if turn["id"] in one["evidence"]][:3]
                others = chance.sample([turn for turn in turns if turn["id"] not in one["evidence"]], size - len(right))
                prompts = [one, *chance.sample(idle, 2), *unrelated([case], 1)]
                if name == "notes":
                    held = {turn["id"] for turn in right + others}
                    absent = [other for _, _, other in asked if other["evidence"][0] not in held]
                    prompts.append(prompt("other notes", chance.choice(absent)["text"]))
                yield Trial(str(size), name, right + others, prompts)
    for case in cases:
        turns, prompts = pooled([case])
        yield Trial("one case", case.set, turns, prompts + chance.sample(idle, 40) + unrelated([case], 40))
    code = [case for case in cases if about_code_of[case.project]]
    everyday = [case for case in cases if case.set in ("locomo", "longmemeval-pooled")]
    chinese = [filler, *(case for case in cases if case.set.endswith("-zh"))]
    for name, group in ("code", code), ("everyday", everyday), ("Chinese", chinese):
        turns, prompts = pooled([*group, notes])
        prompts = [one for one in prompts if one["source"] == "notes" or chance.random() < 250 / len(prompts)]
        yield Trial("5,000", name, turns, prompts + idle + unrelated(group, 200))


def within_budget(turns):
    room, kept = BUDGET, set()
    for turn in turns:
        if (cost := min(len(turn["text"]), ENTRY) + LABEL) <= room:
            room -= cost
            kept.add(turn["id"])
    return kept


@dataclass
class Outcome:
    trial: Trial
    prompt: dict
    verdict: bool | None = False
    measures: dict | None = None
    searched: float = 0
    """The share of the evidence that search fits in the budget."""
    kept: float = 0
    """The share that recall does, if it speaks."""
    others: int = 0
    """Entries shown that are not evidence."""

    @property
    def group(self):
        return self.trial.size, self.trial.name if self.trial.size == "5,000" else "", self.prompt["source"]

    @property
    def fold(self):
        return zlib.crc32(self.prompt["text"].encode()) % FOLDS

    def speaks(self, network):
        return log_odds(network, self.measures) > 0 if self.verdict is None else self.verdict


def outcomes(searcher, refs, project, trial):
    turns = {turn["id"]: turn for turn in trial.turns}
    for asked in trial.prompts:
        question, pool = searcher.candidates([project], query_of(asked), asked["text"])
        if not pool or not len((ranking := rank(pool, question)).order):
            yield Outcome(trial, asked)
            continue
        searched, shown = (
            within_budget(turns[refs[passage]] for passage in ranking.best_passage_ids(places[:30]))
            for places in (ranking.order, companions(ranking, question))
        )
        right = set(asked["evidence"])
        shares = (len(found & right) / max(len(right), 1) for found in (searched, shown))
        yield Outcome(
            trial, asked, plain_verdict(ranking, question), measures(ranking, question), *shares, len(shown - right)
        )


def fit(everything):
    """In each size of project, sources of prompts count alike, as do the two kinds of error before CAUTION."""
    sizes = Counter(outcome.group for outcome in everything)
    sources = Counter(key for key, _ in {((*o.group[:2], bool(o.prompt["evidence"])), o.group) for o in everything})
    cases = [o for o in everything if o.verdict is None and (o.searched or not o.prompt["evidence"])]
    wanted = np.array([bool(case.searched) for case in cases])
    costs = np.array(
        [
            (CAUTION[case.trial.size] if not case.searched else NOTES if case.prompt["source"] == "notes" else 1)
            / (sizes[case.group] * sources[*case.group[:2], bool(case.searched)])
            for case in cases
        ]
    )
    costs /= costs.sum()
    names = list(cases[0].measures)
    raw = np.array([list(case.measures.values()) for case in cases])
    middle, spread = raw.mean(axis=0), raw.std(axis=0)
    inputs = np.column_stack([(raw - middle) / spread, np.ones(len(raw))])

    def unpack(values):
        return values[: -HIDDEN - 1].reshape(-1, HIDDEN), values[-HIDDEN - 1 : -1], values[-1]

    def gradient(values):
        first, second, bias = unpack(values)
        hidden = np.tanh(inputs @ first)
        errors = costs * (1 / (1 + np.exp(-hidden @ second - bias)) - wanted)
        back = inputs.T @ (errors[:, None] * second * (1 - hidden**2))
        return np.concatenate([back.ravel(), errors @ hidden, [errors.sum()]]) + SHRINKAGE * values

    starts = np.random.default_rng(0).normal(0, 0.2, (STARTS, (len(names) + 2) * HIDDEN + 1))
    # More in common may never count against a match, whatever chance does in a few thousand prompts.
    floor = [0 if name not in CIRCUMSTANCES else -np.inf for name in [*names, "offset"] for _ in range(HIDDEN)]
    floors = np.array([*floor, *[0] * HIDDEN, -np.inf])
    firsts, seconds, biases = zip(
        *(unpack(descend(gradient, start, 600, 0.06, floors)) for start in starts), strict=True
    )
    first, second, bias = np.hstack(firsts), np.concatenate(seconds) / STARTS, np.mean(biases)
    return {
        "inputs": dict(zip(names, (first[:-1] / spread[:, None]).round(3).tolist(), strict=True)),
        "offsets": (first[-1] - (middle / spread) @ first[:-1]).round(3).tolist(),
        "outputs": second.round(3).tolist(),
        "bias": round(float(bias), 3),
    }


def report(mode, everything):
    networks = [fit([outcome for outcome in everything if outcome.fold != fold]) for fold in range(FOLDS)]

    def figure(some):
        spoken = [outcome for outcome in some if outcome.speaks(networks[outcome.fold])]
        if not some[0].prompt["evidence"]:
            return f"{len(spoken) / len(some):.1%}"
        return f"{sum(outcome.kept for outcome in spoken) / sum(outcome.searched for outcome in some):.1%}"

    print(f"\n{mode}\n\n| Memories | Injected on unrelated prompts | Kept: the sets | Kept: notes |\n|---|---|---|---|")
    for size in CAUTION:
        own = [outcome for outcome in everything if outcome.trial.size == size]
        unrelated = [o for o in own if o.prompt["source"] in ("idle", "other sets")]
        sets = [o for o in own if o.prompt["evidence"] and o.prompt["source"] != "notes"]
        notes = [o for o in own if o.prompt["source"] == "notes"]
        cells = (f"{figure(some)} of {len(some):,}" if some else "" for some in (unrelated, sets, notes))
        print(f"| {size} | {' | '.join(cells)} |")
    print("\nBy source of prompts (injected where there is no evidence, kept where there is):")
    groups = {}
    for outcome in everything:
        groups.setdefault(outcome.group[:2], {}).setdefault(outcome.group[2], []).append(outcome)
    for project, sources in groups.items():
        print(" ", *project, "-", ", ".join(f"{source} {figure(some)}" for source, some in sources.items()))
    others = np.mean([o.others for o in everything if o.group == ("5", "", "notes") and o.kept])
    print(f"Of 5 notes, {others:.2f} of the other 4 come along with the right one.")


def main():
    parser = arguments(__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    model, calibration = CachedModel(options.model, options.cache), {}
    filler = chinese_manuals()
    projects = {str(number): trial for number, trial in enumerate(trials(read_cases(options.sets), filler))}
    with throwaway_searcher(model) as (app, searcher):
        for project, trial in projects.items():
            load(app, model, project, trial.turns)
        refs = refs_by_passage(app)
        for mode, searcher.fixed in ("hybrid", model), ("keywords", None):
            everything = [
                one for project, trial in projects.items() for one in outcomes(searcher, refs, project, trial)
            ]
            report(mode, everything)
            calibration[mode] = fit(everything)
    if options.write:
        lines = re.sub(r"\[[^]]*]", lambda row: json.dumps(json.loads(row[0])), json.dumps(calibration, indent=2))
        CALIBRATION_FILE.write_text(lines + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
