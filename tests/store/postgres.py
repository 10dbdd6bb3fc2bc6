"""A real PostgreSQL server to throw away. It listens only on a socket in a private folder."""

import itertools
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

import pytest

PASSWORD = "swordfish-Xk29fLq8"
_PATIENCE_SECONDS = 120


@cache
def binaries():
    """The folder of PostgreSQL's programs, or None if it cannot be run here."""
    on_path = shutil.which("initdb")
    found = Path(on_path).resolve() if on_path else max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not (found and os.name == "posix" and find_spec("psycopg")):
        return None
    version = subprocess.run([found, "--version"], check=True, capture_output=True, encoding="utf-8").stdout
    return found.parent if int(re.search(r"\d+", version)[0]) >= 15 else None


class Server:
    """`durable` has it wait for the disk, as a real one does. Without that it still survives `stop(crash=True)`."""

    def __init__(self, folder, durable=False):
        self.folder, self.log, self.process = folder, folder / "log", None
        self._durable, self._numbers = durable, itertools.count()
        # PostgreSQL refuses to run as root.
        self._account = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if self._account:
            shutil.chown(folder, "nobody")
        # A locale in which text does not sort by its bytes, as on most servers.
        locale = ["--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        command = [binaries() / "initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-sync", *locale]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, **self._account)
        (folder / "data" / "pg_hba.conf").write_text("local all postgres trust\nlocal all all md5\n", encoding="utf-8")

    def start(self):
        import psycopg

        settings = [f"--fsync={self._durable}", "--listen_addresses=", f"--unix_socket_directories={self.folder}"]
        with self.log.open("ab") as log:
            command = [binaries() / "postgres", "-D", "data", "--port=5432", *settings]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **self._account)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text("utf-8")
                time.sleep(0.02)

    def stop(self, crash=False):
        """After a crash, the next start recovers from the write-ahead log."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.process.wait(_PATIENCE_SECONDS)
            self.process = None

    def restart(self, crash=False):
        self.stop(crash)
        self.start()

    def connect(self, url):
        import psycopg

        name = url.partition("?")[0].rpartition("/")[2]
        return psycopg.connect(host=str(self.folder), port=5432, user="postgres", dbname=name, autocommit=True)

    def run(self, sql, url="/postgres?"):
        """As the superuser, in the database of this URL. Gives the rows, if there are any."""
        with self.connect(url) as own:
            cursor = own.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def disconnect(self):
        """Ends every connection of Remora's, and waits until they are gone."""
        ending = f"pg_terminate_backend(pid, {_PATIENCE_SECONDS * 1000})"
        self.run(f"SELECT {ending} FROM pg_stat_activity WHERE application_name = 'remora'")

    def dump(self, url):
        command = [binaries() / "pg_dump", "--no-owner", url]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    def restore(self, dump):
        """The URL of a new database that holds it."""
        command = [binaries() / "psql", "--set=ON_ERROR_STOP=1", url := self.create_database()]
        subprocess.run(command, input=dump, check=True, capture_output=True, encoding="utf-8")
        return url

    def create_database(self, options=""):
        """The URL of a new, empty one. Its role owns it and has no other rights."""
        name = f"memory_{next(self._numbers)}"
        # The cheaper hash, since every test connects anew.
        self.run(f"SET password_encryption = md5; CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
        self.run(f"CREATE DATABASE {name} OWNER {name} {options}")
        return f"postgresql://{name}:{PASSWORD}@/{name}?port=5432&host={quote(str(self.folder), safe='')}"


@contextmanager
def running_server(durable=False):
    # Not under pytest's folder, which another account cannot enter and whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="remora-pg-") as folder:
        server = Server(Path(folder), durable)
        try:
            server.start()
            yield server
        finally:
            server.stop(crash=True)


@pytest.fixture(scope="session")
def postgres_server():
    if binaries() is None:
        pytest.skip("needs PostgreSQL 15 or later, and psycopg")
    with running_server() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The server, which a test may stop and start."""
    yield postgres_server
    if postgres_server.process is None:
        postgres_server.start()


@pytest.fixture
def postgres_url(postgres, monkeypatch):
    """An empty database, which every home and process of this test then uses. Ask for it before `app`."""
    url = postgres.create_database()
    monkeypatch.setenv("REMORA_DATABASE_URL", url)
    return url
