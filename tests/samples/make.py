"""`python -m tests.samples.make` stores this release's sample home. One that has been released is never made again.

A sample is gzipped JSON: the database as SQL, its export, the settings, the time, and what the release answered.
"""

import gzip
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from sqlalchemy import select

from remora import __version__, clock
from remora.assembly import open_app
from remora.home import Home
from remora.projects.scopes import is_served
from remora.projects.things import KINDS
from remora.settings import save_settings
from remora.store.schema import metadata
from tests.conftest import Caller, FakeClock
from tests.llm.fake import FakeModel
from tests.people.team import SHOP, acting
from tests.samples.story import ZONE, tell

FOLDER = Path(__file__).parent
PARENT = "/home/me"
WORKSPACE = f"{PARENT}/商店"
CONFIG = '# 我的设置\nrecall_chars = 900\nnotes = ["笔记.md"]\nembedding_model = "off"\n'

_LISTS = {
    "list_facts": {},
    "list_rules": {"all": True},
    "list_tasks": {"all": True},
    "list_pages": {"all": True},
    **{name: {} for name in ("list_topics", "sessions", "documents", "media", "forgotten", "list_fact_changes")},
}
_OWNERS = {
    **{name: {} for name in ("list_people", "list_tidyings", "list_recalls", "extraction_mission", "page_defaults")},
    "entity": {"name": "签名脚本"},
    "page_history": {"page": "发布须知"},
    "switch": {"level": "session", "session": "private"},
}


def caller(app, person, workspace=WORKSPACE):
    return acting(app, person, project=SHOP, zone=ZONE) if person else Caller(app, workspace=workspace, zone=ZONE)


def make(folder, monkeypatch):
    """The sample of a home that is made under this folder."""
    time, home, workspace = FakeClock(0), Home(folder / "home"), folder.resolve() / "商店"
    time.set("2026-01-05T09:00+08:00")
    monkeypatch.setattr(clock, "now", lambda: time.now)
    home.create()
    with closing(FakeModel()) as model:
        save_settings(home, llm="endpoint", llm_url=model.url, llm_model="scripted", embedding_model="off")
        with closing(open_app(home)) as app:
            tell(app, model, time, workspace)
            home.config.write_text(CONFIG, encoding="utf-8")
            texts = _texts(app)
            with closing(sqlite3.connect(home.database)) as database:
                sql = "\n".join(database.iterdump())
            answers = _answers(app, str(workspace))
    sample = {"time": time.now, "config": CONFIG, "texts": texts, "answers": answers, "sql": sql}
    sample = json.loads(json.dumps(sample, ensure_ascii=False).replace(str(workspace.parent), PARENT))
    # From a copy, since an export's digest covers the paths.
    with unpack(sample, Home(folder / "copy")) as app:
        return sample | {"export": exported(app, folder / "export.json")}


def unpack(sample, home):
    home.create()
    home.config.write_text(sample["config"], encoding="utf-8")
    with closing(sqlite3.connect(home.database)) as database:
        database.executescript(sample["sql"])
    return closing(open_app(home))


def exported(app, file):
    caller(app, None).export_json(path=str(file))
    return file.read_text(encoding="utf-8")


def _texts(app):
    """Every Chinese text in the tables that hold memory, none of which may be empty."""
    with app.db.read() as connection:
        kept = [table for table in metadata.sorted_tables if not table.info.get("local")]
        rows = {table.name: connection.execute(select(table)).all() for table in kept}
    assert not (empty := [name for name in rows if not rows[name]]), f"story.py leaves no row in {empty}"
    values = (value for table in rows.values() for row in table for value in row)
    return sorted({value for value in values if isinstance(value, str) and not value.isascii()})


def _answers(app, workspace):
    asked = [(person, name, body) for person in (None, "developer") for name, body in _LISTS.items()]
    asked += [(None, name, body) for name, body in _OWNERS.items()] + [("developer", "sharing", {})]
    with app.db.read() as connection:
        for table in (kind.table for kind in KINDS.values()):
            things = select(table.c.project_id, table.c.id).where(~table.c.hidden).order_by(table.c.id)
            asked += [
                ("developer" if is_served(scope) else None, "read", {"id": id_})
                for scope, id_ in connection.execute(things)
            ]
    return [[person, name, body, getattr(caller(app, person, workspace), name)(**body)] for person, name, body in asked]


if __name__ == "__main__":
    with TemporaryDirectory() as temporary, pytest.MonkeyPatch.context() as patch:
        for variable in [name for name in os.environ if name.startswith("REMORA_")]:
            patch.delenv(variable)
        made = json.dumps(make(Path(temporary), patch), ensure_ascii=False)
    (file := FOLDER / f"{__version__}.json.gz").write_bytes(gzip.compress(made.encode(), mtime=0))
    print(f"Wrote {file}, {file.stat().st_size:,} bytes.")
