from pydantic import Field

from remora import limits
from remora.archive.session_search import SessionsReply, find_sessions
from remora.archive.windows import InWindow
from remora.operation import Call, Name, operation


class SessionsRequest(InWindow):
    keywords: str = Field("", max_length=limits.FACT_CHARS, description="Split at spaces. All must occur in a session.")
    all_projects: bool = Field(False, description="Search every project.")
    folder: Name | None = Field(None, description="Only sessions begun in a folder whose path contains this.")
    limit: int = Field(20, ge=1, le=limits.HITS, description="The most sessions.")


@operation(command="sessions", arguments=("keywords",), people="read")
def sessions(call: Call, request: SessionsRequest) -> SessionsReply:
    """Find past sessions by keywords, newest first."""
    return find_sessions(
        call,
        request,
        request.keywords.split(),
        request.window(),
        limit=request.limit,
        everywhere=request.all_projects,
        folder=request.folder,
    )
