"""Finding facts that say the same in other words. A model can confirm a pair, and can never bring one in."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from remora.app import App
from remora.facts.claims import plain, terms_of, weight_of
from remora.facts.fact import Fact
from remora.facts.support import states
from remora.facts.wording import fingerprint
from remora.llm import Prompt, cited, complete, quoted
from remora.screening.patterns import lazy
from remora.store.database import batches

Pair = tuple[Fact, Fact]
"""The one to fold away, and the one that stays."""

_PAIRS_A_CALL = 30
_LONGEST = 600
# Two terms can change places in a rewording. With more, values can pass from one to another.
_REORDERED_WEIGHT = 2

_PADDING = lazy(
    r"^\W*(?:please|remember(?:[ ]that)?|note[ ]that|our)[ :,]|(?<![\w-])currently[ ]|^\W*(?:请|记住)|目前|我们的"
)
_USING = lazy(r"(?<![\w-])(?:(?:is|are)[ ]using|uses?|runs?[ ]with)(?![\w-])")
_USING_IN_CHINESE = lazy(r"(?:使用|采用)(?![者户率量])")
_NAME = re.compile(r"\b[A-Z]\w*|(?<=[^\0-\x7f]) ?[A-Za-z]\w*", re.A)
_OPENERS = frozenset("the a an we our i my use please remember note all always".split())  # noqa: SIM905


class Verdicts(BaseModel):
    same: list[int] = Field(description="the pairs whose statements mean the same")


COMPARE = Prompt(
    "tidy",
    """Each numbered line has two statements from a project's memory. List the pairs in which either can be dropped with
no loss. They differ if one is a must and the other a may, one past and the other present, one about the user and the
other about the project, or if two things have changed places. When in doubt, they differ.""",
    Verdicts,
    300,
)


class Judged(dict[tuple[str, str], bool]):
    """The model's verdicts, by the facts' ids, so that applying does what the dry run showed and asks nothing again."""

    def __init__(self, _: App) -> None:
        super().__init__()

    def confirms(self, pair: Pair) -> bool | None:
        return self.get((pair[0].id, pair[1].id))


def find_pairs(standing: Sequence[Fact]) -> tuple[list[Pair], list[Pair]]:
    """Those that are the same by their wording, and those that might be."""
    alike = defaultdict(list)
    for fact in {(fact.fingerprint, fact.audience, fact.observer): fact for fact in standing}.values():
        if terms := terms_of(fact.text) if len(fact.text) <= _LONGEST else []:
            claims = frozenset((term.stem, term.stance) for term in terms)
            alike[fact.audience, fact.observer, fact.valid_to, claims].append(fact)
    certain: list[Pair] = []
    possible: list[Pair] = []
    for group in (group for group in alike.values() if len(group) > 1):
        keepers: dict[str, Fact] = {}
        for fact in sorted(group, key=lambda fact: (not fact.pinned, -fact.authority, fact.archived, fact.time)):
            keeper = keepers.setdefault(_wording(fact.text), fact)
            certain += [(fact, keeper)] if keeper is not fact and _may_merge(fact, keeper) else []
        first, *others = keepers.values()
        possible += [(fact, first) for fact in others if _may_merge(fact, first) and _restates(fact.text, first.text)]
    return certain, possible


def judge(app: App, pairs: Sequence[Pair]) -> None:
    judged = app.part(Judged)
    for batch in batches((pair for pair in pairs if judged.confirms(pair) is None), _PAIRS_A_CALL):
        lines = (f"[{n}] {quoted(old.text)} | {quoted(new.text)}" for n, (old, new) in enumerate(batch, 1))
        same = cited(complete(app, COMPARE, "\n".join(lines)).same, batch)
        judged.update({(old.id, new.id): (old, new) in same for old, new in batch})


def _wording(text: str) -> str:
    return fingerprint(_USING_IN_CHINESE().sub("用", _USING().sub("use", _PADDING().sub("", plain(text)))))


def _may_merge(one: Fact, other: Fact) -> bool:
    """They have the same terms already, each affirmed or denied alike."""
    first, second = terms_of(one.text), terms_of(other.text)
    in_order = [term.stem for term in first] == [term.stem for term in second]
    return (
        (in_order or (len(first) == len(second) and weight_of(first) <= _REORDERED_WEIGHT))
        and not any(_names_missing(one.text, other.text))
        and not any(_names_missing(other.text, one.text))
        and one.subject in (None, other.subject)
        and one.branch in (None, other.branch)
    )


def _restates(one: str, other: str) -> bool:
    return states(one, other) and states(other, one)


def _names_missing(text: str, other: str) -> Iterator[str]:
    """Names that look like filler, such as Go or Will, are not among the terms."""
    words = set(re.findall(r"\w+", plain(other).casefold(), re.A))
    for found in _NAME.finditer(plain(text)):
        name = found[0].strip().casefold()
        if name not in words and not (found.start() == 0 and name in _OPENERS):
            yield name
