"""dsh-cognition-engine's folder: facts, playbook, topics and tasks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from remora import limits
from remora.errors import NotFound, TooLarge
from remora.hosts.dsh.install import Dsh
from remora.migrating import fields
from remora.migrating.fields import Object, flag, millis, objects, text, texts
from remora.migrating.records import Evidence, Fact, Item, Note, Rule, Task, Topic
from remora.migrating.salvage import lists_in

_FOLDER = "cognition-engine"
_FILES = {
    "topics": "cognition-topics.json",
    "facts": "cognition-state.json",
    "entries": "cognition-playbook.json",
    "tasks": "tasks.json",
}
_UNREAD = {
    "cognition-persona.json": "Remora has no persona",
    "cognition-stance.json": "Remora has no persona",
    "cognition-inbox.json": "it holds what was never accepted as memory",
    "wiki": "`remora import files` reads its pages",
}
_MADE_UP_CHARS = 16
_RULE_STATES: dict[str, Any] = {"": "active", "active": "active", "pending": "proposed", "rejected": "rejected"}
_TASK_STATES: dict[str, Any] = {"in_progress": "in_progress", "completed": "completed"}


def usual_folder() -> Path:
    return Dsh().root / _FOLDER


def read(path: Path) -> Iterator[Item]:
    """`path` is the folder, the DSH home that holds it, one of its files, a snapshot, or the panel's export."""
    lists: dict[str, list[Any]] = {}
    for file, names in _files(path):
        if file.stat().st_size > limits.COGNITION_FILE_BYTES:
            raise TooLarge(f"{file} is over {limits.COGNITION_FILE_BYTES >> 20} MiB.")
        found, problem = lists_in(file.read_bytes(), names)
        lists |= found
        if problem:
            saved = sum(map(len, found.values()))
            reason = f"{problem}; {saved:,} whole records were read from it. The plugin keeps copies in .snapshots"
            yield Note(kind="file", key=str(file), reason=reason, fault=True, left_out=0)
    for name, items in lists.items():
        if strays := sum(not isinstance(each, dict) for each in items):
            yield Note(kind="record", key=name, reason="it is not an object", left_out=strays)
    topics = [each for each in objects(lists.get("topics")) if text(each.get("status")).lower() != "archived"]
    named = {text(each.get("id")): title for each in topics if (title := fields.name(each.get("name")))}
    yield from _topics(objects(lists.get("topics")), topics, named)
    yield from _facts(objects(lists.get("facts")), named)
    for each in objects(lists.get("entries")):
        yield from _rule(each, named)
    for each in objects(lists.get("tasks")):
        yield _task(each, named)
    for name, reason in _UNREAD.items():
        if any((folder / name).exists() for folder in (path, path / _FOLDER)):
            yield Note(kind="file", key=name, reason=reason)


def _files(path: Path) -> list[tuple[Path, list[str]]]:
    if path.is_file():
        names = [name for name, file in _FILES.items() if path.name.lower().startswith(file)] or list(_FILES)
        topics = path.with_name(_FILES["topics"])
        return [(topics, ["topics"])] * (topics.is_file() and names != ["topics"]) + [(path, names)]
    if not path.is_dir():
        raise NotFound(f"{path} does not exist.")
    for folder in (path / _FOLDER, path):
        if found := [(folder / file, [name]) for name, file in _FILES.items() if (folder / file).is_file()]:
            return found
    raise NotFound(f"{path} has none of cognition-engine's files, such as {_FILES['facts']}.")


def _topics(every: list[Object], live: list[Object], named: dict[str, str]) -> Iterator[Item]:
    if deleted := len(every) - len(live):
        yield Note(kind="topic", key="archived", reason="it was deleted there", left_out=deleted)
    for each in sorted(live, key=lambda each: bool(each.get("parentId"))):
        if name := fields.name(each.get("name")):
            yield Topic(
                key=name,
                description=text(each.get("description")),
                aliases=texts(each.get("aliases")),
                parent=named.get(text(each.get("parentId")), ""),
                time=millis(each.get("createdAt")),
            )
        else:
            yield Note(kind="topic", key=text(each.get("id")) or "?", reason="it has no name")


def _filed(item: Object, named: dict[str, str]) -> list[str]:
    return [named[id_] for id_ in texts(item.get("topicIds")) if id_ in named]


