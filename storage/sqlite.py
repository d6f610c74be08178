"""The catalog in a file, which one process owns."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

from sqlalchemy import URL, Connection, create_engine, event

from storage.changes import Changes
from storage.disk import peek

BUSY_MILLISECONDS = 30_000
ERASE_MILLISECONDS = 2_000  # every writer waits meanwhile
PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",  # some builds default to less, which can lose a commit in a power cut
    "journal_size_limit=16000000",  # or the log stays as large as the largest document
    "foreign_keys=ON",
    "secure_delete=ON",
    f"busy_timeout={BUSY_MILLISECONDS}",
)


class Sqlite:
    shared = False

    def __init__(self, path: Path, **options: Any) -> None:
        self.name = f"The catalog {path}"
        self._path = path
        self._changes = Changes()
        self._is_watched = False
        self.engine = create_engine(URL.create("sqlite", database=str(path)), max_overflow=-1, **options)
        event.listen(self.engine, "connect", _configure)
        # sqlite3 would begin a transaction only at the first write, and never for a migration.
        event.listen(self.engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))

    def peek_version(self) -> str | None:
        rows = peek(self._path, "SELECT max(version_num) FROM alembic_version")
        return rows[0] if rows else None

    def prepare(self, connection: Connection) -> None:
        """With one process, the revision needs no table."""
        self._is_watched = True

    def read(self) -> AbstractContextManager[Connection]:
        return self.engine.begin()

    @contextmanager
    def write(self, lists: bool) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            if self._is_watched and "watched" not in connection.info:
                self._changes.watch(cast(sqlite3.Connection, connection.connection.driver_connection))
                connection.info["watched"] = True
            with connection.begin():
                yield connection
        self._changes.revision += lists

    def revision(self) -> int:
        return self._changes.revision

    def changed_since(self, revision: int) -> set[str] | None:
        return self._changes.since(revision) if self._is_watched else None

    def hold(self, name: str, number: int, wait: bool) -> AbstractContextManager[bool]:
        return nullcontext(True)

    def erase_deleted(self) -> bool:
        """Empty the write-ahead log, which still holds the pages of deleted rows."""
        with self.engine.connect() as connection:
            cursor = connection.connection.cursor()
            cursor.execute(f"PRAGMA busy_timeout={ERASE_MILLISECONDS}")
            try:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                return not cursor.fetchall()[0][0]  # a long read, such as a backup, holds it up
            except sqlite3.OperationalError:  # or a full disk does
                return False
            finally:
                cursor.execute(f"PRAGMA busy_timeout={BUSY_MILLISECONDS}")
                cursor.close()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own lower() knows only ASCII.
    connection.create_function("lower", 1, str.lower, deterministic=True)
