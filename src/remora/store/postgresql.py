"""PostgreSQL, which any number of nodes share. One advisory lock gives its writers their turns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, cast

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from sqlalchemy import JSON, Connection, Text, create_engine, exc
from sqlalchemy.dialects import registry

from remora.errors import Invalid, TooLarge, Unavailable
from remora.store.backend import Turn
from remora.store.migrate import is_current, migrate
from remora.store.postgresql_values import ADAPTERS
from remora.store.schema import metadata

registry.register("postgresql.remora", "remora.store.postgresql_dialect", "Dialect")

_WRITERS = int.from_bytes(b"remora")

# A server that has vanished is noticed within half a minute. The URL may say otherwise.
_CLIENT = {
    "application_name": "remora",
    "target_session_attrs": "read-write",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# So is a node, which may hold the lock.
_SESSION = """
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET lock_timeout = '60s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
"""
# The queries are written for their indexes. Planned once for any project, they cost no planning later, and a project
# that the statistics have not yet seen is not taken for an empty one.
_PLANNING = """
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET random_page_cost = 1.1; SET jit = off;
"""
_PREPARED_STATEMENTS = 400
_READ = b"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# Each statement after the lock must see what the writer before has committed, so this takes no snapshot.
_WRITE = (
    b"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5min';"
    b"SELECT pg_advisory_xact_lock(%d)" % _WRITERS
)

# The server looks only once a minute. Until then, a search after an import would read the whole project.
_ANALYZE_GROWN = b"""
    DO $$ DECLARE grown regclass; BEGIN
        FOR grown IN SELECT oid FROM pg_class
            WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'
            AND pg_relation_size(oid) / 8192 > 2 * relpages + 8
        LOOP EXECUTE format('ANALYZE (SKIP_LOCKED) %s', grown); END LOOP;
    END $$
