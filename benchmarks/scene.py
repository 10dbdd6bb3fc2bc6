"""A request that succeeds, for every operation. What a call uses up is made anew for it, outside the timing.

An operation with a line in tests/people/walk.py needs one here only if that request does not suit.
"""

import itertools
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property

from benchmarks import synthetic
from benchmarks.brief import RULES
from benchmarks.homes import PAGE, workspace
from benchmarks.service import Service
from benchmarks.sessions import write_archives
from benchmarks.ways import Http, address
from remora import __version__, clock
from remora.operation import OPERATIONS
from tests.agents.transcripts import ClaudeTranscript, CodexRollout
from tests.people import walk
from tests.repository.repos import Repo

_NEEDS_MODEL = "Its time is a language model's"
EXCUSED = {
    "try_model": _NEEDS_MODEL,
    "dsh_model_answer": _NEEDS_MODEL,
    "extract_now": _NEEDS_MODEL,
    "retry_job": "It needs a job that has failed five times",
}
# A person calls these on a server, with their own token.
BY_A_PERSON = {
    *("whoami", "open_project", "granted_projects", "keep_transcript", "keep_attachment_text", "keep_file"),
    *("export_text", "bring_along", "repository_holdings", "keep_repository", "texts_to_anchor", "list_anchors"),
    *("keep_anchors", "why_named", "export_records", "purge_wording"),
}
# These are called on a second home, for which the timed one is the team's server.
ON_A_LAPTOP = {"log_in", "link", "outbox", "upload", "share", "unshare", "sharing", "log_out"}
# Each of these would be in the way of those before it. After a merge, the next search builds the index again.
LAST = ("log_out", "merge_projects", "purge_project", "set_lock", "lock", "unlock", "remove_lock", "restore_snapshot")

TEAM = "p-0123456789abcd"
_SECRET = {"passphrase": "a long passphrase"}
_SESSION, _TOPIC, _ENTITY = "s0", "area 0", "save_order"


