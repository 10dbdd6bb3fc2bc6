"""Whether the team's server can be used, for a home that is logged in to one."""

from collections.abc import Iterator

from remora import __version__
from remora.health.findings import Examination, Finding, counted, fine, problem, warning


def server(exam: Examination) -> Iterator[Finding]:
    from remora.remote.standing import standing_of

    if (standing := standing_of(exam.app, exam.project)) is None:
        return
    if standing.away:
        yield problem(str(standing.away), "Until it is back, nothing is recalled and writes wait on this machine.")
    else:
        yield fine(f"Logged in to {standing.url} as {standing.person}, and it answers.")
    if (version := standing.theirs.get("version", __version__)) != __version__:
        yield warning(f"The server runs Remora {version}.", "Run the same version there and here.")
    if standing.theirs.get("embedding") == "failed":
        yield warning("The server's embedding model cannot be used, so only keywords match.", "Tell its owner.")
    if standing.waiting:
        yield warning(f"Waiting to be sent: {counted(standing.waiting, 'write')}.", "`remora outbox` lists them.")
    if standing.rejected:
        yield problem(f"The server rejected {counted(standing.rejected, 'write')}.", "`remora outbox` says why.")
    if standing.offer and not exam.by_agent:
        yield fine(standing.offer.text())