"""
_LOOK_AFTER_SECONDS = 0.2

_PASSING = (
    psycopg.OperationalError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.IdleSessionTimeout,
)

Driver = psycopg.Connection[Any]


class PostgreSQL:
    file = None
    beyond_reach = "PostgreSQL's free space, write-ahead log, replicas and backups"

    def __init__(self, address: str) -> None:
        """`address` is the URL without its scheme."""
        self._options: dict[str, Any] = _CLIENT | _parsed(address) | {"client_encoding": "UTF8"}
        host, port, name = (self._options.get(part) for part in ("host", "port", "dbname"))
        self.place = f"PostgreSQL at {host or 'localhost'}{f':{port}' if port else ''}{f'/{name}' if name else ''}"
        self.engine = create_engine(
            "postgresql+remora://",
            creator=self._connect,
            pool_size=20,
            max_overflow=20,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        self._holder: Connection | None = None
        self._seconds_written = 0.0

    def _connect(self) -> Driver:
        driver = psycopg.connect(autocommit=True, context=ADAPTERS, **self._options)
        driver.prepare_threshold, driver.prepared_max = 1, _PREPARED_STATEMENTS
        try:
            if driver.info.parameter_status("server_encoding") != "UTF8":
                raise Invalid(f"{self.place} is not in UTF-8. Create the database with ENCODING 'UTF8'.")
            driver.execute(_SESSION + _PLANNING)
        except BaseException:
            driver.close()
            raise
        return driver

    def prepare(self) -> None:
        with self.reading() as connection:
            if is_current(connection):
                return
        with self.writing() as connection:
            self.make_current(connection)

    def make_current(self, connection: Connection) -> None:
        try:
            migrate(connection)
        except exc.ProgrammingError as error:
            advice = "Give Remora a database of its own, which its role owns."
            raise Invalid(f"Remora cannot make its tables in {self.place}: {_cause(error.orig)}. {advice}") from None
        # The planner's statistics keep sample values, which would outlast a purge.
        quote = connection.dialect.identifier_preparer.quote
        changes = (
            f"ALTER TABLE {quote(table.name)} ALTER {quote(column.name)} SET STATISTICS 0"
            for table in metadata.tables.values()
            for column in table.c
            if isinstance(column.type, Text | JSON) or column.name in ("name", "path", "subject")
        )
        connection.exec_driver_sql(";".join(changes))

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._opened(_READ) as connection:
            yield connection
            # A rollback would have the driver forget its prepared statements. What was read stands if this fails.
            with suppress(Unavailable):
                self._send(connection, b"COMMIT")

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._resumed(self._holder) if self._holder else self._opened(_WRITE) as connection:
            began = time.monotonic()
            yield connection
            # After a failed statement, the server answers a commit by rolling back.
            if self._send(connection, b"COMMIT") != b"COMMIT":
                raise Unavailable(f"{self.place} rolled the write back. Try again.")
            # Nothing is sent: this only tells SQLAlchemy.
            connection.commit()
            self._seconds_written += time.monotonic() - began
            if self._seconds_written > _LOOK_AFTER_SECONDS:
                self._seconds_written = 0.0
                with suppress(Unavailable):
                    self._send(connection, _ANALYZE_GROWN)

    @contextmanager
    def alone(self) -> Iterator[None]:
        if self._holder:
            yield
            return
        with self._opened(b"SELECT pg_advisory_lock(%d)" % _WRITERS) as holder:
            self._holder = holder
            try:
                yield
            finally:
                self._holder = None
                with suppress(Unavailable):
                    self._send(holder, b"SELECT pg_advisory_unlock_all()")

    @contextmanager
    def _resumed(self, holder: Connection) -> Iterator[Connection]:
        """A write on the connection that has the lock, so that it fails if the lock was lost."""
        self._send(holder, _WRITE)
        try:
            yield holder
        except BaseException:
            with suppress(Unavailable):
                self._send(holder, b"ROLLBACK")
            raise

    @contextmanager
    def _opened(self, command: bytes) -> Iterator[Connection]:
        try:
            with self._alive(command) as connection:
                try:
                    yield connection
                except BaseException:
                    # SQLAlchemy does not see what went straight to the driver.
                    if not connection.invalidated and driver_of(connection).closed:
                        connection.invalidate()
                    raise
        except (psycopg.Error, exc.DBAPIError) as error:
            self._explain(error)

    def _alive(self, command: bytes, *, again: bool = True) -> Connection:
        """A connection that has run the command. Nothing is lost yet if that shows it dead, so a new one takes over."""
        try:
            connection = self.engine.connect()
        except exc.TimeoutError:
            raise Unavailable(f"Every connection to {self.place} is in use. Try again.") from None
        try:
            self._send(connection, command)
        except BaseException:
            dead = connection.invalidated
            connection.close()
            if not (dead and again):
                raise
            self.engine.dispose()
            return self._alive(command, again=False)
        return connection

    def _send(self, connection: Connection, command: bytes) -> bytes | None:
        """Straight to libpq: a search opens several transactions, and the layers above it show in its time."""
        if connection.invalidated:
            raise Unavailable(f"The connection to {self.place} was lost. Try again.")
        driver = driver_of(connection)
        try:
            result = driver.pgconn.exec_(command)
            if result.status == ExecStatus.FATAL_ERROR:
                raise error_from_result(result)
        except psycopg.Error as error:
            if driver.closed:
                connection.invalidate()
            raise self._unavailable(error) from None
        return result.command_status

    def _explain(self, error: psycopg.Error | exc.DBAPIError) -> NoReturn:
        cause = error.orig if isinstance(error, exc.DBAPIError) else error
        if isinstance(cause, psycopg.errors.ProgramLimitExceeded):
            raise TooLarge(f"A name or path is too long for PostgreSQL: {_cause(cause)}.") from None
        if isinstance(cause, _PASSING):
            raise self._unavailable(cause) from None
        # The detail after the first line can quote a row.
        for each in filter(None, (error, cause)):
            each.args = (_cause(cause),)
        raise error

    def _unavailable(self, error: psycopg.Error) -> Unavailable:
        return Unavailable(f"{self.place} is not available: {_cause(error)}.")

    def scrub(self, writer: Turn, patience_seconds: float) -> bool:
        """Frees the rows' space for reuse. To rewrite the tables would stop every node, so that is left to a person."""
        tables = ", ".join(map(self.engine.dialect.identifier_preparer.quote, metadata.tables))
        with self._opened(f"VACUUM (SKIP_LOCKED, TRUNCATE false) {tables}".encode()):
            return True

    def size(self) -> int:
        with self.reading() as connection:
            return int(connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar_one())


def driver_of(connection: Connection) -> Driver:
    return cast(Driver, connection.connection.driver_connection)


def _parsed(address: str) -> dict[str, Any]:
    """Its error quotes nothing, and no piece of a password is ever taken for a host or a port, which errors name."""
    credentials, _, _ = address.rpartition("@")
    if not {"@", "/"} & set(credentials):
        with suppress(psycopg.Error, UnicodeError):
            options = conninfo_to_dict(f"postgresql://{address}")
            if not str(options.get("port", "")).strip("0123456789,"):
                return options
    raise Invalid(
        "database_url is not a PostgreSQL URL such as postgresql://user:password@host:5432/database. "
        "In a password, write @ as %40, / as %2F, % as %25 and a space as %20."
    )


def _cause(error: BaseException | None) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