class Scene:
    def __init__(self, service: Service, laptop: Service) -> None:
        self.service, self.laptop = service, laptop
        self._numbers = itertools.count(1)
        self._questions = itertools.cycle(synthetic.questions(1000))
        self._owner, self._on_laptop = Http(service), Http(laptop)
        self._agent = Http(service, address(service, "agent.json")["token"])
        self.token = self.do("add_person", name="ann")["token"]
        self.person = Http(service, self.token, TEAM)
        self.do("open_project", self.person, id=TEAM, name="team")

    def request(self, name: str) -> dict:
        if name in _REQUESTS:
            return _REQUESTS[name](self)
        body = walk.REQUESTS.get(name, [{}])[0]
        slot = next((slot for slot in _SLOTS if slot in str(body)), None)
        return walk.filled(body, _SLOTS[slot](self)) if slot else body

    def do(self, name: str, caller: Http | None = None, /, **body) -> dict:
        return (caller or self._owner).call(OPERATIONS[name], body)

    def after(self, name: str, /, **body) -> dict:
        """For a request that is sent once already, and is then repeated or undone."""
        self.do(name, **body)
        return body

    def name(self) -> str:
        return f"made-{next(self._numbers)}"

    def question(self) -> str:
        return next(self._questions)

    def sentence(self) -> str:
        number = next(self._numbers)
        return f"Module m{number} keeps its {number} files in store_{number}"

    def path(self, suffix: str = "") -> str:
        return str(self.service.folder / f"{self.name()}{suffix}")

    def fact(self, **fields) -> str:
        return self.do("store", text=self.sentence(), **fields)["id"]

    def agents_fact(self) -> str:
        return self.do("store", self._agent, text=self.sentence())["id"]

    def conflict(self) -> list[str]:
        subject = self.name()
        return [self.fact(subject=subject) for _ in range(2)]

    def rule(self) -> str:
        self.make_room_for_a_rule()
        return self.do("add_rule", text=self.sentence())["rules"][0]["id"]

    def make_room_for_a_rule(self) -> dict:
        for rule in self.do("list_rules")["rules"][RULES - 1 :]:
            self.do("reject_rule" if rule["status"] == "proposed" else "retire_rule", id=rule["id"])
        return {"text": self.sentence()}

    def proposal(self) -> str:
        return self.do("rule", self._agent, action="propose", **self.make_room_for_a_rule())["rules"][0]["id"]

    def task(self) -> str:
        return self.do("add_task", text=self.sentence())["tasks"][0]["id"]

    def page(self) -> str:
        name = self.after("add_page", name=self.name(), question=self.question(), trigger="manual")["name"]
        return self.after("refresh_page", page=name)["page"]

    def entities(self) -> dict:
        one, other = (f"queue_{next(self._numbers)}" for _ in range(2))
        self.do("store", text=f"The {one} feeds {other}")
        self.do("entity", name=one)
        return {"name": one, "into": other}

    def project(self) -> str:
        name = self.name()
        self.fact(workspace=str(self.service.folder / "projects" / name))
        return name

    def someone(self) -> str:
        return self.after("add_person", name=self.name())["name"]

    def said(self, text: str | None = None) -> dict:
        message = {"key": self.name(), "role": "user", "text": text or self.sentence()}
        return {"session": "talk", "messages": [message]}

    def tidied_messages(self) -> str:
        self.do("ingest", **self.said("Thanks!"))
        return self.do("tidy", apply=True)["messages_change"]

    def tidied_fact(self) -> str:
        place = self.name()
        for verb in ("is", "is no longer"):
            self.do("store", text=f"The ledger of {place} {verb} kept in Lyon")
        self.do("tidy", apply=True)
        return self.do("list_fact_changes")["changes"][0]["id"]

    def recalled(self) -> dict:
        text = self.after("store", text=self.sentence())["text"]
        shown = self.do("recall", session=self.name(), query=text)["ids"][0]
        return {"recall": self.do("list_recalls", limit=1)["recalls"][0]["id"], "id": shown}

    def document(self) -> str:
        file = workspace(self.service) / f"{self.name()}.md"
        file.write_text("\n\n".join(self.question() for _ in range(20)), encoding="utf-8")
        return str(file)

    @cached_property
    def repository(self) -> Repo:
        return Repo(workspace(self.service))

    def commit(self) -> str:
        self.repository.commit(self.sentence(), {"cache.py": self.sentence()})
        return str(self.repository.top)

    def dsh_archive(self) -> str:
        home = self.service.folder / self.name()
        write_archives(home, workspace(self.service), sessions=1, messages=20, prefix=home.name)
        return str(home)

    def transcript(self, kind: type = ClaudeTranscript) -> str:
        chat = kind(self.service.folder / self.name(), workspace(self.service))
        chat.user(self.question()).assistant(self.sentence())
        return str(chat.file)

    def dsh_event(self) -> dict:
        message = {
            "id": self.name(),
            "source": {"kind": "user"},
            "content": [{"type": "text", "text": self.sentence()}],
        }
        event = {"type": "user/message", "seq": next(self._numbers), "time": clock.now(), "data": message}
        header = {"type": "session", "version": 4, "id": "live", "cwd": str(workspace(self.service))}
        return {"dsh_home": str(self.service.folder / "DSH_HOME"), "header": header, "events": [event]}

    def attachment(self) -> str:
        file = walk.filled(walk.REQUESTS["keep_transcript"][0]["attachments"], "talk")
        self.do("keep_transcript", self.person, session="talk", messages=[], attachments=file)
        return self.do("media", self.person)["attachments"][0]["id"]

    def elsewhere(self) -> str:
        """A project of the person's own on the server."""
        made = self.do("open_project", self.person, id=f"p-{next(self._numbers):014x}", name=self.name())
        self.do("store", self.person, project=made["id"], text=self.sentence(), private=True)
        return f"{made['id']}@ann"

    def login(self) -> dict:
        return {"url": address(self.service)["url"], "token": self.token}

    def logged_in(self) -> dict:
        if not (self.laptop.home / "login.json").exists():
            self.do("log_in", self._on_laptop, **self.login())
        return {}

    def private_fact(self, shared: bool = False) -> dict:
        self.logged_in()
        body = {"id": self.do("store", self._on_laptop, text=self.sentence(), private=True)["id"]}
        if shared:
            self.do("share", self._on_laptop, **body)
        return body

    def lock(self, wanted: bool = True) -> dict:
        if (self.service.home / "read-lock.json").exists():
            self.do("unlock" if wanted else "remove_lock", **_SECRET)
        elif wanted:
            self.do("set_lock", **_SECRET)
        return _SECRET


_SLOTS: dict[str, Callable[[Scene], str]] = {
    walk.FACT: Scene.fact,
    walk.ID: Scene.fact,
    walk.RULE: Scene.rule,
    walk.TASK: Scene.task,
    walk.PAGE: Scene.page,
    walk.TOPIC: lambda _: _TOPIC,
    walk.SESSION: lambda _: _SESSION,
    "<document>": Scene.name,
    "<attachment>": Scene.attachment,
    "<fact_changes>": Scene.tidied_fact,
    "<tidied_messages>": Scene.tidied_messages,
}

