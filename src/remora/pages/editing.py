"""From the Markdown that a person saved to the lines of a version."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from remora.pages.lines import Line, by_section, new_line
from remora.pages.page import Page
from remora.store.ids import derived_id

_HEADING = re.compile(r"## +(\S.*)")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


def edited(page: Page, old: Sequence[Line], text: str, earlier: Sequence[Line] = ()) -> list[Line]:
    """What is unchanged keeps its evidence. What is new is the person's, and what is missing is struck."""
    shown = [line for line in old if line.shown]
    lines = list(_read(page, [line for line in (*earlier, *old) if line.origin != "person"], text))
    before, after = ([(line.section, line.id) for line in side] for side in (shown, lines))
    blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    unmoved = {index for block in blocks for index in range(block.b, block.b + block.size)}
    lines = [line if index in unmoved else replace(line, hand="placed") for index, line in enumerate(lines)]
    kept = {line.id for line in lines}
    missing = [line for line in old if line.id not in kept and (line.origin != "person" or line.hidden)]
    return by_section([*lines, *(replace(line, hand="struck") if line.shown else line for line in missing)])


def _read(page: Page, known: Sequence[Line], text: str) -> Iterator[Line]:
    unused = {line.markdown(): line for line in known}
    heights = sorted({written.count("\n") + 1 for written in unused}, reverse=True)
    rows = text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    section, fence, index = "", "", 0
    own: list[str] = []
    ids: set[str] = set()

    def written_by_hand() -> Iterator[Line]:
        if block := "\n".join(own).strip("\n").rstrip():
            line = new_line(page, section, block, "person", hand="placed")
            while line.id in ids:
                line = replace(line, id=derived_id("n", line.id))
            ids.add(line.id)
            yield line
        own.clear()

    while index < len(rows):
        stretches = () if fence else ("\n".join(rows[index : index + height]).rstrip() for height in heights)
        if same := next((stretch for stretch in stretches if stretch in unused), None):
            yield from written_by_hand()
            yield replace(unused.pop(same), section=section)
            index += same.count("\n")
        elif not fence and (heading := _HEADING.match(rows[index])):
            yield from written_by_hand()
            section = heading[1].strip()
        else:
            own.append(rows[index])
            if mark := _FENCE.match(rows[index]):
                fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
        index += 1
    yield from written_by_hand()
