"""Text that the user marked as not to be kept."""

import re

from remora.screening.patterns import lazy

# `<private>` in backticks only names the tag.
_TAG = lazy(r"(?!(?<=`)</?private>`)<(/?)private(?:\s[^<>]{0,200})?(?<!/)>")
_TYPE_ARGUMENT = lazy(r"(?<=\w)<Private>", re.NOFLAG)  # PKey<Private>


def strip_private(text: str) -> str:
    """Remove each `<private>…</private>` with its tags. An unclosed tag hides the rest."""
    if "<" not in text:
        return text
    kept: list[str] = []
    depth = visible_from = 0
    tags = list(_TAG().finditer(text))
    if all(_TYPE_ARGUMENT().match(text, tag.start()) for tag in tags):
        return text
    for tag in tags:
        if not tag[1]:
            if not depth:
                kept.append(text[visible_from : tag.start()])
            depth += 1
        elif depth:
            depth -= 1
            visible_from = tag.end()
    if not depth:
        kept.append(text[visible_from:])
    return "".join(kept)
