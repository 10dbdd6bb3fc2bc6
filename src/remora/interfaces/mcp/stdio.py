"""`remora mcp`. The service is started by the first call, so the handshake waits for neither it nor the model."""

import threading
import time
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from remora.client import Client
from remora.errors import RemoraError, Usage
from remora.home import Home

_CALL_SECONDS = 55
_PING_SECONDS = 60


def mcp(options: Namespace) -> None:
    workspace = options.workspace and Path(options.workspace).expanduser()
    # A relative path would depend on where the client happens to start the server.
    if workspace and not workspace.is_absolute():
        raise Usage(f"--workspace must be an absolute path, not {options.workspace!r}.")
    import anyio

    anyio.run(_serve, Home(options.home), str(workspace) if workspace else None)


async def _serve(home: Home, workspace: str | None) -> None:
    import anyio.to_thread
    from mcp.server.stdio import stdio_server

    from remora.interfaces.mcp.server import create_server

    client = Client(home, as_agent=True, timeout=_CALL_SECONDS)

    async def relay(operation: str, fields: dict[str, Any], _: str | None) -> tuple[str, dict[str, Any]]:
        return await anyio.to_thread.run_sync(lambda: client.rendered(operation, **fields), abandon_on_cancel=True)

    server = create_server(home, relay, workspace)
    threading.Thread(target=_keep_service, args=(home,), daemon=True).start()
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _keep_service(home: Home) -> None:
    """While the host is open the service is not idle: the first prompt after a break cannot wait for it to start."""
    client = Client(home, as_agent=True, timeout=_CALL_SECONDS, start=False)
    while True:
        time.sleep(_PING_SECONDS)
        with suppress(RemoraError):
            client.call("service/ping")