def _facts(items: list[Object], named: dict[str, str]) -> Iterator[Item]:
    facts: dict[str, Fact] = {}
    for each in items:
        words = text(each.get("content"))
        key = fields.name(each.get("id")) or fields.digest(f"{words} {text(each.get('validFrom'))}")
        if key in facts and facts[key].text != words:
            key = f"{key} {fields.digest(words)}"
        if each.get("deletedAt"):
            yield Note(kind="fact", key=key, reason="it was deleted there")
        elif text(each.get("source")).lower() == "test":
            yield Note(kind="fact", key=key, reason="it is marked as test data")
        else:
            facts.setdefault(key, _fact(key, words, each, named))
    for fact in facts.values():
        if fact.superseded_by and (fact.superseded_by not in facts or fact.superseded_by == fact.key):
            reason = "it came over as ended, since the fact that replaced it is gone"
            yield Note(kind="fact", key=fact.key, reason=reason, left_out=0)
            fact.superseded_by = None
    yield from _successors_first(facts)


def _successors_first(waiting: dict[str, Fact]) -> Iterator[Fact]:
    for key in list(waiting):
        line: list[Fact] = []
        while fact := waiting.pop(line[-1].superseded_by or "" if line else key, None):
            line.append(fact)
        yield from reversed(line)


def _fact(key: str, words: str, item: Object, named: dict[str, str]) -> Fact:
    start = millis(item.get("validFrom"))
    time = millis(item.get("recordedAt")) or start
    successor = fields.name(item.get("supersededBy")) or fields.name(item.get("mergedInto"))
    end, replaced = millis(item.get("validTo")), millis(item.get("supersededAt"))
    if successor and not replaced:
        replaced = end or time or 1
    importance, tags = fields.number(item.get("importance")), texts(item.get("tags"))
    subject = text(item.get("subject"))
    return Fact(
        key=key,
        text=words,
        # The plugin makes up a subject from the first characters, which names no question.
        subject="" if subject.lower() == words[:_MADE_UP_CHARS].strip().lower() else subject,
        time=time,
        valid_from=start,
        valid_to=end or replaced,
        superseded_at=replaced,
        superseded_by=successor,
        only_in=fields.name(item.get("sessionId")) if text(item.get("scope")).lower() == "session" else None,
        importance=0.5 if importance is None else min(max(importance, 0), 1),
        correction="correction" in tags,
        archived=flag(item.get("archived")),
        used_at=millis(item.get("lastAccessedAt")),
        tags=tags,
        topics=_filed(item, named),
    )


def _numbered(item: Object, words: str) -> str:
    """Rules and tasks are numbered from 1 in every folder, and a number can be given again."""
    id_, created = fields.name(item.get("id")), millis(item.get("createdAt"))
    return f"{id_ or ''}@{created}" if id_ and created else f"{id_ or ''}@{fields.digest(words)}"


def _rule(item: Object, named: dict[str, str]) -> Iterator[Item]:
    words, when = text(item.get("content")), text(item.get("when"))
    key = _numbered(item, words)
    if item.get("tombstone"):
        yield Note(kind="rule", key=key, reason="it was deleted there")
        return
    if flag(item.get("enforce")):
        yield Note(kind="rule", key=key, reason="Remora shows it to the model, but blocks no tool call", left_out=0)
    yield Rule(
        key=key,
        text=f"{when}: {words}" if when and words else words,
        state=_RULE_STATES.get(text(item.get("status")).lower(), "retired"),
        time=millis(item.get("createdAt")),
        valid_from=millis(item.get("validFrom")),
        valid_to=millis(item.get("validTo")),
        helpful=fields.count(item.get("helpful")),
        harmful=fields.count(item.get("harmful")),
        wordings=[(text(each.get("content")), millis(each.get("replacedAt"))) for each in objects(item.get("history"))],
        topics=_filed(item, named),
        evidence=[Evidence(kind="fact", key=id_) for id_ in map(fields.name, texts(item.get("sourceIds"))) if id_],
    )


def _task(item: Object, named: dict[str, str]) -> Task:
    words = text(item.get("description"))
    return Task(
        key=_numbered(item, words),
        text=words,
        status=_TASK_STATES.get(text(item.get("status")).lower(), "pending"),
        time=millis(item.get("createdAt")),
        updated_at=millis(item.get("lastUpdatedAt")),
        start_at=millis(item.get("startAt")),
        due_at=millis(item.get("endAt")),
        notes=texts(item.get("context")),
        topics=_filed(item, named),
    )
