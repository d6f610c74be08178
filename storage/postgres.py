"""The catalog on a PostgreSQL server, which several processes may share.

It behaves as SQLite does: one write at a time, and each read sees one moment. Locks belong to a connection,
so the server frees those of a process that dies.
"""

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import Connection, create_engine
from sqlalchemy.exc import DBAPIError

from storage.errors import StorageError
from storage.postgres_address import parse
from storage.postgres_connection import BEGIN_LOCKING, NAME, Session, connect


class Postgres:
    shared = True
    name = NAME

    def __init__(self, url: str, **options: Any) -> None:
        self._thread = threading.local()
        self._prepared = False
        self.engine = create_engine(
            "postgresql+pg8000://",
            creator=partial(connect, parse(url)),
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
            lock = f"SELECT pg_advisory_xact_lock({_key('write', 0)})"
            connection.exec_driver_sql(lock if _session(connection).pinned else f"{BEGIN_LOCKING}; {lock}")
            yield connection
            if lists and self._prepared:
                connection.exec_driver_sql("UPDATE sharing SET revision = revision + 1")

    def revision(self) -> int:
        with self.engine.connect() as connection:
            return int(_ask(connection, "SELECT revision FROM sharing"))

    @contextmanager
    def hold(self, name: str, number: int, wait: bool) -> Iterator[bool]:
        key = _key(name, number)
        with self._own_connection() as connection:
            session = _session(connection)
            was_pinned, session.pinned, held = session.pinned, True, False
            try:
                lock = f"SELECT pg_{'' if wait else 'try_'}advisory_lock({key})"
                held = _ask(connection, lock if was_pinned else f"{BEGIN_LOCKING}; {lock}") is not False
                yield held
            finally:
                session.pinned = was_pinned
                try:
                    if not connection.invalidated:
                        _ask(connection, f"SELECT pg_advisory_unlock({key})" if held else "SELECT 1")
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


def _session(connection: Connection) -> Session:
    session = connection.connection.dbapi_connection
    assert isinstance(session, Session)
    return session


def _ask(connection: Connection, statement: str) -> Any:
    """Ends the transaction that it ran in, if there is one."""
    try:
        return connection.exec_driver_sql(statement).scalar()
    finally:
        connection.rollback()
