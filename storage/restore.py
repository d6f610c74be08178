"""Checks a backup, unpacks it apart from the library, and puts it in the library's place."""

import base64
import hashlib
import json
import os
import re
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from pydantic import ValidationError
from sqlalchemy import Column, Connection, DateTime, LargeBinary, Table, delete, func, select, text, update
from sqlalchemy.exc import StatementError

from storage import database
from storage.accounts import LIBRARY_ID
from storage.backup import MANIFEST, PASSING, Manifest, known_versions, tables_of
from storage.database import Database
from storage.disk import sync_folder
from storage.errors import FolderInUse, StorageError
from storage.folder import DataFolder
from storage.index import shards
from storage.originals import hashes_in
from storage.schema import metadata, preferences

BATCH = 50  # rows
_MEMBER = re.compile(r"tables/\w+\.jsonl|originals/[0-9a-f]{64}", re.ASCII)
# What zipfile raises for damage, for encryption and for methods that it lacks.
_UNREADABLE = (BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)

Row = dict[str, Any]


class BadBackup(StorageError):
    def __init__(self, file: Path, why: str) -> None:
        super().__init__(f"{file} cannot be restored: {why}. Nothing was changed.")


def check(file: Path) -> Manifest:
    """Reads all of it, and writes nothing."""
    with _opened(file) as archive:
        try:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        except (KeyError, ValidationError):
            raise BadBackup(file, "it is not a Footnote backup") from None
        if manifest.format not in known_versions():
            raise BadBackup(file, f"it has format {manifest.format}, from a newer Footnote. Upgrade first")
        held = [name for name in archive.namelist() if name != MANIFEST]
        if odd := [name for name in held if name not in manifest.members or not _MEMBER.fullmatch(name)]:
            raise BadBackup(file, f"it holds {odd[0]!r}, which no backup does")
        tables = {f"tables/{name}.jsonl" for name in tables_of(manifest.format).tables if name not in PASSING}
        if absent := (manifest.members.keys() | tables) - set(held):
            raise BadBackup(file, f"it lacks {min(absent)}")
        for name, sha256 in manifest.members.items():
            with archive.open(name) as member:
                found = hashlib.file_digest(member, "sha256").hexdigest()  # type: ignore[call-overload]
            if found != sha256 or (name.startswith("originals/") and not name.endswith(found)):
                raise BadBackup(file, f"{name} is damaged, for its checksum is wrong")
    return manifest


def unpack(file: Path, manifest: Manifest, into: DataFolder) -> None:
    """Makes a data folder of a checked backup, in today's format."""
    into.originals.mkdir()
    with _opened(file) as archive, closing(Database(into.catalog, migrate=False)) as catalog:
        needed, free = sum(each.file_size for each in archive.infolist()), shutil.disk_usage(into.root).free
        if needed > free:
            raise BadBackup(file, f"it takes {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free")
        try:
            with catalog.write() as sql:
                database.upgrade(sql, manifest.format)
                for table in tables_of(manifest.format).sorted_tables:
                    if table.name not in PASSING:
                        with archive.open(f"tables/{table.name}.jsonl") as lines:
                            _fill(sql, table, _rows(table, lines))
        except (ValueError, KeyError, TypeError, StatementError) as error:
            raise BadBackup(file, f"its rows do not fit format {manifest.format}") from error
        with catalog.write() as sql:
            database.upgrade(sql, database.SCHEMA_VERSION)
            # Or it would share its points on a Qdrant server with the library that was backed up.
            sql.execute(delete(preferences).filter_by(key=LIBRARY_ID))
        for name in manifest.members:
            if name.startswith("originals/"):
                with archive.open(name) as member, (into.root / name).open("wb") as original:
                    shutil.copyfileobj(member, original)
                    original.flush()
                    os.fsync(original.fileno())


def replace_files(unpacked: DataFolder, folder: DataFolder) -> None:
    """Until the last step, which is one rename, the old library is whole."""
    _add_originals(unpacked, folder)
    for log in set(folder.catalog_files()) - {folder.catalog}:  # it must not be replayed into the new catalog
        log.unlink()
    folder.catalog_mark.unlink(missing_ok=True)  # the next start pairs them anew
    unpacked.catalog.replace(folder.catalog)
    sync_folder(folder.root)


