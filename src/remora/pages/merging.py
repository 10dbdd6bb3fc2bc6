"""Two projects have the same built-in pages. When they are merged, what a person did to either one stays."""

from sqlalchemy import Connection

from remora.pages.lines import Line, read_lines
from remora.pages.page import select_pages
from remora.pages.versions import republish, save_version


def fixed_lines(connection: Connection, project: str) -> dict[str, list[Line]]:
    """By the id of their page."""
    pages = (page for page in select_pages(connection, [project]) if page.kind != "summary")
    return {page.id: [line for line in read_lines(connection, page) if line.fixed] for page in pages}


def carry_over(connection: Connection, project: str, fixed: dict[str, list[Line]]) -> None:
    for page in select_pages(connection, [project]):
        if page.id in fixed:
            lines = read_lines(connection, page)
            settled = {line.id for line in lines if line.fixed}
            coming = [line for line in fixed[page.id] if line.id not in settled]
            republish(connection, save_version(connection, page, [*lines, *coming], "person"))
