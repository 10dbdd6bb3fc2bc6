"""A stand-in for a provider on loopback, which can be made to hang."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.faults.rig import Rig


class Provider(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answering = threading.Event()
        self.answering.set()
        url = f"http://127.0.0.1:{self.server_port}/v1"
        self.as_embedder = {"embedding_model": "hashes", "embedding_url": url}
        self.as_model = {"llm": "endpoint", "llm_model": "scripted", "llm_url": url}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_) -> None:
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        # The caller may have been killed, or have given up.
        with suppress(OSError, ValueError):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)))
            self.server.answering.wait()
            if "input" in asked:
                digests = [hashlib.sha256(text.encode()).digest() for text in asked["input"]]
                reply = {"data": [{"embedding": [byte - 128 for byte in digest]} for digest in digests]}
            else:
                reply = {"choices": [{"message": {"content": '{"facts": []}'}}]}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_) -> None:
        pass


def all_embedded(rig: Rig) -> bool:
    lacking = "SELECT id FROM passages WHERE state = 'live' AND id NOT IN (SELECT passage_id FROM vectors)"
    return not rig.rows(lacking)
