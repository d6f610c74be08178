"""The catalog on a PostgreSQL server, which several processes may share.

It behaves as SQLite does: one write at a time, and each read sees one moment. Locks belong to a connection,
so the server frees those of a process that dies.
"""

import socket
import ssl
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import pg8000
from sqlalchemy import URL, Connection, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from storage.errors import StorageError

CONNECT_SECONDS = 10
ANSWER_SECONDS = 600  # a write may wait for another process to store a huge document
# The server notices within half a minute that a machine is gone, and frees its locks.
SESSION = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
SSL_MODES = ("disable", "prefer", "require", "verify-full")
FORM = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


class Postgres:
    shared = True
    name = "The PostgreSQL database at DATABASE_URL"

    def __init__(self, url: str, **options: Any) -> None:
        self._thread = threading.local()
        self._prepared = False
        self.engine = create_engine(
            "postgresql+pg8000://",
            creator=partial(_connect, _parsed(url)),
            pool_pre_ping=True,
            max_overflow=15,
            **options,
        )
        self.engine.dialect.use_insertmanyvalues_wo_returning = True  # or each row is a round trip

    def peek_version(self) -> None:
        """Connecting changes nothing here, so there is no need to look first."""

    def prepare(self, connection: Connection) -> None:
        """This table is between the processes and no part of the library, so it is outside the schema."""
        connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS sharing AS SELECT 0::bigint AS revision")
        self._prepared = True

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield connection

    @contextmanager
    def write(self, lists: bool) -> Iterator[Connection]:
        with self._own_connection() as connection, connection.begin():
            connection.exec_driver_sql(
                f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({_key('write', 0)})"
            )
            yield connection
            if lists and self._prepared:
                connection.exec_driver_sql("UPDATE sharing SET revision = revision + 1")

    def revision(self) -> int:
        with self.engine.connect() as connection:
            return int(_ask(connection, "revision FROM sharing"))

    @contextmanager
    def hold(self, name: str, number: int, wait: bool) -> Iterator[bool]:
        key = _key(name, number)
        with self._own_connection() as connection:
            held = _ask(connection, f"pg_{'' if wait else 'try_'}advisory_lock({key})") is not False
            try:
                yield held
            finally:
                try:
                    if held and not connection.invalidated:
                        _ask(connection, f"pg_advisory_unlock({key})")
                except DBAPIError:
                    connection.invalidate()  # closing it frees the lock too

    def erase_deleted(self) -> bool:
        """The server's own vacuum does this."""
        return True

    @contextmanager
    def _own_connection(self) -> Iterator[Connection]:
        """A thread writes through the connection that holds its locks, so it cannot write without them."""
        if connection := getattr(self._thread, "connection", None):
            if connection.invalidated:
                raise StorageError(f"{self.name} cannot be used: the connection was lost.")
            yield connection
            return
        with self.engine.connect() as self._thread.connection:
            try:
                yield self._thread.connection
            finally:
                self._thread.connection = None


def _key(name: str, number: int) -> str:
    return f"{zlib.crc32(name.encode()) >> 1}, {number:d}"


def _ask(connection: Connection, expression: str) -> Any:
    """Outside any transaction."""
    try:
        return connection.exec_driver_sql(f"SELECT {expression}").scalar()
    finally:
        connection.rollback()


def _parsed(text: str) -> URL:
    """No message repeats the address, which holds a password."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise StorageError(f"DATABASE_URL must have the form {FORM}.") from None
    if url.get_backend_name() not in ("postgresql", "postgres") or not (url.username and url.host):
        raise StorageError(f"DATABASE_URL must have the form {FORM}.")
    if url.query.keys() - {"sslmode", "sslrootcert"} or url.query.get("sslmode", "prefer") not in SSL_MODES:
        raise StorageError(f"DATABASE_URL takes only sslrootcert and sslmode ({', '.join(SSL_MODES)}).")
    return url


def _encryption(url: URL) -> ssl.SSLContext | bool | None:
    mode, authority = str(url.query.get("sslmode", "prefer")), url.query.get("sslrootcert")
    if mode == "verify-full" or (authority and mode != "disable"):
        return ssl.create_default_context(cafile=str(authority) if authority else None)
    return {"disable": False, "prefer": None, "require": True}[mode]


def _connect(url: URL) -> Any:
    try:
        with ExitStack() as failed:
            line = failed.enter_context(
                socket.create_connection((url.host, url.port or 5432), CONNECT_SECONDS)
            )
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            line.settimeout(ANSWER_SECONDS)
            connection = pg8000.Connection(
                url.username,
                host=url.host,
                database=url.database,
                password=url.password,
                sock=line,
                ssl_context=_encryption(url),
                application_name="footnote",
                startup_params=SESSION,
            )
            failed.pop_all()
    except OSError as error:
        raise StorageError(f"{Postgres.name} cannot be reached: {error.strerror or error}.") from error
    connection.autocommit = True  # `read` and `write` begin their own transactions
    # PostgreSQL's text cannot hold NUL. One character stands for it, so that positions stay right.
    connection.register_out_adapter(str, lambda text: text.replace("\0", "\ufffd"))
    return connection
