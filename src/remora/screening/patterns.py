"""Regular expressions for text that mixes Chinese and English."""

import re
from collections.abc import Callable
from functools import cache

HAN = "\u3400-\u9fff"


def lazy(source: str, flags: int = re.IGNORECASE) -> Callable[[], re.Pattern[str]]:
    """A pattern compiled on first use, in verbose syntax.

    Only ASCII counts as a word character, so `\\b` also holds between "用" and "pnpm".
    """
    return cache(lambda: re.compile(source, flags | re.ASCII | re.VERBOSE))
