"""A scripted OpenAI-compatible endpoint on loopback. It proves plumbing, never quality."""

import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from remora.llm import calling, estimate_tokens
from remora.settings import save_settings


@dataclass
class Raw:
    """An HTTP answer, as it is."""

    status: int = 200
    body: object = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Asked:
    body: dict
    headers: dict = field(default_factory=dict)
    path: str = ""

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def text(self):
        return self.body["messages"][-1]["content"]

    @property
    def purpose(self):
        return self.system.partition("\n")[0].removeprefix("Task: ")

    def number(self, words):
        """The number of the first entry that holds these words."""
        return next(int(number) for number, line in re.findall(r"^\[(\d+)\](.*)", self.text, re.M) if words in line)


class FakeModel:
    def __init__(self):
        self.requests = []
        self._scripts = defaultdict(list)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def answers(self, purpose, *replies):
        """Given in turn, the last one from then on. Each is JSON data, a string, `Raw`, or a function of `Asked`.

        A purpose with no script gets an unusable reply.
        """
        self._scripts[purpose] = list(replies)

    def asked(self, purpose):
        return [request for request in self.requests if request.purpose == purpose]

    def respond(self, request):
        self.requests.append(request)
        script = self._scripts[request.purpose] or ["No script."]
        reply = script.pop(0) if len(script) > 1 else script[0]
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Raw):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        sent, written = estimate_tokens(request.system + request.text), estimate_tokens(text)
        return completion(text, prompt_tokens=sent, completion_tokens=written)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def completion(text, finish_reason="stop", **usage):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return Raw(body={"object": "chat.completion", "choices": [choice], "usage": usage})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.server.model.respond(Asked(body, headers, self.path))
        content = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **raw.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def model(home, monkeypatch):
    """The user has picked this endpoint. Unless a test scripts it, extraction finds nothing."""
    fake = FakeModel()
    fake.answers("extract", {"facts": []})
    home.create()
    save_settings(home, llm="endpoint", llm_url=fake.url, llm_model="scripted")
    monkeypatch.setattr(calling, "RETRY_SECONDS", (0, 0))
    yield fake
    fake.close()
