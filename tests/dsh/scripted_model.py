"""A stand-in for DeepSeek's streaming Messages API. It proves plumbing, never quality."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class LocalServer(ThreadingHTTPServer):
    """Serves `self.answer(path, body) -> (status, content type, text)` on a free loopback port."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status, kind, text = self.server.answer(self.path, self.rfile.read(int(self.headers["content-length"])))
        try:
            self.send_response(status)
            self.send_header("content-type", kind)
            self.end_headers()
            self.wfile.write(text.encode())
        except OSError:
            pass

    def log_message(self, *_):
        pass


class ScriptedModel(LocalServer):
    """Answers "ok", unless `script` maps a message to steps: `{"think"?, "text"?, "call"?: (tool, arguments)}`."""

    def __init__(self):
        self.script, self.requests = {}, []
        super().__init__()

    def answer(self, path, raw):
        if not path.endswith("/messages"):
            return 404, "application/json", '{"error": {"message": "not scripted"}}'
        request = json.loads(raw)
        self.requests.append(request)
        events = _events(self._step(request["messages"]), request["model"])
        return 200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)

    def _step(self, messages):
        answered = 0
        for message in reversed(messages):
            answered += message["role"] == "assistant"
            for text in texts(message) if message["role"] == "user" else []:
                if text in self.script:
                    steps = self.script[text]
                    return steps[answered] if answered < len(steps) else {"text": "ok"}
        return {"text": "ok"}


def texts(message):
    content = message["content"]
    return [content] if isinstance(content, str) else [block["text"] for block in content if block["type"] == "text"]


def _events(step, model):
    usage = {"input_tokens": 100, "output_tokens": 20}
    start = {"id": uuid.uuid4().hex, "role": "assistant", "model": model, "content": [], "usage": usage}
    yield {"type": "message_start", "message": start}
    blocks = []
    for key, kind in (("think", "thinking"), ("text", "text")):
        if key in step:
            blocks.append(({"type": kind, kind: ""}, {"type": f"{kind}_delta", kind: step[key]}))
    if "call" in step:
        name, arguments = step["call"]
        use = {"type": "tool_use", "id": f"call_{uuid.uuid4().hex}", "name": name, "input": {}}
        blocks.append((use, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if "call" in step else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}
