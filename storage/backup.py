"""Writes a backup: a ZIP file of the catalog's rows, the original files, and a manifest with checksums.

Rows are JSON lines, so a backup of SQLite can be restored into PostgreSQL and the other way round.
"""

import base64
import hashlib
import json
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import BaseModel
from sqlalchemy import JSON, Connection, MetaData, StaticPool, Table, create_engine, event, exc, null, select

from storage import database
from storage.database import Database, version_of
from storage.disk import TEMPORARY, is_temporary, remove, removed_if_killed
from storage.errors import StorageError
from storage.schema import metadata

MANIFEST = "manifest.json"
SECRETS = {"evaluation_saved": ("webhook", "problem")}  # written as null; a problem may name the host
PASSING = frozenset({"tokens", "sign_in_attempts"})  # left out: a restore must not bring back a revoked token
PIECE = 1 << 20
ATTEMPTS = 10
ABANDONED_SECONDS = 3600.0

Snapshot = Callable[[], AbstractContextManager[Connection]]


class NoLibrary(StorageError):
    pass


class Manifest(BaseModel):
    format: str
    made_at: datetime
    rows: dict[str, int]
    members: dict[str, str]  # path: SHA-256
    lost: list[str]  # names of documents whose original file was missing or damaged


@contextmanager
def snapshot_of_file(catalog: Path, scratch: Path) -> Iterator[Connection]:
    """Of a copy, because a long read would keep a delete from emptying the write-ahead log.

    The copy loses its name while it is still empty, so it is gone however this process ends.
    """
    with ExitStack() as stack:
        handle, name = tempfile.mkstemp(dir=scratch, prefix=TEMPORARY, suffix=".part")
        stack.callback((copy := Path(name)).unlink, missing_ok=True)
        raw = stack.enter_context(os.fdopen(handle, "r+b", buffering=0))
        try:
            reader = stack.enter_context(closing(sqlite3.connect(copy)))
            with closing(sqlite3.connect(catalog)) as source, closing(sqlite3.connect(copy)) as target:
                target.execute("PRAGMA journal_mode=OFF")
                try:
                    copy.unlink()
                except PermissionError:  # Windows keeps the name of an open file
                    stack.enter_context(removed_if_killed(copy))
                source.backup(target)
            raw.seek(18)
            raw.write(b"\1\1")  # the header's way to say "no write-ahead log", which would need a name
            engine = create_engine(
                "sqlite://", creator=lambda: reader, poolclass=StaticPool, hide_parameters=True
            )
            yield stack.enter_context(engine.connect())
        except (sqlite3.Error, exc.DBAPIError) as error:
            cause = getattr(error, "orig", error)
            raise StorageError(f"The catalog {catalog} cannot be copied: {cause}.") from error


@contextmanager
def snapshot_of_server(url: str) -> Iterator[Connection]:
    with closing(Database(url, migrate=False)) as database, database.read() as sql:
        yield sql


def remove_abandoned(folder: Path) -> None:
    """What a power cut, or a backup of format 0001 or 0002 that was killed, left beside its target."""
    for path in filter(is_temporary, folder.glob(f"{TEMPORARY}*")):
        with suppress(OSError):
            inside = [each.name for each in path.glob("*")]
            is_ours = all(name.startswith("catalog.sqlite") for name in inside)
            if is_ours and time.time() - path.lstat().st_mtime > ABANDONED_SECONDS:
                remove(path)


def write_backup(file: IO[bytes], snapshot: Snapshot, originals: Path, *, secrets: bool = False) -> Manifest:
    """A file may be deleted between a snapshot and its copying. Then a newer snapshot takes over."""
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        members: dict[str, str] = {}
        missed: set[int] = set()
        for _ in range(ATTEMPTS):
            with snapshot() as sql:
                version = version_of(sql)
                if version is None:
                    raise NoLibrary("There is no library to back up: the catalog is empty.")
                tables = tables_of(version).tables
                before, missed = missed, _add_originals(archive, members, sql, tables["contents"], originals)
                if missed - before:  # only a file that two snapshots want is really lost
                    continue
                rows = {
                    name: _add_table(archive, members, sql, table, () if secrets else SECRETS.get(name, ()))
                    for name, table in tables.items()
                    if name not in PASSING
                }
                documents = tables["documents"].c
                lost = list(sql.scalars(select(documents.name).where(documents.content_id.in_(missed))))
            manifest = Manifest(
                format=version, made_at=datetime.now(UTC), rows=rows, members=members, lost=sorted(lost)
            )
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
            return manifest
    raise StorageError("Documents are being deleted faster than they can be backed up. Try again afterwards.")


def _add_originals(
    archive: ZipFile, members: dict[str, str], sql: Connection, contents: Table, folder: Path
) -> set[int]:
    """Gives the contents whose file is missing or damaged."""
    missed = set()
    for content_id, sha256 in sql.execute(select(contents.c.id, contents.c.sha256)).all():
        if (member := f"originals/{sha256}") in members:
            continue
        try:
            with (folder / sha256).open("rb") as original:
                if hashlib.file_digest(original, "sha256").hexdigest() == sha256:
                    original.seek(0)
                    members[member] = _add(archive, member, iter(partial(original.read, PIECE), b""))
                    continue
        except FileNotFoundError:
            pass
        missed.add(content_id)
    return missed


def _add_table(
    archive: ZipFile, members: dict[str, str], sql: Connection, table: Table, hidden: Iterable[str]
) -> int:
    """The first line names the columns."""
    columns = [null().label(column.name) if column.name in hidden else column for column in table.columns]
    count = 0

    def lines() -> Iterator[bytes]:
        nonlocal count
        yield _line(table.columns.keys())
        # Few at a time: one row may hold a whole book.
        for rows in sql.execute(select(*columns).execution_options(yield_per=50)).partitions():
            count += len(rows)
            yield b"".join(_line(list(row)) for row in rows)

    member = f"tables/{table.name}.jsonl"
    members[member] = _add(archive, member, lines())
    return count


def _add(archive: ZipFile, member: str, pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    with archive.open(member, "w", force_zip64=True) as target:
        for piece in pieces:
            digest.update(piece)
            target.write(piece)
    return digest.hexdigest()


def _line(values: list[Any]) -> bytes:
    return json.dumps(values, default=_as_text, separators=(",", ":")).encode() + b"\n"


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def known_versions() -> list[str]:
    """Oldest first. A migration's file begins with its version."""
    return sorted(path.name[:4] for path in (database.MIGRATIONS / "versions").glob("[0-9]*.py"))


def tables_of(version: str) -> MetaData:
    """Those of an earlier version are found by running its migrations on an empty database."""
    if version == database.SCHEMA_VERSION:
        return metadata
    if version not in known_versions():
        raise StorageError(
            f"The library has format {version}, from a newer Footnote, and was left untouched. "
            "Upgrade Footnote to use it."
        )
    tables = MetaData()
    event.listen(tables, "column_reflect", _keep_nulls)
    engine = create_engine("sqlite://")
    with engine.begin() as sql:
        database.upgrade(sql, version)
        tables.reflect(sql, only=lambda name, _: name != database.VERSION_TABLE)
    engine.dispose()
    return tables


def _keep_nulls(_inspector: object, _table: object, column: dict[str, Any]) -> None:
    if isinstance(column["type"], JSON):
        column["type"] = JSON(none_as_null=column["nullable"])
