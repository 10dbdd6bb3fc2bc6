"""ExoMind: entities with their relations, and pages. It lists no pages, so they are found by the entities' names."""

from collections.abc import Container, Iterator, Sequence

from remora import clock
from remora.migrating import fields
from remora.migrating.fields import Object, millis, objects, text, texts
from remora.migrating.records import Bank, Document, Done, Entity, Evidence, Fact, Item, Note
from remora.migrating.server import Declined, Server, listed, segment

BANK = "exomind"
_HITS = 50
# A later time than this, in 1973, is in milliseconds.
_SECONDS_UNTIL = 10**11


def read(server: Server, banks: Sequence[str], done: Container[str]) -> Iterator[Item]:
    names = dict.fromkeys(texts(listed(server.get("/keywords"), "names", "/keywords")))
    yield Bank(name=BANK)
    seen: set[str] = set()
    for name in (each for each in names if each not in done):
        try:
            own = _own_page(server, name)
            # The `recall` channel leaves the user's search statistics alone.
            hits = objects(server.get("/search", q=name, limit=_HITS, channel="recall").get("results"))
            for path in texts([own, *(hit.get("path") for hit in hits)]):
                if path not in seen and f"/{path}" not in done:
                    seen.add(path)
                    yield from _page(server, path)
            if entity := server.get_if_there(f"/entities/{segment(name)}"):
                yield _entity(name, entity, own)
            yield Done(part=name)
        except Declined as error:
            yield error.note("entity", name)
    reason = "ExoMind cannot list them, so one that no entity's name finds is missing"
    yield Note(kind="document", key="other pages", reason=reason, left_out=0)
    yield Note(kind="setting", key="review schedules", reason="ExoMind does not give them out")


def _own_page(server: Server, name: str) -> str:
    return text(server.get_if_there("/pages/resolve", name=name).get("path"))


def _page(server: Server, path: str) -> Iterator[Item]:
    try:
        page = server.get("/pages/" + "/".join(map(segment, path.split("/"))))
    except Declined as error:
        yield error.note("document", path)
        return
    time = millis(page.get("mtime"))
    yield Document(
        key=fields.name(path) or "?",
        title=text(page.get("title")) or path,
        text=text(page.get("body")),
        tags=texts(page.get("tags")),
        time=time * clock.SECOND if time and time < _SECONDS_UNTIL else time,
    )
    yield Done(part=f"/{path}")


def _entity(name: str, item: Object, page: str) -> Item:
    name, description = text(item.get("name")) or name, text(item.get("description"))
    links = [(text(each.get("type")), text(each.get("entity"))) for each in objects(item.get("relationships"))]
    links = [(type_ or "related to", other) for type_, other in links if other]
    aliases, type_ = texts(item.get("aliases")), text(item.get("type"))
    says = description or "; ".join(" ".join(link) for link in links) or ", ".join(aliases) or type_
    if not says:
        return Note(kind="entity", key=name, reason="nothing is known of it but its name")
    source = fields.name(page)
    return Fact(
        key=fields.name(name) or "?",
        text=says if says.startswith(name) else f"{name}: {says}",
        entities=[Entity(name=name, type=type_, description=description, aliases=aliases, relations=links)],
        evidence=[Evidence(kind="document", key=source)] if source else [],
    )