_REQUESTS: dict[str, Callable[[Scene], dict]] = {
    **dict.fromkeys(("search", "look_up", "ask"), lambda s: {"query": s.question()}),
    **dict.fromkeys(("recall", "first_answer"), lambda s: {"session": s.name(), "query": s.question()}),
    **dict.fromkeys(("page_layers", "page_source", "page_history", "preview_page"), lambda _: {"page": PAGE}),
    **dict.fromkeys(("store", "add_task"), lambda s: {"text": s.sentence()}),
    **dict.fromkeys(("add_topic", "add_person"), lambda s: {"name": s.name()}),
    "brief": lambda s: {"session": s.name()},
    "sessions": lambda _: {"keywords": "cache retry"},
    "ingest": Scene.said,
    "forget": lambda s: {"id": s.agents_fact()},
    "unforget": lambda s: s.after("forget", id=s.fact()),
    "settle": lambda s: {"id": s.conflict()[0]},
    "dismiss": lambda s: dict(zip(("id", "other"), s.conflict(), strict=True)),
    "mark_recall": lambda s: s.recalled() | {"verdict": "helpful"},
    "file_in_topic": lambda s: {"topic": _TOPIC, "ids": [s.fact()]},
    "unfile_from_topic": lambda s: {"topic": _TOPIC, "ids": [s.fact(topics=[_TOPIC])]},
    "add_rule": Scene.make_room_for_a_rule,
    **dict.fromkeys(("accept_rule", "reject_rule"), lambda s: {"id": s.proposal()}),
    "add_page": lambda s: {"name": s.name(), "question": s.question(), "trigger": "manual"},
    "entity": lambda _: {"name": _ENTITY},
    "entities": lambda _: {"query": "user"},
    "merge_entities": Scene.entities,
    "split_entity": lambda s: {"name": s.after("merge_entities", **s.entities())["name"]},
    "dream": lambda _: {},
    "job": lambda s: {"id": s.do("store", title=s.name(), text=s.sentence())["job"]["id"]},
    "switch": lambda s: {"level": "session", "session": s.name(), "recall": False},
    "use_model": lambda _: {"provider": "off"},
    "set_config": lambda _: {"values": {"idle_minutes": 60}},
    "write_config": lambda s: {"text": f"# {s.name()}", "version": s.do("show_config")["version"]},
    "import_git": lambda s: {"path": s.commit()},
    "why": lambda s: {"path": f"{s.after('import_git', path=s.commit())['path']}/cache.py"},
    "import_files": lambda s: {"path": s.document()},
    "import_dsh": lambda s: {"path": s.dsh_archive()},
    "import_claude_code": lambda s: {"path": s.transcript()},
    "import_codex": lambda s: {"path": s.transcript(CodexRollout)},
    "import_destination": lambda s: {"bank": s.name()},
    "import_records": lambda s: {
        "source": "cognition",
        "records": [{"kind": "fact", "key": s.name(), "text": s.sentence()}],
    },
    "watch_host": lambda s: {"host": "codex", "path": str(s.service.folder / "CODEX_HOME")},
    "hook_event": lambda s: {
        "host": "claude-code",
        "event": "UserPromptSubmit",
        "session": s.name(),
        "folder": str(workspace(s.service)),
        "transcript": s.transcript(),
    },
    "dsh_hello": lambda s: {
        "dsh_home": str(s.service.folder / "DSH_HOME"),
        "profile": "web",
        "version": __version__,
        "started_at": datetime.now(UTC).isoformat(),
    },
    "dsh_events": Scene.dsh_event,
    **dict.fromkeys(("export_json", "export_audit"), lambda s: {"path": s.path(".json")}),
    "export_markdown": lambda s: {"path": s.path(".md")},
    "import_json": lambda s: {"path": s.after("export_json", project=s.project(), path=s.path(".json"))["path"]},
    "rename_project": lambda s: {"project": s.project(), "name": s.name()},
    "alias_project": lambda s: {"project": str(workspace(s.service)), "alias": s.name()},
    "relink_project": lambda s: {"project": s.project(), "folder": s.path()},
    "merge_projects": lambda s: {"project": s.project(), "into": str(workspace(s.service))},
    "purge_project": lambda s: {"project": s.project(), "confirm": True},
    "restore_snapshot": lambda s: {"id": s.do("take_snapshot")["snapshots"][0]["id"]},
    "issue_token": lambda _: {"person": "ann"},
    "revoke_token": lambda s: {"id": s.do("issue_token", person="ann")["id"]},
    "remove_person": lambda s: {"person": s.someone()},
    "give_project": lambda s: {"project": s.project(), "person": s.someone()},
    "grant": lambda s: {"project": "team", "person": s.someone(), "level": "write"},
    "members": lambda _: {"project": "team"},
    "bring_along": lambda s: {"source": s.elsewhere()},
    "purge_wording": lambda s: {"id": s.do("store", s.person, text=s.sentence(), private=True)["id"]},
    "keep_anchors": lambda _: {"team": True},
    "log_in": Scene.login,
    **dict.fromkeys(("link", "outbox", "upload", "log_out"), Scene.logged_in),
    "sharing": lambda s: s.logged_in() | {"facts": True},
    "share": Scene.private_fact,
    "unshare": lambda s: s.private_fact(shared=True),
    "set_lock": lambda s: s.lock(wanted=False),
    "lock": lambda s: s.lock() and {},
    **dict.fromkeys(("unlock", "remove_lock"), Scene.lock),
}
