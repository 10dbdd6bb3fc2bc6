"""Which topics a text may belong to. Nothing here files anything."""

import re
from collections.abc import Iterable

from remora.search.overlap import share_within, words_of
from remora.topics.topic import Topic, spelling

_DESCRIBED_SHARE = 0.3


class Suggester:
    def __init__(self, topics: Iterable[Topic]) -> None:
        self._topics = [
            (topic, _Names([topic.name]), _Names(topic.aliases), words_of(topic.description)) for topic in topics
        ]

    def named_in(self, text: str) -> list[Topic]:
        return [topic for topic, why in self.suggest(text) if why != "description"]

    def suggest(self, text: str) -> list[tuple[Topic, str]]:
        """Each with what matched: its name, which beats an alias, which beats its description."""
        spelt, words = spelling(text), words_of(text)
        found: dict[str, list[Topic]] = {"name": [], "alias": [], "description": []}
        for topic, name, aliases, described in self._topics:
            if name.occur(spelt, words):
                found["name"].append(topic)
            elif aliases.occur(spelt, words):
                found["alias"].append(topic)
            elif len(words & described) > 1 and (
                max(share_within(words, described), share_within(described, words)) >= _DESCRIBED_SHARE
            ):
                found["description"].append(topic)
        return [(topic, why) for why, topics in found.items() for topic in topics]


class _Names:
    def __init__(self, names: list[str]) -> None:
        # "ci" is not in "decide", but 部署 is in 先部署再说.
        self._literal = [re.compile(_whole(spelling(name))) for name in names]
        self._stems = [stems for name in names if name.replace(" ", "").isalpha() and (stems := words_of(name))]

    def occur(self, spelt: str, words: frozenset[str]) -> bool:
        return any(each.search(spelt) for each in self._literal) or any(stems <= words for stems in self._stems)


def _whole(name: str) -> str:
    before, after = (char.isascii() and char.isalnum() for char in (name[0], name[-1]))
    return "(?<![a-z0-9])" * before + re.escape(name) + "(?![a-z0-9])" * after
