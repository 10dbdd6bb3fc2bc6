from datetime import tzinfo
from pathlib import Path

from pydantic import Field

from remora import clock, limits
from remora.errors import Invalid
from remora.operation import Call, InProject, LocalPath, Reply, operation
from remora.projects.finding import known_project
from remora.recall.hits import Hit, resolve
from remora.recall.search_operations import mark_standing
from remora.repository.anchoring import refresh_anchors
from remora.repository.git import Git
from remora.repository.provenance import commits_among, naming, trace
from remora.search.dates import zone_of
from remora.search.snippets import snippet

_CHARS = 300


class WhyRequest(InProject):
    path: LocalPath = Field(description="A file or folder, which may have been deleted.")
    limit: int = Field(10, ge=1, le=limits.HITS, description="The most of each kind.")


class WhyReply(Reply):
    path: str
    former_paths: list[str]
    decisions: list[Hit] = Field(description="Facts, rules, tasks and pages.")
    conversations: list[Hit]
    documents: list[Hit]
    commits: list[Hit]
    unread_commits: int = Field(description="Commits that touched it and are not in memory.")

    def render(self) -> str:
        parts = [f"{self.path}, formerly {', '.join(self.former_paths)}"] * bool(self.former_paths)
        for name in ("decisions", "conversations", "documents", "commits"):
            if hits := getattr(self, name):
                lines = (hit.line(snippet(hit.text, "" if name == "commits" else self.path, _CHARS)) for hit in hits)
                parts.append("\n".join([name.capitalize(), *lines]))
        if self.unread_commits and not self.commits:
            parts.append("Its commits are not in memory. `remora import git .` reads them.")
        return "\n\n".join(parts) or f"Nothing is known about {self.path}."


@operation(command="why", arguments=("path",))
def why(call: Call, request: WhyRequest) -> WhyReply:
    """Show the decisions, conversations and commits behind a file."""
    top, git, names, hashes = traced(request)
    project = known_project(call.app, request.model_copy(update={"workspace": str(top)}))
    if git and project:
        refresh_anchors(call.app, project, git)
    return behind(call, [project] if project else [], names, hashes, request.limit, zone_of(request.zone))


def traced(request: WhyRequest) -> tuple[Path, Git | None, list[str], list[str]]:
    """The top of the file's checkout, its repository, its names with its path first, and the commits to it."""
    file = Path(request.workspace, request.path).resolve()
    git = Git.around(str(file))
    top = git.top if git else Path(request.workspace).resolve()
    if top not in file.parents:
        raise Invalid(f"Name a file or folder inside {top}.")
    path = file.relative_to(top).as_posix()
    names, hashes = trace(git, path) if git else ([path], [])
    return top, git, names, hashes


def behind(call: Call, projects: list[str], names: list[str], hashes: list[str], limit: int, zone: tzinfo) -> WhyReply:
    with call.app.db.read() as connection:
        touched = [each for project in projects for each in commits_among(connection, project, hashes)]
        matches = touched[:limit] + [each for project in projects for each in naming(connection, project, names)]
        groups: dict[str, list[Hit]] = {"decisions": [], "conversations": [], "documents": [], "commits": []}
        for each in resolve(connection, matches, clock.now(), zone):
            kinds = {
                "message": "conversations",
                "document": "documents",
                "attachment": "documents",
                "commit": "commits",
            }
            groups[kinds.get(each.hit.kind, "decisions")].append(each.hit.model_copy(update={"signals": None}))
        mark_standing(connection, projects, groups["decisions"], zone)
    groups["decisions"].sort(key=lambda hit: hit.status != "current")
    return WhyReply(
        path=names[0],
        former_paths=[name for name in names[1:] if not any(other.endswith(f"/{name}") for other in names)],
        unread_commits=len(hashes) - len(touched),
        **{name: hits[:limit] for name, hits in groups.items()},
    )
