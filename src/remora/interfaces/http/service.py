"""The life of the service: take the home's lock, answer, and leave."""

import asyncio
import ctypes
import gc
import json
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from types import FrameType

import uvicorn
from filelock import FileLock, Timeout
from starlette.types import ASGIApp

import remora
from remora import __version__
from remora.app import App
from remora.assembly import open_app
from remora.errors import Conflict, Invalid, RemoraError
from remora.files import write_atomic
from remora.home import Home
from remora.interfaces.catalog import write_catalog
from remora.interfaces.http.api import create_api
from remora.interfaces.http.doors import Doors
from remora.interfaces.http.guard import Guard, Tokens
from remora.interfaces.http.listening import LOOPBACK, Public, bind
from remora.interfaces.http.logs import log_json, log_to_file
from remora.interfaces.http.monitoring import Monitoring
from remora.jobs.queue import pending
from remora.jobs.worker import Worker
from remora.launcher import without_secrets
from remora.llm.relay import Relay
from remora.projects.outside import OutsideFlips
from remora.search.embedding import Embeddings
from remora.search.searcher import Searcher
from remora.store.troubles import trouble_behind

log = logging.getLogger(__name__)

_WATCH_SECONDS = 5.0
# How long requests under way may take once the service is told to stop.
_M_ARENA_MAX = -8
_GRACE_SECONDS, _SHARED_GRACE_SECONDS = 5, 25


def serve(home: Home, *, on_demand: bool, jobs_only: bool = False) -> None:
    os.umask(0o077)
    # A request lets go of the interpreter dozens of times, and waits this long for it each time that a job has it.
    sys.setswitchinterval(0.0003)
    # At the default, a request that reads thousands of rows sets off a search of all the heap, which takes 50 ms.
    gc.set_threshold(20_000)
    # glibc gives threads heaps of their own, and each keeps what it has freed, so memory would creep up under load.
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        tune(_M_ARENA_MAX, 2)
    for name in os.environ.keys() - without_secrets(os.environ).keys():
        del os.environ[name]
    home.create()
    try:
        # Clients take the lock for an instant to see whether it is held.
        with FileLock(home.lock, timeout=0.5, mode=0o600):
            log_to_file(home)
            with closing(open_app(home, by_hand=not on_demand)) as app:
                if jobs_only and not app.db.shared:
                    raise Invalid("A worker needs a database to share: set `database_url` to a PostgreSQL URL.")
                if app.settings.json_logs:
                    log_json(app.db.node)
                _Service(app, jobs_only).run()
            log.info("Stopped")
    except Timeout:
        raise Conflict(f"A service is already running for {home.root}. `remora stop` ends it.") from None
    except Exception as error:
        if trouble := trouble_behind(error, home):
            raise trouble from None
        raise


def _installation() -> int | None:
    """Changes when Remora is upgraded or removed."""
    with suppress(OSError):
        return Path(remora.__file__).stat().st_mtime_ns
    return None


class _Service(uvicorn.Server):
    def __init__(self, app: App, jobs_only: bool) -> None:
        self._app = app
        self._started_from = _installation()
        self._tokens = Tokens.of(app.home)
        self._listener = bind(LOOPBACK, app.settings.port, "port")
        self._public = Public.of(app.settings)
        self._port = self._listener.getsockname()[1]
        self._doors = Doors()
        api = create_api(app, self._doors, self._leave, jobs_only)
        hosts = self._public.hosts if self._public else frozenset()
        self._guard = Guard(app, api, self._tokens, self._doors, self._port, hosts)
        served: ASGIApp = self._guard
        if not jobs_only and (protocols := app.settings.protocols):
            from remora.interfaces.protocols.serving import InTheirForm, protocol_routes

            api.router.routes += protocol_routes(app, protocols)
            served = InTheirForm(served, protocols)
        self._worker = Worker(app)
        self._left = threading.Event()
        self._wake: Callable[[], object] = lambda: None
        config = uvicorn.Config(
            Monitoring(served, app),
            http="httptools",
            loop="asyncio",
            ws="none",
            interface="asgi3",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=[("remora-version", __version__)],
            timeout_keep_alive=600,
            timeout_graceful_shutdown=_SHARED_GRACE_SECONDS if app.db.shared else _GRACE_SECONDS,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([self._listener])
        if self._public:
            await self._public.join(self)
            log.info("People reach it through %s:%d", *self._public.listener.getsockname()[:2])
        app = self._app
        app.part(OutsideFlips).take_in()
        app.part(Embeddings).start()
        self._worker.start()
        # Hosts take their tools from the catalogue, so the first one must be there before they are let in.
        if first_start := not app.home.catalog.exists():
            write_catalog(app.home)
        url = f"http://127.0.0.1:{self._port}"
        addresses = {
            app.home.panel_address: self._doors.host_key,
            app.home.agent_address: self._tokens.agent,
            app.home.owner_address: self._tokens.owner,
        }
        for file, token in addresses.items():
            write_atomic(file, json.dumps({"url": url, "token": token, "pid": os.getpid(), "version": __version__}))
        log.info("Remora %s answers at %s", __version__, url)
        if app.by_hand and not app.settings.json_logs:
            print(f"Remora {__version__} answers at {url}", file=sys.stderr)
        threading.Thread(target=self._watch, args=(first_start,), name="watch", daemon=True).start()

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second to see whether it should end. This one is told."""
        loop, told = asyncio.get_running_loop(), asyncio.Event()
        self._wake = lambda: loop.is_closed() or loop.call_soon_threadsafe(told.set)
        # A tick renews the Date header, and lets Python see a signal that reached another thread.
        while not await self.on_tick(0):
            with suppress(TimeoutError):
                await asyncio.wait_for(told.wait(), _WATCH_SECONDS)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.home.withdraw_addresses()
        self._left.set()
        self._app.part(Relay).close()
        await super().shutdown()
        self._worker.stop()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn would raise the signal again, and end the process before the indexes are saved."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self._leave()

    def _leave(self) -> None:
        self.should_exit = True
        self._wake()

    def _watch(self, catalogued: bool) -> None:
        """Follows the settings, and leaves when idle, upgraded, or when the home or its database is gone."""
        app = self._app
        settings = None
        # The first search reports what is wrong.
        with suppress(Exception):
            settings = app.settings if catalogued else None
            app.part(Searcher).warm()
        while not self._left.wait(min(_WATCH_SECONDS, settings.idle_minutes * 60) if settings else 1):
            try:
                if self._homeless() or self._unneeded():
                    self._leave()
                elif settings is not (latest := app.settings):
                    app.part(OutsideFlips).take_in()
                    write_catalog(app.home)
                    settings = latest
            except Exception as error:
                # Every request reports broken settings, a full disk and a damaged database.
                if not isinstance(error, RemoraError) and not trouble_behind(error, app.home):
                    log.exception("The service could not look after itself")

    def _homeless(self) -> bool:
        """Writes to a deleted database would be acknowledged, and lost."""
        home = self._app.home
        return not home.lock.exists() or (self._app.settings.database_url is None and not home.database.exists())

    def _unneeded(self) -> bool:
        settings = self._app.settings
        if self._app.by_hand or settings.port or self._public:
            return False
        # An open host would otherwise keep the old release running for good.
        if self._guard.idle_seconds and _installation() != self._started_from:
            return True
        if self._guard.idle_seconds < settings.idle_minutes * 60:
            return False
        return not pending(self._app) and self._app.part(Embeddings).state != "loading"
