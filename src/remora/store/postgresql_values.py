"""Values come back from PostgreSQL as they do from SQLite.

Its text cannot hold NUL. A Unicode noncharacter stands in, so that positions in a text stay the same, and a second one
escapes the two of them.
"""

import re

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader

_STORED = {"\0": "\ufdd0", "\ufdd0": "\ufdd1a", "\ufdd1": "\ufdd1b"}
_MEANT = {stored: meant for meant, stored in _STORED.items()}
_TO_STORED = str.maketrans(_STORED)
_STAND_IN = re.compile("|".join(_MEANT))


class _TextDumper(Dumper):
    def dump(self, text: str) -> bytes:
        if "\0" in text or "\ufdd0" in text or "\ufdd1" in text:
            text = text.translate(_TO_STORED)
        return text.encode()


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return _STAND_IN.sub(lambda found: _MEANT[found[0]], text) if "\ufdd0" in text or "\ufdd1" in text else text


class _SumLoader(Loader):
    """A sum of 64-bit integers is `numeric`, which would come as a Decimal."""

    def load(self, data: Buffer) -> float:
        text = str(data, "ascii")
        return float(text) if "." in text else int(text)


ADAPTERS = AdaptersMap(psycopg.adapters)
ADAPTERS.register_dumper(str, _TextDumper)
ADAPTERS.register_loader("text", _TextLoader)
ADAPTERS.register_loader("numeric", _SumLoader)
