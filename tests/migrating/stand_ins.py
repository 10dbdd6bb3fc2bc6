"""The peers' read APIs, on a loopback port. Hindsight's follows what a real 1.1.0 server answers."""

import json
import math
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

WHEN = "2025-03-01T09:00:00+00:00"


@dataclass
class Answer:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


NOT_FOUND = Answer(404, {"detail": "Not Found"})


class StandIn:
    """Use with `with`. `interfere` may answer a request in the peer's place."""

    def __init__(self, key=None):
        self.key, self.requests, self.keys_seen = key, [], set()
        self.interfere = lambda path: None

    def __enter__(self):
        peer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, wbufsize, disable_nagle_algorithm = "HTTP/1.1", -1, True

            def do_GET(self):
                self.rfile.read(int(self.headers.get("content-length", 0)))
                answer = peer.respond(self.command, self.path, self.headers.get("authorization"))
                body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
                self.send_response_only(answer.status)
                for name, value in {**answer.headers, "content-length": len(body)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def respond(self, method, target, authorization):
        url = urlsplit(target)
        self.requests.append((method, url.path))
        self.keys_seen.add(authorization)
        if self.key and authorization != f"Bearer {self.key}":
            return Answer(401, {"detail": "Authentication failed"})
        parts = [unquote(part) for part in url.path.split("/")[1:]]
        try:
            found = self.interfere(url.path) or self.answer(method, parts, dict(parse_qsl(url.query)))
        except KeyError:
            return NOT_FOUND
        return found if isinstance(found, Answer) else Answer(200, found)


class Hindsight(StandIn):
    def __init__(self, key=None):
        super().__init__(key)
        self.banks = {}

    def bank(self, name, aliases=()):
        lists = {kind: [] for kind in ("memories", "mental-models", "directives")}
        return self.banks.setdefault(name, {**lists, "documents": {}, "aliases": aliases})

    def document(self, bank, id_, text, **more):
        own = {"id": id_, "original_text": text, "created_at": WHEN, "tags": [], "document_metadata": None}
        self.bank(bank)["documents"][id_] = own | {"retain_params": None} | more

    def conversation(self, bank, session, *turns):
        lines = [{"role": "system", "content": f"REF-ID: conversation:{session}", "timestamp": WHEN}]
        lines += [{"role": role, "content": text, "timestamp": WHEN} for role, text in turns]
        self.document(bank, f"conversation:{session}", "\n".join(map(json.dumps, lines)))

    def memory(self, bank, text, **more):
        memories = self.bank(bank)["memories"]
        own = {"id": f"{bank}-{len(memories)}", "text": text, "fact_type": "world", "state": "valid", "entities": ""}
        own |= {"date": WHEN, "mentioned_at": WHEN, "occurred_start": None, "document_id": None, "tags": []}
        memories.append(own | {"source_memory_ids": [], "invalidated_at": None} | more)
        return memories[-1]

    def answer(self, method, parts, query):
        def page(items, key="items"):
            offset, limit = int(query.get("offset", 0)), int(query.get("limit", 100))
            return {key: items[offset : offset + limit], "total": len(items), "limit": limit, "offset": offset}

        match method, parts[3:]:
            case "GET", []:
                return page([{"bank_id": name, "mission": ""} for name in self.banks], "banks")
            case "GET", [bank, "aliases"]:
                return {"aliases": [{"alias": alias, "primary": False} for alias in self.banks[bank]["aliases"]]}
            case "GET", [bank, "documents"]:
                return page([{"id": id_} for id_ in self.banks[bank]["documents"]])
            case "GET", [bank, "documents", id_]:
                return self.banks[bank]["documents"][id_]
            case "GET", [bank, "memories", "list"]:
                return page([e for e in self.banks[bank]["memories"] if e["state"] == query.get("state", "valid")])
            case "GET", [bank, "mental-models"]:
                unasked = {} if query.get("detail") in ("content", "full") else {"content": None, "source_query": None}
                return page([each | unasked for each in self.banks[bank]["mental-models"]])
            case "GET", [bank, "directives"]:
                every = query.get("active_only") == "false"
                return page([each for each in self.banks[bank]["directives"] if every or each["is_active"]])
        return NOT_FOUND


class Honcho(StandIn):
    def __init__(self, key=None):
        super().__init__(key)
        self.workspaces = {}

    def workspace(self, name):
        empty = {"peers": {}, "sessions": {}, "conclusions": [], "cards": {}, "summaries": {}}
        return self.workspaces.setdefault(name, empty)

    def message(self, workspace, session, peer, text, **metadata):
        own = self.workspace(workspace)
        own["peers"][peer] = None
        said = own["sessions"].setdefault(session, [])
        said.append(
            {"id": f"{session}-{len(said)}", "content": text, "peer_id": peer, "created_at": WHEN, "metadata": metadata}
        )

    def conclusion(self, workspace, observer, observed, text, **more):
        own = self.workspace(workspace)
        own["peers"] |= {observer: None, observed: None}
        item = {"id": f"c{len(own['conclusions'])}", "content": text, "observer_id": observer, "observed_id": observed}
        own["conclusions"].append(item | {"session_id": None, "level": "explicit", "created_at": WHEN} | more)

    def answer(self, method, parts, query):
        def page(items):
            number, size = int(query.get("page", 1)), int(query.get("size", 50))
            if size > 100:
                return Answer(422, {"detail": "size"})
            own = items[(number - 1) * size : number * size]
            return {
                "items": own,
                "total": len(items),
                "page": number,
                "size": size,
                "pages": math.ceil(len(items) / size),
            }

        match method, parts[2:]:
            case "POST", ["list"]:
                return page([{"id": name} for name in self.workspaces])
            case "POST", [workspace, "peers" | "sessions" as kind, "list"]:
                return page([{"id": name} for name in self.workspaces[workspace][kind]])
            case "POST", [workspace, "sessions", session, "messages", "list"]:
                return page(self.workspaces[workspace]["sessions"][session])
            case "POST", [workspace, "conclusions", "list"]:
                return page(self.workspaces[workspace]["conclusions"][:: 1 if query.get("reverse") == "true" else -1])
            case "GET", [workspace, "sessions", session, "summaries"]:
                summary = self.workspaces[workspace]["summaries"].get(session)
                return {"short_summary": summary and {"content": summary, "created_at": WHEN}, "long_summary": None}
            case "GET", [workspace, "peers", observer, "card"]:
                return {"peer_card": self.workspaces[workspace]["cards"].get((observer, query["target"]))}
        return NOT_FOUND


class ExoMind(StandIn):
    def __init__(self, key=None):
        super().__init__(key)
        self.entities, self.pages, self.mentions = {}, {}, {}

    def entity(self, name, description, **more):
        self.entities[name] = {"name": name, "type": "tool", "description": description, "aliases": []} | more
        self.page(f"entities/{name}.md", name, f"# {name}\n\n{description}", name)

    def page(self, path, title, body, mentions, **more):
        self.pages[path] = {"path": path, "title": title, "body": body, "tags": [], "mtime": WHEN} | more
        self.mentions.setdefault(mentions, []).append(path)

    def answer(self, method, parts, query):
        match method, parts:
            case "GET", ["keywords"]:
                return {"names": list(self.entities), "aliases": []}
            case "GET", ["entities", name]:
                return self.entities[name]
            case "GET", ["search"]:
                return {"results": [{"path": path} for path in self.mentions.get(query["q"], [])]}
            case "GET", ["pages", "resolve"]:
                path = f"entities/{query['name']}.md"
                return {"path": path if path in self.pages else None}
            case "GET", ["pages", *path]:
                return self.pages["/".join(path)]
        return NOT_FOUND
