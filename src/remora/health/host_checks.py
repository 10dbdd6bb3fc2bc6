"""Whether the hosts load Remora, and whether what they say gets in."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import Row, select

from remora import __version__
from remora.app import App
from remora.health.findings import Examination, Finding, counted, fine, problem, warning
from remora.hosts.dsh.install import Dsh
from remora.hosts.host import Host, Mount
from remora.hosts.known import known_hosts
from remora.hosts.tables import sightings
from remora.sources.tables import archives, watches

_ARCHIVES_NAMED = 10
_THEN_RESTART = "Once that is mended, restart the host."


def present_hosts(app: App) -> tuple[list[Host], dict[tuple[str, str], Row[Any]]]:
    """The hosts on this machine, and the last sighting in each place of each."""
    with app.db.read() as connection:
        seen = {(row.host, row.place): row for row in connection.execute(select(sightings))}
        watched = connection.scalars(select(watches.c.path).filter_by(node=app.db.node, host=Dsh.name)).all()
    present = [host for host in known_hosts() if host.found()]
    # Whoever started the service may not have had the DSH_HOME that Remora was set up in.
    histories = {host.history().resolve() for host in present}
    present += [Dsh(path.parent) for path in map(Path, watched) if path not in histories and path.parent.is_dir()]
    return present, seen


def hosts(exam: Examination) -> Iterator[Finding]:
    present, seen = present_hosts(exam.app)
    if not present:
        yield warning("No DSH, Claude Code or Codex was found.", "Install one, or set DSH_HOME; then `remora setup`.")
    for host in present:
        mounts = host.inspect()
        if not mounts:
            yield warning(f"{host.title} is not connected ({host.history().parent}).", "Run `remora setup`.")
        yield from (_mount(exam, host, mount, seen.get((host.name, mount.place))) for mount in mounts)
        if any(mount.mounted for mount in mounts) and not any(name == host.name for name, _ in seen):
            advice = "Restart it and begin a conversation; until then nothing proves that it can."
            yield warning(f"{host.title} has never loaded Remora.", advice)


def _mount(exam: Examination, host: Host, mount: Mount, seen: Row[Any] | None) -> Finding:
    place = f"{host.title}, {mount.place}"
    if not mount.mounted:
        return problem(f"{place}: not mounted: {mount.problem}.", _THEN_RESTART)
    mounted = f"{place}: {mount.version} is mounted" if mount.version else f"{place}: mounted"
    if mount.problem:
        return problem(f"{mounted}, but {mount.problem}.", _THEN_RESTART)
    if seen is None:
        return fine(f"{mounted}; not seen in use yet.")
    if seen.version != __version__:
        return warning(
            f"{mounted}, but {seen.version} was loaded last, at {exam.when(seen.time)}.", "Restart the host."
        )
    return fine(f"{mounted}; last loaded {exam.when(seen.time)}{'' if mount.version else f', as {seen.version}'}.")


def host_archives(exam: Examination) -> Iterator[Finding]:
    with exam.app.db.read() as connection:
        rows = connection.execute(select(*archives.c["path", "problem"]).order_by(archives.c.path)).all()
    unread = [row for row in rows if row.problem and Path(row.path).exists()]
    yield fine(f"{counted(sum(not row.problem for row in rows), 'archive')} read.")
    if exam.by_agent:
        # An archive's path names its project.
        for reason, count in Counter(row.problem.partition(":")[0] for row in unread).items():
            yield warning(f"{counted(count, 'archive')} skipped ({reason}).", "`remora doctor` names them.")
        return
    for row in unread[:_ARCHIVES_NAMED]:
        newer = row.problem.startswith("unknown format")
        advice = (
            "Upgrade Remora, run `remora doctor --fix` and import it again."
            if newer
            else "Restore it from a backup, or remove it."
        )
        yield warning(f"Skipped {row.path}: {row.problem}", advice)
    if len(unread) > _ARCHIVES_NAMED:
        yield warning(f"{len(unread) - _ARCHIVES_NAMED} more were skipped.", "`remora import --json` lists them all.")
