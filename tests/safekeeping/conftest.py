import json
import zipfile
from contextlib import ExitStack, closing

import pytest
from sqlalchemy import select

from remora.assembly import open_app
from remora.facts.fact import facts_by_id
from remora.facts.tidying import retire
from remora.home import Home
from remora.search.searcher import Searcher
from remora.store.tables import audit
from tests.conftest import Caller
from tests.store.on_postgresql import kept_by


@pytest.fixture
def on_disk(home):
    """The files under a home that hold any of these words, in any case, also inside archives."""

    def search(*words, root=home.root):
        needles = [word.lower().encode() for word in words] + [json.dumps(word)[1:-1].encode() for word in words]
        found = []
        for name, data in kept_by(root).items():
            contents = [data]
            if zipfile.is_zipfile(root / name):
                with zipfile.ZipFile(root / name) as archive:
                    contents += map(archive.read, archive.namelist())
            if any(needle in b"".join(contents).lower() for needle in needles):
                found.append(name)
        return found

    return search


@pytest.fixture
def elsewhere(tmp_path, workspace):
    """The owner of another home, who works in the same folder."""
    with ExitStack() as stack:
        yield Caller(stack.enter_context(closing(open_app(Home(tmp_path / "other home")))), workspace=workspace)


@pytest.fixture
def archive(tmp_path, workspace):
    """Writes a DSH session, in which the user and the assistant take turns. Gives DSH's home."""

    def write(*texts, session="talk", start=1_700_000_000_000):
        events = [{"type": "session", "version": 4, "id": session, "createdAt": start, "cwd": workspace}]
        for number, text in enumerate(texts):
            role = "assistant" if number % 2 else "user"
            message = {"id": f"k{number}", "role": role, "content": [{"type": "text", "text": text}]}
            data = {"message": message} if number % 2 else message | {"source": {"kind": "user"}}
            events.append({"type": f"{role}/message", "seq": number, "time": start + number, "data": data})
        file = tmp_path / "dsh" / "sessions" / "shop" / session / "session.v4.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in events), encoding="utf-8")
        return str(tmp_path / "dsh")

    return write


def id_of(caller, query, kind):
    return next(hit["id"] for hit in caller.search(query=query, kinds=[kind])["hits"])


def transcript(caller, session):
    return [message["text"] for message in caller.read(id=session)["detail"]["messages"]]


def entries(app):
    with app.db.read() as connection:
        return connection.execute(select(audit).order_by(audit.c.id)).all()


def reindex(caller):
    for project in ["user", *(each["id"] for each in caller.list_projects()["projects"])]:
        caller.call.app.part(Searcher).drop(project)


def tidy(caller, old, new):
    """Supersedes a fact as Remora does by itself. Gives the change's id."""
    project = caller.list_projects()["projects"][0]["id"]
    with caller.call.app.db.write() as connection:
        found = facts_by_id(connection, project, [old, new])
        return retire(connection, found[old], found[new], "superseded")


def snapshot(caller):
    """None on PostgreSQL, which has no snapshots for a purge to reach."""
    return None if caller.call.app.db.shared else caller.take_snapshot()["snapshots"][0]["id"]


def go_back(caller, taken):
    if taken:
        caller.restore_snapshot(id=taken)
