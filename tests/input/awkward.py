"""Values that programs tend to break on, and a way to put each in every place of a document."""

import os

THOROUGH = int(os.environ.get("THOROUGH", "1"))
"""`THOROUGH=20 pytest tests/input` tries twenty times as much."""

TEXTS = ["a\ud800b", "a\0b", "", " ", "%_\\'\"{}<(", "²٣𝟘İ\u2028", "长" * 512, "-1", "9" * 400]
TIMES = [
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "1000-01-01", "8999-12-31", "1969-12-31"),
    *("in 9999 years", "9999年前", "9999w", "2024-02-30", "2024-01-01T00:00:00+23:59:59"),
]
ZONES = ["Asia", "../UTC", "+14:59", "-14:59", "Pacific/Kiritimati", "zone.tab"]
NUMBERS = [0, -1, 2**31, 2**63 - 1, 2**63, -(2**63) - 1, 10**400, 1e308, float("nan"), float("inf")]
SHAPES = [None, True, 7, "x", [], {}, [None], [[]], {"a\ud800": None}]


def like(name, value):
    """Awkward values of the same type."""
    if isinstance(value, str):
        is_time = name in ("time", "timestamp", "at", "now", "since", "until", "during", "due", "start", "started_at")
        is_zone = name.lower().endswith("zone")
        return TEXTS + TIMES * (is_time or name.startswith("valid")) + ZONES * is_zone
    return NUMBERS if type(value) in (int, float) else []


def swapped(value, replacements, name=""):
    """Copies of a JSON value, each with one part replaced by one of `replacements(its name, it)`."""
    yield from replacements(name, value)
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: other} for other in swapped(part, replacements, key))
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in swapped(part, replacements, name))
