"""Turns text into terms: stemmed words, the parts of identifiers, and Chinese characters singly and in pairs.

Pairs of characters need no dictionary, and so also find names and jargon that a word segmenter would cut
differently in the question and in the answer.
"""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import add

import Stemmer

from remora.search.stopwords import CHINESE_STOP_CHARACTERS, CHINESE_STOP_WORDS, ENGLISH_STOP_WORDS, IRREGULAR_FORMS

# Scripts written without spaces between words: Thai, kana, Han and Hangul.
_UNSPACED = "\u0e01-\u0e4e\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"[CcFf](?:\+\+|#)(?![A-Za-z])|[^\W{_UNSPACED}]+(?:['’](?:[STMDstmd]|re|ve|ll)\b)?")
_PART_BOUNDARY = re.compile(
    r"_+|(?<=[a-z\d])(?=[A-Z][A-Za-z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\W\d]{2})(?=\d)|(?<=\d)(?=\D{2})"
)
_CHINESE_STOP = re.compile("|".join(sorted(CHINESE_STOP_WORDS, key=len, reverse=True)))
# Longer than this is a hash or an encoded blob, whose parts mean nothing.
_LONGEST_IDENTIFIER = 64

_PART_WEIGHT = 0.5
_CHARACTER_WEIGHT = 0.4
_PAIR_WEIGHT = 0.4


def normalise(text: str) -> str:
    """Full-width letters and digits become the ordinary ones."""
    return unicodedata.normalize("NFKC", text)


def index_terms(text: str) -> list[str]:
    """Every term that `text` can be found by, with repeats."""
    text = normalise(text)
    found = [term for word in _WORD.findall(text) for term in _word_terms(word)]
    if not text.isascii():
        for run in _RUN.findall(text):
            found += run
            found += _pairs(run)
    return found


def content_terms(text: str) -> dict[str, float]:
    """The terms that say what `text` is about, each weighted so that a word of any script totals about one."""
    text = normalise(text)
    weights: dict[str, float] = {}
    for word in _WORD.findall(text):
        if _fold(word) not in ENGLISH_STOP_WORDS:
            whole, *parts = _word_terms(word)
            weights.update({part: _PART_WEIGHT for part in parts if part not in weights})
            weights[whole] = 1.0
    for run in _RUN.findall(text):
        for piece in _CHINESE_STOP.split(run):
            weights.update({one: _CHARACTER_WEIGHT for one in piece if one not in CHINESE_STOP_CHARACTERS})
            weights.update({two: _PAIR_WEIGHT for two in _pairs(piece) if not CHINESE_STOP_CHARACTERS.issuperset(two)})
    return weights


def terms(text: str) -> list[str]:
    """The distinct content terms, for comparing two texts. Single Chinese characters would make all look alike."""
    return [term for term in content_terms(text) if len(term) > 1 or term.isascii()]


def spellings(keyword: str) -> list[set[str]]:
    """Sets of terms, all of one of which a text that contains `keyword` has: `userName` is one word or two."""
    keyword = normalise(keyword)
    words = [_word_terms(word) for word in _WORD.findall(keyword)]
    unspaced = {term for run in _RUN.findall(keyword) for term in _pairs(run) or [run]}
    wholes = unspaced | {word[0] for word in words}
    parts = unspaced | {term for word in words for term in word[1:] or word}
    return [wholes] if wholes == parts else [wholes, parts]


def is_unspaced(text: str) -> bool:
    """Whether it is mainly Chinese or the like, in which a character says about as much as three letters."""
    return not text.isascii() and 4 * sum(map(len, _RUN.findall(text))) > len(text)


def located_terms(text: str) -> Iterator[tuple[int, str]]:
    """Each term, after the position in `text` where its word or character starts."""
    for word in _WORD.finditer(text):
        yield from ((word.start(), term) for term in _word_terms(normalise(word[0])))
    for run in _RUN.finditer(text):
        yield from enumerate(run[0], run.start())
        yield from enumerate(_pairs(run[0]), run.start())


def codes(terms: Iterable[str]) -> list[int]:
    """The 32-bit numbers that indexes hold in place of terms, so that they need no vocabulary."""
    return list(map(zlib.crc32, map(str.encode, terms)))


def fingerprint(text: str) -> int:
    """A positive 63-bit number that stands for `text` in every process."""
    digest = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def _pairs(run: str) -> list[str]:
    return list(map(add, run, run[1:]))


def _fold(word: str) -> str:
    return word.casefold().replace("’", "'")


@lru_cache(maxsize=1 << 15)
def _word_terms(word: str) -> tuple[str, ...]:
    """The whole word's term, then those of its parts if it has several."""
    if len(word) > _LONGEST_IDENTIFIER:
        return (word.casefold(),)
    parts = [part for part in _PART_BOUNDARY.split(word) if part]
    forms = ["".join(parts), *parts] if len(parts) > 1 else parts or [word]
    # A stemmer may not be shared between threads, and is cheap to make.
    return tuple(Stemmer.Stemmer("english", 0).stemWords([IRREGULAR_FORMS.get(f, f) for f in map(_fold, forms)]))
