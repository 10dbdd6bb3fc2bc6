"""`/mcp` on the service. The SDK is imported by the first request, so a service that gets none does not pay for it."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from starlette.types import ASGIApp, Receive, Scope, Send

from remora.home import Home

if TYPE_CHECKING:
    from remora.interfaces.mcp.server import Relay


class McpEndpoint:
    def __init__(self, home: Home, relay: "Relay") -> None:
        self._home, self._relay = home, relay
        self._handler: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._handler is None:
            self._handler = asyncio.get_running_loop().create_future()
            self._running = asyncio.create_task(self._run(self._handler))
        await (await asyncio.shield(self._handler))(scope, receive, send)

    async def _run(self, handler: "asyncio.Future[ASGIApp]") -> None:
        """Until the service's event loop ends."""
        try:
            # In a thread, so that recall is answered meanwhile.
            await asyncio.to_thread(import_module, "remora.interfaces.mcp.server")
        except ImportError as error:
            handler.set_exception(error)
            return
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from remora.interfaces.mcp.server import create_server

        manager = StreamableHTTPSessionManager(create_server(self._home, self._relay))
        async with manager.run():
            handler.set_result(manager.handle_request)
            await asyncio.Event().wait()