def replace_on_server(unpacked: DataFolder, folder: DataFolder, url: str) -> None:
    """In one transaction. Tables that are not Footnote's stay."""
    with (
        closing(Database(unpacked.catalog)) as source,
        closing(Database(url)) as target,
        source.read() as rows,
        target.write() as sql,
    ):
        names = map(sql.dialect.identifier_preparer.format_table, metadata.sorted_tables)
        sql.execute(text(f"TRUNCATE {', '.join(names)}"))
        for table in metadata.sorted_tables:
            _fill(sql, table, map(dict, rows.execute(select(table)).mappings()))
        _add_originals(unpacked, folder)
        for table in metadata.sorted_tables:  # last, since a rollback would not undo it
            if (counter := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, counter.name)
                sql.execute(select(func.setval(sequence, func.max(counter))))


def require_idle_server(url: str) -> None:
    """Processes on other machines hold no lock on this one's folder."""
    others = text(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    with closing(Database(url, migrate=False)) as server, server.read() as sql:
        for _ in range(10):  # a connection that has just been closed is listed a moment longer
            if not sql.scalar(others):
                return
            time.sleep(0.1)
            sql.execute(select(func.pg_stat_clear_snapshot()))
    raise FolderInUse("The database has other connections.")


def set_aside(folder: DataFolder, into: Path, saved: Manifest | None) -> bool:
    """Copies the library's files that are not in the backup `saved`. False if there are none."""
    files = [] if saved else folder.catalog_files()
    files += (folder.originals / sha256 for sha256 in hashes_in(folder.originals))
    for path in files:
        name = path.relative_to(folder.root).as_posix()
        if not (saved and name in saved.members):
            (into / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, into / name)
    return into.exists()


def _add_originals(unpacked: DataFolder, folder: DataFolder) -> None:
    """Beside the old ones, which the old catalog still needs. The next start builds the index."""
    folder.originals.mkdir(exist_ok=True)
    for path in unpacked.originals.iterdir():
        shutil.move(path, folder.originals / path.name)
    sync_folder(folder.originals)
    shards.remove_all(folder.index)


@contextmanager
def _opened(file: Path) -> Iterator[ZipFile]:
    try:
        stream = file.open("rb")
    except OSError as error:
        raise BadBackup(file, str(error.strerror).lower()) from error
    try:
        with stream, ZipFile(stream) as archive:
            yield archive
    except _UNREADABLE as error:
        raise BadBackup(file, "it is damaged, or is not a Footnote backup") from error


def _rows(table: Table, lines: IO[bytes]) -> Iterator[Row]:
    names = json.loads(lines.readline())
    readers = [_reader(table.c[name]) for name in names]
    for line in lines:
        cells = zip(names, readers, json.loads(line), strict=True)
        yield {name: None if value is None else read(value) for name, read, value in cells}


def _reader(column: Column[Any]) -> Callable[[Any], Any]:
    kind = getattr(column.type, "impl", column.type)
    if isinstance(kind, DateTime):
        return datetime.fromisoformat
    return base64.b64decode if isinstance(kind, LargeBinary) else lambda value: value


def _fill(sql: Connection, table: Table, rows: Iterable[Row]) -> None:
    """A row may come before the one in its own table that it points at, so those links are made last."""
    own = [key.parent.name for key in table.foreign_keys if key.column.table is table]
    links = []
    sql.execute(delete(table))  # a migration may have put rows in
    rows = iter(rows)
    while some := list(islice(rows, BATCH)):
        for row in some:
            if pointing := {name: row[name] for name in own if row[name] is not None}:
                links.append(({key.name: row[key.name] for key in table.primary_key}, pointing))
        sql.execute(table.insert(), [row | dict.fromkeys(own) for row in some])
    for key, pointing in links:
        sql.execute(update(table).filter_by(**key).values(pointing))
