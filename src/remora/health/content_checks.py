"""What memory holds, and the room it takes."""

import shutil
from collections import Counter
from collections.abc import Iterator

from sqlalchemy import func, select

from remora import clock, limits
from remora.archive.headings import headings_of
from remora.archive.tables import messages, sessions
from remora.attachments.listing import readable_size, visible
from remora.attachments.stored import stored_size
from remora.health.findings import Examination, Finding, counted, fine, problem, warning
from remora.health.repair import count_orphans
from remora.projects.access import is_on
from remora.projects.finding import all_projects
from remora.projects.things import KINDS
from remora.recall.notes import USUAL_NAMES, read_notes
from remora.safekeeping.scrubbing import DISCARD
from remora.screening.blocks import one_line
from remora.search.index_files import size
from remora.search.searcher import Searcher
from remora.store.tables import audit

_BUSIEST = 5
_DISCARDS_SHOWN_MILLIS = 30 * clock.DAY
_SPARE_BYTES = 100_000_000


def contents(exam: Examination) -> Iterator[Finding]:
    with exam.app.db.read() as connection:
        counts = {
            name: connection.execute(
                select(func.count()).where(exam.may_see(kind.table), ~kind.table.c.hidden)
            ).scalar()
            for name, kind in KINDS.items()
        }
        scope = "this project" if exam.by_agent else counted(len(all_projects(connection)) - 1, "project")
    held = ", ".join(counted(count, name) for name, count in counts.items() if count)
    yield fine(f"{held or 'Nothing'} in {scope}.")
    days = exam.app.settings.retention_days
    yield fine(f"Sessions idle for {counted(days, 'day')} are purged." if days else "History is kept for good.")


def index(exam: Examination) -> Iterator[Finding]:
    about = exam.app.part(Searcher).describe()
    yield fine(
        f"Version {about['version']}, {counted(about['passages'], 'passage')}, {readable_size(about['bytes'])} on disk."
    )
    if orphans := count_orphans(exam.app):
        listed = ", ".join(counted(count, noun) for noun, count in orphans.items())
        yield warning(f"Orphans: {listed}.", "`remora doctor --fix` removes them.")


def disk(exam: Examination) -> Iterator[Finding]:
    home, backend = exam.app.home, exam.app.db.backend
    database = backend.size()
    free = shutil.disk_usage(backend.file.parent if backend.file else home.root).free
    sizes = {"database": database, "logs": size(home.log.parent), "snapshots": size(home.snapshots), "free": free}
    if backend.file is None:
        yield fine(f"{backend.place}: {readable_size(sizes.pop('database'))}. Remora does not back it up.")
        if home.database.exists():
            advice = "Delete it once its memory is in PostgreSQL and backed up."
            yield warning(f"{home.database} is not in use, and no purge reaches it.", advice)
    yield fine(f"{home.root}: " + ", ".join(f"{name} {readable_size(count)}" for name, count in sizes.items()) + ".")
    if free < _SPARE_BYTES:
        yield problem("The disk is almost full.", "Free some space, or set `retention_days`.")
    elif backend.file and free < database:
        yield warning("A purge needs as much free space as the database takes.", "Free some space.")


def database(exam: Examination) -> Iterator[Finding]:
    # This reads the whole file, which an agent's turn should not wait for.
    if exam.by_agent or exam.app.db.shared:
        return
    # A connection that is open may answer from pages that it read before the damage.
    exam.app.db.engine.dispose()
    exam.app.db.check()
    yield fine("Intact.")
    lately = select(audit).where(audit.c.action == DISCARD, audit.c.time > clock.now() - _DISCARDS_SHOWN_MILLIS)
    with exam.app.db.read() as connection:
        discards = connection.execute(lately.order_by(audit.c.id)).all()
    for each in discards:
        yield warning(
            f"The backup {each.ref} was deleted at {exam.when(each.time)}: it could not be read, "
            "so text that was purged or past `retention_days` could not be cleared from it.",
            "`remora snapshot list` shows what is left.",
        )


def busiest(exam: Examination) -> Iterator[Finding]:
    if exam.by_agent and not is_on(exam.app, "recall", exam.project, exam.session):
        return
    said = select(messages.c.project_id, messages.c.session, func.count().label("said"))
    counts = said.where(exam.may_see(messages), ~messages.c.hidden).group_by(*said.selected_columns[:2]).subquery()
    its_own = (counts.c.project_id == sessions.c.project_id) & (counts.c.session == sessions.c.id)
    query = select(sessions, counts.c.said).join(counts, its_own).where(~sessions.c.hidden)
    with exam.app.db.read() as connection:
        rows = connection.execute(query.order_by(counts.c.said.desc(), sessions.c.id).limit(_BUSIEST)).all()
        headings = headings_of(connection, rows)
    for row, heading in zip(rows, headings, strict=True):
        yield fine(one_line(f"{counted(row.said, 'message')}: [{row.id}] {'' if exam.locked else heading.title}"))


def attachments(exam: Examination) -> Iterator[Finding]:
    with exam.app.db.read() as connection:
        rows = visible(connection, [exam.project or ""] if exam.by_agent else all_projects(connection))
    sizes = {path: stored_size(path) for path in {row.path for row in rows}}
    kinds = Counter(row.kind for row in rows)
    stored = readable_size(sum(filter(None, sizes.values())))
    yield fine(f"{counted(kinds['image'], 'image')} and {counted(kinds['file'], 'file')}; hosts keep {stored} of them.")
    if gone := sum(sizes[row.path] is None for row in rows):
        advice = "`remora media` marks them. If the host's home has moved, import it from its new place."
        yield warning(f"The stored file is gone for {gone} of them.", advice)
    for note, count in Counter(row.note for row in rows if row.note and sizes[row.path] is not None).items():
        advice = "Its name is searchable. For its text, attach it again as UTF-8 text or a PDF with text."
        yield warning(f"The text of {counted(count, 'file')} is missing or incomplete: {note}.", advice)


def notes(exam: Examination) -> Iterator[Finding]:
    if exam.workspace is None:
        return
    settings = exam.app.settings
    found = read_notes(settings, exam.workspace, exam.agent)
    for note in found:
        if note.problem:
            yield warning(f"{note.name} is not shown: {note.problem}")
        else:
            yield fine(f"{note.name}, {counted(len(note.text), 'character')}.")
    if sum(len(note.text) for note in found) > limits.NOTES_CHARS:
        yield warning(f"Past {limits.NOTES_CHARS:,} characters the middle is left out.", "Shorten the notes.")
    if not found:
        yield fine(f"None to show here. Looked for {', '.join(settings.notes or USUAL_NAMES)}.")
