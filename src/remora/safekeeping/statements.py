"""Where in another text a statement is said again."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from remora.facts.wording import denies
from remora.projects.exclusions import PURGED
from remora.search.overlap import share_within, words_of
from remora.search.stopwords import ENGLISH_STOP_WORDS

Span = tuple[int, int]

# Shorter texts turn up in others by chance, and longer ones are not repeated word for word.
_DISTINCTIVE_BYTES = range(10, 30_000)
_LONGEST_CLUES = 500
_SAYS_THE_SAME = 0.85

# Letters and digits, of the scripts that put spaces between words.
_SPACED = r"[^\W_\u0e00-\U000323af]"
# Compiled on first use, since so wide a class takes milliseconds.
_WORD = f"{_SPACED}{{4,}}"
_WITH_DIGIT = f"(?<!{_SPACED})(?={_SPACED}*\\d){_SPACED}++"
_CAPITALISED = re.compile(r"(?<=[^\s.!?:：。\"'*#>-])\s?([A-Z][A-Za-z]{3,})")
# "Python 3.1" is not said in "Python 3.1.2", nor "host db" in "host db-replica".
_NOT_CONTINUED = r"(?!(?<=\d)\.\d|(?<=[a-z\d])[_-][a-z\d])"
_SENTENCE = re.compile(r"\S[^\n]*?(?:[。！？；]|[.!?](?=\s)|$)", re.M)
_LEAD_IN = words_of(f"{PURGED} remember noted got ok okay sure please 记住 请记住 记住了 记下了 好的 收到 明白")


@dataclass
class Statement:
    """Something that is being forgotten or purged."""

    text: str
    time: int
    sources: set[str] = field(default_factory=set)
    """The messages that it is, or was taken from. The answers to those respond to it."""
    turn_share: float = 0.6
    """How much of its words a sentence in that turn must hold to be saying it."""
    said_by_user_too: bool = False
    """Whether it is also looked for, word for word, in what the user said elsewhere."""
    still_holds: bool = False
    """A current fact says it too, so it goes only from the turn that it came from."""
    own_words: set[str] = field(default_factory=set)
    """Those of its clues that nothing but it brought into the project."""

    def __post_init__(self) -> None:
        self.words = words_of(self.text)
        pairs = {word for word in self.words if len(word) == 2 and not word.isascii()}
        long = {word.lower() for word in re.findall(_WORD, self.text)} - ENGLISH_STOP_WORDS
        self.clues = set(sorted((pairs | long) - _LEAD_IN, key=lambda word: (-len(word), word))[:_LONGEST_CLUES])
        """Words that can be looked for as they are written."""
        self.names = {word.lower() for word in (*re.findall(_WITH_DIGIT, self.text), *_CAPITALISED.findall(self.text))}
        self.core = self.text.strip().rstrip(".。!！")
        distinctive = len(self.core.encode()) in _DISTINCTIVE_BYTES and (len(self.words) > 1 or self.names or long)
        self.wording = _whole(r"\s+".join(map(re.escape, self.core.split())) + _NOT_CONTINUED) if distinctive else None
        if self.still_holds:
            self.wording, self.clues = None, set()

    def verbatim(self, text: str) -> list[Span]:
        return [found.span() for found in self.wording.finditer(text)] if self.wording else []

    def denied_in(self, text: str) -> bool:
        """Whether its wording stands there only to be turned down, as "use Postgres" in "we don't use Postgres"."""
        holding = [sentence for sentence in _SENTENCE.findall(text) if self.verbatim(sentence)]
        return bool(holding) and all(denies(sentence, self.text) for sentence in holding)

    def said_back(self, text: str, *, same_turn: bool) -> Iterator[Span]:
        """The sentences that say it in other words."""
        for sentence in _SENTENCE.finditer(text):
            words, lower = words_of(sentence[0]), sentence[0].lower()
            share = share_within(self.words, words)
            # One that differs in a number, a name or a negation is another statement.
            same = share >= _SAYS_THE_SAME and len(self.words) > 2 and all(name in lower for name in self.names)
            bare = words - _LEAD_IN <= self.words and self.giveaways(sentence[0])
            if (same and not denies(sentence[0], self.text)) or bare or (same_turn and share >= self.turn_share):
                yield sentence.span()

    def giveaways(self, text: str, *, names_only: bool = False) -> list[Span]:
        lower = text.lower()
        present = [word for word in self.own_words if word in lower and (word in self.names or not names_only)]
        return [found.span() for word in present for found in _whole(re.escape(word)).finditer(text)]


def _whole(pattern: str) -> re.Pattern[str]:
    """Never a part of a longer word."""
    edge = f"(?:(?<!{_SPACED})|(?!{_SPACED}))"
    return re.compile(f"{edge}{pattern}{edge}", re.I)


def without(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if not pieces or text[done:start].strip(" -_"):
            pieces += [text[done:start], PURGED]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def worth_keeping(rest: str) -> bool:
    """Whether more is left than the lead-in of what was cut out."""
    return len(words_of(rest) - _LEAD_IN) >= 1


def gives_away(title: str, text: str) -> bool:
    """Hosts make a title from a message's beginning, or have a model make one from its words."""
    return bool(words_of(title) & words_of(text)) or title[:6].lower() in text.lower()
