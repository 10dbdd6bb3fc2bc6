"""Drafting the next version of a knowledge page, card or profile."""

import json
from collections.abc import Sequence
from dataclasses import replace

from remora.app import App
from remora.archive.messages import message_rows
from remora.llm import chosen_since
from remora.pages.built_in import BUILT_IN, from_repository
from remora.pages.digests import digest, in_turns, is_chinese
from remora.pages.drafts import Draft
from remora.pages.excerpts import excerpted
from remora.pages.lines import Line, by_section, read_lines
from remora.pages.page import Page, Settings, settings_of
from remora.pages.peers import about_peer
from remora.pages.sources import SOURCES_AT, Source, matching, unique
from remora.pages.versions import with_fixed
from remora.pages.writing import amended, rewritten
from remora.projects.access import is_on
from remora.search.analysis import fingerprint

_SEEN_KEPT = 600
# Fewer facts than this read as well in a list.
_FACTS_FOR_A_PROFILE = 8


def is_written(lines: Sequence[Line]) -> bool:
    return any(line.origin == "model" and line.stands and not line.fixed for line in lines)


def draft_digest(app: App, page: Page) -> Draft:
    """What a model wrote before it was switched off stays, followed by what it has not seen."""
    settings, old = _state(app, page)
    sources, written = _sources(app, page, settings, for_model=False), []
    if is_written(old) and page.asked == _asked(page, settings):
        written = [line for line in old if line.origin in ("model", "data") and line.stands and not line.fixed]
        since = "此后" if is_chinese(line.text for line in written) else "Since then"
        sources = [replace(each, section=since) for each in _unseen(page, old, sources)]
    lines = with_fixed(old, written + digest(page, sources, settings.size))
    cited = {ref for line in lines for ref in line.cites}
    return Draft(page, old, lines, "digest", unique(each for each in sources if each.ref in cited))


def draft_by_model(app: App, page: Page, *, whole: bool = False) -> Draft | None:
    """None, without a call, if there is nothing new. `whole` has it written anew all the same."""
    settings, old = _state(app, page)
    since, asked = chosen_since(app) or 0, _asked(page, settings)
    sources = _sendable(app, page, _sources(app, page, settings, for_model=True), since)
    if page.kind == "card" or len(sources) < (_FACTS_FOR_A_PROFILE if page.kind == "profile" else 1):
        return None
    whole |= page.asked != asked
    if not (new := sources if whole else _unseen(page, old, sources)):
        return None
    if whole or settings.update == "full" or not is_written(old):
        new, lines = sources, with_fixed(old, rewritten(app, page, settings.size, old, sources))
    else:
        lines = by_section(amended(app, page, settings.size, old, new))
    marks = dict.fromkeys([*_marks(lines, sources), *([] if whole else page.seen.split())])
    return Draft(page, old, lines, "model", new, {"asked": asked, "seen": " ".join(list(marks)[:_SEEN_KEPT])})


def _sendable(app: App, page: Page, sources: list[Source], since: int) -> list[Source]:
    """Less the messages from before the provider was picked, and those of conversations that are now switched off."""
    said = [each.ref for each in sources if each.kind == "message" and each.time >= since]
    with app.db.read() as connection:
        rows = message_rows(connection, page.project_id, said)
    on = {each for each in {row.session for row in rows.values()} if is_on(app, "capture", page.project_id, each)}
    allowed = {id_ for id_, row in rows.items() if row.session in on}
    return [each for each in sources if each.kind != "message" or each.ref in allowed]


def _state(app: App, page: Page) -> tuple[Settings, list[Line]]:
    with app.db.read() as connection:
        return settings_of(connection, page), read_lines(connection, page)


def _sources(app: App, page: Page, settings: Settings, *, for_model: bool) -> list[Source]:
    if page.kind != "knowledge":
        with app.db.read() as connection:
            return about_peer(connection, page, settings)
    if page.key in BUILT_IN and page.question in BUILT_IN[page.key].questions:
        with app.db.read() as connection:
            picked = from_repository(connection, page, settings)
        if not for_model:
            return picked
        matches, most = matching(app, page, settings, page.question, closely=False), SOURCES_AT[settings.depth]
        return unique([*unique(in_turns(picked))[: most * 3 // 4], *matches])[:most]
    matches = matching(app, page, settings, page.question, closely=not for_model)
    with app.db.read() as connection:
        excerpts = excerpted(connection, page.project_id, matches, page.question)
    if not for_model:
        return excerpts
    quoted = {each.ref for each in excerpts}
    return [*in_turns(excerpts), *(each for each in matches if each.ref not in quoted)][: SOURCES_AT[settings.depth]]


def _asked(page: Page, settings: Settings) -> str:
    asked = [page.question, page.response_schema, settings.size, settings.tags, settings.kinds]
    return f"{fingerprint(json.dumps(asked)):x}"


def _unseen(page: Page, lines: Sequence[Line], sources: Sequence[Source]) -> list[Source]:
    seen = set(page.seen.split())
    return [source for source, mark in zip(sources, _marks(lines, sources), strict=True) if mark not in seen]


def _marks(lines: Sequence[Line], sources: Sequence[Source]) -> list[str]:
    """Evidence counts as new again once the line that used it has lapsed."""
    used = {ref for line in lines if line.origin == "model" and line.stands for ref in line.cites}
    return [f"{fingerprint(f'{each.ref} {each.ref in used} {each.text}'):x}"[-10:] for each in sources]
