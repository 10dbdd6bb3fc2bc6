import json

from starlette.requests import Request


def send(caller, protocol, route, body=None):
    """Calls an endpoint in this process."""
    method, _, target = route.partition(" ")
    path, _, query = target.encode().partition(b"?")
    request = Request({"type": "http", "method": method, "raw_path": path, "query_string": query})
    return json.loads(protocol.API.answer(caller.call, request, json.dumps(body or {}).encode()).body)
