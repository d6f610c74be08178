"""The catalog's connection: its transactions, its locks and its migrations."""

import json
import re
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import Connection, exc, inspect, text

from storage.errors import StorageError
from storage.sqlite import Sqlite

if TYPE_CHECKING:
    from storage.postgres import Postgres

T = TypeVar("T")

MIGRATIONS = Path(__file__).parent / "migrations"
SCHEMA_VERSION = "0006"
VERSION_TABLE = "alembic_version"

# SQLSTATE's classes for a bad value, and for one past a limit, such as a name too long for an index.
REFUSED_VALUE = ("22", "54")
_ESCAPE = re.compile(r"\\(u0000|.)")


class Unstorable(StorageError, ValueError):
    """The fault is in a value that was given, and not in the database."""


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    """UTC without a zone, which is how SQLite gives times back."""
    return datetime.now(UTC).replace(tzinfo=None)


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Database:
    def __init__(
        self,
        location: Path | str,
        before_migration: Callable[[Connection], None] | None = None,
        *,
        migrate: bool = True,
    ) -> None:
        """`location` is a SQLite file's path, or a PostgreSQL URL.

        `before_migration` gets the connection that is about to upgrade an older schema. If it raises,
        nothing is upgraded. Without `migrate`, the schema is neither made nor checked.
        """
        self._backend = _backend(location)
        self._writer = threading.Lock()
        self.shared = self._backend.shared  # whether other processes may be using it
        self.unerased = False  # whether `erase_deleted` was held up, and should be called again
        try:
            if migrate:
                self._migrate(before_migration)
        except BaseException:
            self.close()
            raise

    @property
    def revision(self) -> int:
        """Rises after each write, by any process, that may have changed a list of documents."""
        with self._explained():
            return self._backend.revision()

    def changed_since(self, revision: int) -> set[str] | None:
        """The ids of the documents that may have changed, if that is known."""
        return self._backend.changed_since(revision) if isinstance(self._backend, Sqlite) else None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """All that is read in the block is of one moment."""
        with self._explained(), self._backend.read() as connection:
            yield connection

    @contextmanager
    def write(self, *, lists: bool = True) -> Iterator[Connection]:
        """One at a time. `lists=False` promises to change no collection, document or content."""
        with self._writer, self._explained(), self._backend.write(lists) as connection:
            yield connection

    @contextmanager
    def hold(self, name: str, number: int = 0, *, wait: bool = True) -> Iterator[bool]:
        """Keeps other processes out of a block of the same name and number. Not for use inside `write`.

        Gives False if one is in it and `wait` is off. It does nothing unless the database is shared.
        """
        with self._explained(), self._backend.hold(name, number, wait) as held:
            yield held

    def erase_deleted(self) -> None:
        """Remove the last copies of deleted rows from memory and from the disk."""
        self._backend.engine.clear_compiled_cache()  # it keeps the values of each statement's first use
        with self._writer, self._explained():
            self.unerased = not self._backend.erase_deleted()

    def close(self) -> None:
        self._backend.engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exc.IntegrityError:
            raise
        except OverflowError as error:  # SQLite's
            raise Unstorable("A number is too large.") from error
        except exc.TimeoutError as error:
            raise StorageError(f"{self._backend.name} is too busy. Try again.") from error
        except exc.DBAPIError as error:
            cause = error.orig.args[0] if error.orig and error.orig.args else error.orig
            if isinstance(cause, dict):  # PostgreSQL's other fields can quote a row
                if cause.get("C", "").startswith(REFUSED_VALUE):
                    raise Unstorable("A name is too long for PostgreSQL, or a number too large.") from None
                raise StorageError(f"{self._backend.name} cannot be used: {cause['M']}.") from None
            raise StorageError(f"{self._backend.name} cannot be used: {cause}.") from error

    def _migrate(self, before_migration: Callable[[Connection], None] | None) -> None:
        self._refuse_if_newer(self._backend.peek_version())
        with self.write(lists=False) as connection:
            version = version_of(connection)
            self._refuse_if_newer(version)
            if version != SCHEMA_VERSION:
                if version is not None and before_migration:
                    before_migration(connection)
                upgrade(connection, SCHEMA_VERSION)
            self._backend.prepare(connection)

    def _refuse_if_newer(self, version: str | None) -> None:
        if version is not None and version > SCHEMA_VERSION:
            raise StorageError(
                f"{self._backend.name} was made by a newer Footnote, and was left untouched. "
                "Upgrade Footnote to open it."
            )


class SharedLock:
    """Keeps out other threads, and the other processes of a shared database."""

    def __init__(self, database: Database, name: str) -> None:
        self._hold = partial(database.hold, name)
        self._threads = threading.Lock()

    def __enter__(self) -> None:
        with ExitStack() as held:
            held.enter_context(self._threads)
            held.enter_context(self._hold())
            self._held = held.pop_all()

    def __exit__(self, *_exception: object) -> None:
        self._held.close()


def _backend(location: Path | str) -> "Sqlite | Postgres":
    options: dict[str, Any] = {
        "hide_parameters": True,  # or errors, and so logs, would quote documents
        "json_serializer": partial(json.dumps, ensure_ascii=False),
    }
    if isinstance(location, Path):
        return Sqlite(location, **options)
    from storage.postgres import Postgres

    return Postgres(location, **options | {"json_serializer": _json_without_nul})


def _json_without_nul(value: object) -> str:
    """PostgreSQL would store it, and then fail in every statement that looks into the column."""
    written = json.dumps(value, ensure_ascii=False)
    if "\\u0000" not in written:
        return written
    return _ESCAPE.sub(lambda found: "\ufffd" if found[1] == "u0000" else found[0], written)


def version_of(sql: Connection) -> str | None:
    """None for an empty catalog."""
    if not inspect(sql).has_table(VERSION_TABLE):
        return None
    version: str | None = sql.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return version


def upgrade(connection: Connection, version: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, version)
