"""Imported conversations, documents and pages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import select

from remora import limits
from remora.app import App
from remora.archive.capture import capture
from remora.archive.messages import message_id, message_rows
from remora.archive.sessions import session_row
from remora.archive.transcript import Said, Transcript
from remora.documents import intake
from remora.documents.keeping import Draft, add_documents, clean_title, drop
from remora.documents.tables import documents
from remora.errors import Conflict, Invalid, Refused
from remora.migrating import records
from remora.migrating.arrival import ACTOR, KEPT_OUT, Arrival
from remora.migrating.records import Outcome, Source
from remora.pages.adding import check_name, new_page, screened
from remora.pages.editing import edited
from remora.pages.page import MANUAL, Page
from remora.pages.tables import pages
from remora.pages.triggers import read_trigger
from remora.pages.versions import save_version
from remora.projects.exclusions import PURGED
from remora.projects.switches import Switches
from remora.projects.things import cite
from remora.screening.screen import clean, clean_tags, screen_remark
from remora.search.passages import text_of

_PAGE_TOKENS = (100, 4000)


def write_conversation(
    app: App, project: str, source: Source, talk: records.Conversation, outcome: Outcome, *, dry_run: bool
) -> None:
    with app.db.read() as connection:
        new = _unseen(Arrival(connection, app.settings, project, source, outcome), talk)
    transcript = Transcript(talk.key, None, talk.agent, messages=new)
    added = len(new) if dry_run or not new else capture(app, transcript, project).added
    outcome.count("message", "added", added)
    if added < len(new):
        outcome.note("message", talk.key, "it is private, or capture is off for it", len(new) - added)


def _unseen(arrival: Arrival, talk: records.Conversation) -> list[Said]:
    """Remora may have had the same conversation from the host, and what was decided about it there holds."""
    connection, project, original = arrival.connection, arrival.project, talk.original or ""
    ids = {each.key: message_id(talk.key, each.key) for each in talk.messages}
    twins = {each.key: message_id(original, each.original) for each in talk.messages if original and each.original}
    barred = arrival.marked([talk.key, *ids.values()], [project])
    barred |= arrival.marked([original, *twins.values()]) if original else set()
    here = set(message_rows(connection, project, [*ids.values(), *twins.values()]))
    twin = session_row(connection, project, original) if original else None
    switches = Switches(connection, arrival.settings, project, talk.key, talk.original)
    new, known, kept_out = [], 0, 0
    for each in talk.messages:
        time, names = each.time or arrival.now, {ids[each.key], twins.get(each.key)}
        purged = arrival.purged_until and (each.time or 0) <= arrival.purged_until
        if barred & {*names, talk.key, original} or purged or not switches.captured_at(time):
            kept_out += 1
        elif here & names or (twin is not None and not each.original):
            known += 1
        elif each.text:
            here.add(ids[each.key])
            new.append(Said(each.key, each.role, each.text, time, each.speaker))
        else:
            arrival.outcome.note("message", talk.key, "it is empty")
    arrival.outcome.count("message", "known", known)
    if kept_out:
        arrival.outcome.note("message", talk.key, KEPT_OUT, kept_out)
    return new


def write_documents(arrival: Arrival, given: Sequence[records.Document]) -> None:
    connection, project = arrival.connection, arrival.project
    drafts: dict[str, tuple[Draft, records.Document]] = {}
    for each in given:
        with arrival.taking("document", each):
            drafts[arrival.id_of("document", each.key)] = _draft(arrival, each), each
    arrival.look_up(documents, drafts)
    # Forgetting a document marks its text too, under whatever name it comes.
    barred = arrival.marked((draft.digest for draft, _ in drafts.values()), [project])
    own = select(documents).where(documents.c.project_id == project, documents.c.id.in_(arrival.present & set(drafts)))
    here, writing = {row.id: row for row in connection.execute(own)}, {}
    for id_, (draft, each) in drafts.items():
        with arrival.taking("document", each):
            if draft.digest in barred:
                arrival.barred.add(id_)
            if arrival.is_new("document", id_, each):
                writing[id_] = draft
                cite(connection, id_, arrival.evidence_of(each))
                arrival.added("document", id_)
            # Without its path, it has been stored anew here since.
            elif here[id_].digest == draft.digest or here[id_].path != draft.path:
                arrival.outcome.count("document", "known")
            elif PURGED in text_of(connection, here[id_]):
                raise Refused("its new version could bring back words that were purged here")
            else:
                writing[id_] = draft
                arrival.outcome.count("document", "updated")
    drop(connection, project, documents, list(writing.keys() & here.keys()))
    add_documents(connection, project, writing, ACTOR)
    for listener in intake.LISTENERS if writing else ():
        listener(connection, project)


def _draft(arrival: Arrival, each: records.Document) -> Draft:
    """It is known by its path, so that it replaces no namesake, and an agent may replace it as it could there."""
    if len(each.text) > limits.DOCUMENT_CHARS:
        raise Refused(f"it has over {limits.DOCUMENT_CHARS:,} characters")
    settings, path = arrival.settings, arrival.path_of(each.key)
    if not (text := clean(each.text.replace("\r\n", "\n"), settings).strip()):
        raise Refused("", code="empty")
    title, tags = clean_title(each.title, settings) or path, clean_tags(each.tags, settings)
    return Draft(title=title, titled=False, text=text, origin="agent", time=arrival.time_of(each), path=path, tags=tags)


def write_pages(arrival: Arrival, given: Sequence[records.Page]) -> None:
    arrival.look_up(pages, (arrival.id_of("page", each.key) for each in given))
    for each in given:
        with arrival.taking("page", each):
            id_ = arrival.id_of("page", each.key)
            if not arrival.is_new("page", id_, each):
                arrival.outcome.count("page", "known")
                continue
            if len(each.text) > limits.PAGE_CHARS:
                raise Refused(f"it has over {limits.PAGE_CHARS:,} characters")
            if text := clean(each.text, arrival.settings).strip():
                screen_remark(text, arrival.settings)
            page = new_page(arrival.connection, _page(arrival, id_, each), ACTOR)
            # It cites nothing here, and only a person's lines stand without evidence.
            save_version(arrival.connection, page, edited(page, [], text), "person")
            arrival.added("page", id_)


def _page(arrival: Arrival, id_: str, each: records.Page) -> Page:
    settings, trigger = arrival.settings, MANUAL
    with suppress(Invalid):
        trigger = read_trigger(each.trigger)
    page = Page(
        project_id=arrival.project,
        id=id_,
        name=screened("name", each.name, settings)[: limits.PAGE_NAME_CHARS],
        question=screened("question", each.question or each.name, settings),
        size=each.size and min(max(each.size, _PAGE_TOKENS[0]), _PAGE_TOKENS[1]),
        tags=clean_tags(each.tags, settings) or None,
        trigger=trigger,
        update=each.update,
        created_at=arrival.time_of(each),
        checked_at=arrival.now,
    )
    try:
        check_name(arrival.connection, page)
    except (Conflict, Invalid):
        return replace(page, name=f"{arrival.source} {id_[2:6]} {page.name}"[: limits.PAGE_NAME_CHARS])
    return page
