"""`remora move`. It is no operation, since no request may have a service connect where its caller likes."""

import sys
from argparse import Namespace
from functools import partial
from getpass import getpass
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Connection

from remora.assembly import load_declarations
from remora.configuration.describing import in_environment
from remora.errors import Conflict, Invalid
from remora.home import Home
from remora.jobs.queue import KINDS
from remora.jobs.tables import jobs
from remora.launcher import stop_service
from remora.projects.switches import BY_DEFAULT, EVERYWHERE
from remora.projects.tables import switches
from remora.settings import load_settings, save_settings
from remora.sources.tables import watches
from remora.store.database import backend_for
from remora.store.sharing import node_name

_LOCK_SECONDS = 30


def move(options: Namespace) -> dict[str, Any]:
    home = Home()
    if options.switch and in_environment("database_url"):
        raise Conflict("REMORA_DATABASE_URL decides which database is used. Unset it, or leave out --switch.")
    url = options.url or (getpass("URL: ") if sys.stdin.isatty() else sys.stdin.readline()).strip("\ufeff \r\n")
    if not url.startswith(("postgresql://", "postgres://")):
        raise Invalid("Give a URL that begins with postgresql://.")
    target = backend_for(home, url)
    # Only now is its driver known to be installed.
    from remora.store import moving, postgresql

    assert isinstance(target, postgresql.PostgreSQL)
    file = backend_for(home, load_settings(home).database_url).file or home.database
    load_declarations()
    home.create()
    stop_service(home)
    try:
        # No service can start while this is held, so nothing is written meanwhile.
        with FileLock(home.lock, timeout=_LOCK_SECONDS, mode=0o600):
            rows = moving.move(file, target, _show, partial(_assign_to, node_name(home)))
            if options.switch:
                save_settings(home, database_url=url)
    except Timeout:
        raise Conflict("The service has started again. Close the agents that use it, and try again.") from None
    finally:
        target.engine.dispose()
    print(f"Moved {rows:,} rows to {target.place}. The count of every table matches.\nNext:")
    if not options.switch:
        print("  Run `remora config set database_url`, give it the URL, and run `remora stop`.")
        print("  Until then this home goes on using SQLite, and what it stores there is not moved.")
    print("  Check with `remora doctor`, and set up backups: Remora takes no snapshots of PostgreSQL.")
    print(f"  Then delete {file} and {home.snapshots}. They are unchanged, and purges will miss them.")
    return {"rows": rows, "database": target.place, "switched": options.switch}


def _show(table: str, count: int) -> None:
    print(f"{count:>12,}  {table}", flush=True)


def _assign_to(node: str, connection: Connection) -> None:
    """What describes this machine must now say which one, as there can be others."""
    local_work = [name for name, kind in KINDS.items() if kind.here]
    connection.execute(watches.update().values(node=node))
    connection.execute(jobs.update().where(jobs.c.kind.in_(local_work)).values(node=node))
    connection.execute(switches.update().where(switches.c.feature.in_([EVERYWHERE, BY_DEFAULT])).values(session=node))
