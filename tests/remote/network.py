"""A real server, and the network between it and a laptop, which a test can watch and break."""

import http.client
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from remora.client import Client
from remora.home import Home, own_command
from tests.dsh.harness import eventually


class TeamServer:
    def __init__(self, root, **variables):
        self.home, self._variables = Home(root), variables
        self.owner = Client(self.home, start=False)
        self.start()

    def start(self):
        self.home.withdraw_addresses()
        own = {name: value for name, value in os.environ.items() if not name.startswith("REMORA_")}
        env = own | {"REMORA_HOME": str(self.home.root), "REMORA_EMBEDDING_MODEL": "off", **self._variables}
        self._process = subprocess.Popen([*own_command(), "serve"], env=env, stderr=subprocess.DEVNULL)
        eventually(self.home.owner_address.exists, 120)
        self.url = self.owner.address()["url"]

    def kill(self):
        self._process.kill()
        self._process.wait()


class Network(ThreadingHTTPServer):
    """`fault` takes an operation's name, and gives None, `drop`, `hang`, `lose reply`, or a status with headers."""

    def __init__(self, server, tls=None):
        super().__init__(("127.0.0.1", 0), _Hop)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.server, self.url = server, f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        self.requests, self.connections = [], 0
        self.mend()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def cut(self):
        self.fault = lambda _: "drop"

    def mend(self):
        self.fault = lambda _: None

    @property
    def carried(self):
        return "\n".join(body for _, body in self.requests)

    def close(self):
        self.shutdown()
        self.server_close()


class _Hop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_POST(self):
        body, name = self.rfile.read(int(self.headers["content-length"])), self.path.removeprefix("/v1/")
        self.server.requests.append((name, body.decode()))
        fault = self.server.fault(name)
        if isinstance(fault, tuple):
            status, headers, code = (*fault, "staged")[:3]
            error = json.dumps({"error": {"code": code, "message": "Staged."}})
            return self._answer(status, headers, (error if "remora-version" in headers else "<html>").encode())
        if fault == "hang":
            self.rfile.read()
        elif fault != "drop":
            host = self.server.server.url.removeprefix("http://")
            onward = http.client.HTTPConnection(host)
            onward.request("POST", self.path, body, {**dict(self.headers), "Host": host})
            reply = onward.getresponse()
            answer = reply.status, {"remora-version": reply.headers["remora-version"]}, reply.read()
            onward.close()
            if fault is None:
                return self._answer(*answer)
        self.close_connection = True
        return None

    def _answer(self, status, headers, content):
        self.send_response(status)
        for name, value in (headers | {"content-length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
