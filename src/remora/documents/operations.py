from pydantic import Field

from remora import limits
from remora.documents.views import DocumentView, JobView, tagged
from remora.errors import Invalid
from remora.operation import Call, InProject, Name, Reply, operation
from remora.projects.access import readable_projects
from remora.projects.finding import visible_projects
from remora.projects.things import locate
from remora.screening.screen import clean_tags
from remora.search.dates import zone_of


class DocumentsRequest(InProject):
    tags: list[Name] = Field([], max_length=limits.LABELS, description="Only those with all these tags.")


class DocumentsReply(Reply):
    documents: list[DocumentView]

    def render(self) -> str:
        return "\n".join(each.line() for each in self.documents) or "No documents."


@operation(command="documents", hosts=True, people="read")
def documents_(call: Call, request: DocumentsRequest) -> DocumentsReply:
    """List the documents, newest first."""
    tags, zone = set(clean_tags(request.tags, call.app.settings)), zone_of(request.zone)
    projects = readable_projects(call, request)
    with call.app.db.read() as connection:
        return DocumentsReply(documents=[DocumentView.of(row, zone) for row in tagged(connection, projects, tags)])


class JobRequest(InProject):
    id: Name = Field(description="As `store` gave it.")


@operation(command="job", arguments=("id",), people="read")
def job(call: Call, request: JobRequest) -> JobView:
    """Say what became of a request to store a document."""
    projects = visible_projects(call.app, request)
    with call.app.db.read() as connection:
        kind, row = locate(connection, projects, request.id)
    if kind.name != "job":
        raise Invalid(f"{row.id} is a {kind.name}, not a job.")
    return JobView.of(row)
