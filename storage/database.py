"""The catalog's connection: its settings, its transactions and its migrations."""

import json
import sqlite3
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError, IntegrityError

from storage.errors import StorageError

T = TypeVar("T")

MIGRATIONS = Path(__file__).parent / "migrations"
SCHEMA_VERSION = "0001"
PRAGMAS = (
    "journal_mode=WAL",
    "journal_size_limit=16000000",  # or the log stays as large as the largest document
    "foreign_keys=ON",
    "secure_delete=ON",
    "busy_timeout=30000",
)


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    """UTC without a zone, which is how SQLite gives times back."""
    return datetime.now(UTC).replace(tzinfo=None)


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer = threading.Lock()
        self.revision = 0  # rises after each write that may have changed a list of documents
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            max_overflow=-1,
            hide_parameters=True,  # or errors, and so logs, would quote documents
            json_serializer=partial(json.dumps, ensure_ascii=False),
        )
        event.listen(self._engine, "connect", _configure)
        # sqlite3 would begin a transaction only at the first write, and never for a migration.
        event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise StorageError(f"The catalog {self._path} cannot be used: {error.orig}.") from error

    @contextmanager
    def write(self, *, lists: bool = True) -> Iterator[Connection]:
        """`lists=False` promises to change no collection, document or content."""
        with self._writer:
            with self.read() as connection:
                yield connection
            self.revision += lists

    def erase_deleted(self) -> None:
        """Empty the write-ahead log, which still holds the pages of deleted rows."""
        with self._writer, self._engine.connect() as connection:
            connection.connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.write() as connection:
            version = None
            if inspect(connection).has_table("alembic_version"):
                version = connection.scalar(text("SELECT version_num FROM alembic_version"))
            if version == SCHEMA_VERSION:
                return
            if version is not None and version > SCHEMA_VERSION:
                raise StorageError(
                    f"The library in {self._path.parent} was made by a newer Footnote, and was left "
                    "untouched. Upgrade Footnote to open it."
                )
            from alembic import command
            from alembic.config import Config

            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, SCHEMA_VERSION)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own lower() knows only ASCII.
    connection.create_function("lower", 1, str.lower, deterministic=True)
