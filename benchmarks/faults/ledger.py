"""What the service has acknowledged, to hold against its database and its index."""

from collections import Counter
from collections.abc import Iterable
from itertools import count

from benchmarks.faults.rig import Rig, require

BATCH = 20
_LETTERS = str.maketrans("0123456789", "bcdfghjkmn")


def texts_of(word: str) -> list[str]:
    return [f"Crate {number} of {word} went to 仓库 {number}" for number in range(BATCH)]


def messages_of(word: str) -> list[dict]:
    return [{"key": str(number), "role": "user", "text": text} for number, text in enumerate(texts_of(word))]


def fact_of(word: str) -> str:
    return f"The supplier of {word} delivers on Tuesdays"


class Ledger:
    """Each write has a word of its own, which is also its session's id."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.expected: dict[str, list[str]] = {}
        """Each word's texts. None are left of one that was purged or undone."""
        self._numbers = count(100_000)

    def new_word(self) -> str:
        return f"zq{next(self._numbers)}x".translate(_LETTERS)

    def ingest(self, word: str = "") -> str:
        word = word or self.new_word()
        self.rig.ask("ingest", session=word, messages=messages_of(word))
        self.expected[word] = texts_of(word)
        return word

    def store(self, word: str = "") -> str:
        word = word or self.new_word()
        self.rig.ask("store", text=fact_of(word))
        self.expected[word] = [fact_of(word)]
        return word

    def stored(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for (text,) in self.rig.rows(
            "SELECT text FROM facts UNION ALL SELECT p.text FROM messages m"
            " JOIN passages p ON p.project_id = m.project_id AND p.ref = m.id"
        ):
            for word in (word for word in text.split() if word.startswith("zq")):
                found.setdefault(word, []).append(text)
        return found

    def verify(self, searched: Iterable[str] | None = None, in_flight: dict[str, list[str]] | None = None) -> None:
        """What was `in_flight` may have happened or not, but not in part. All words are `searched` by default."""
        in_flight, stored = in_flight or {}, self.stored()
        require(self.rig.rows("PRAGMA integrity_check") == [("ok",)], "The database must be intact.")
        for word in stored.keys() | self.expected.keys():
            held, expected = Counter(stored.get(word, [])), Counter(self.expected.get(word, []))
            if word not in in_flight or held != Counter(in_flight[word]):
                require(not expected - held, "An acknowledged write was lost.", expected - held)
                require(not held - expected, "A write is there twice, in part, or after its removal.", held - expected)
        for word in [*(self.expected if searched is None else searched), *in_flight]:
            found = sorted(text for text in self.rig.finds(word) if word in text and text in _possible(word))
            require(found == sorted(stored.get(word, [])), f"The index disagrees with the database on {word}.", found)


def _possible(word: str) -> list[str]:
    """Pages quote these, and are found too."""
    return [*texts_of(word), fact_of(word)]
