"""Synced folders, and what each file was like when it was last taken in."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, func, insert, select, update

from storage.database import Database, batches, new_id
from storage.schema import contents, documents, synced_files, synced_folders


class FolderRecord(NamedTuple):
    id: str
    collection_id: str
    owner_id: str
    path: str
    watched: bool
    synced_at: datetime | None
    problem: str | None
    can_confirm: bool
    skipped: list[dict[str, Any]]
    identity: str | None
    mounts: list[str]
    taking: list[str] | None  # name, hash and stamp


class Entry(NamedTuple):
    """A document, by its latest upload."""

    id: str
    name: str
    parent_id: str | None
    sha256: str
    size: int


class Claim(NamedTuple):
    """A folder's word that a document is one of its files."""

    folder_id: str
    document_id: str
    sha256: str
    stamp: str


_ENTRIES = select(
    documents.c.id, documents.c.name, documents.c.parent_id, contents.c.sha256, contents.c.size
).join_from(documents, contents, contents.c.id == documents.c.content_id)


class SyncStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def where(self, **equal: str | bool) -> list[FolderRecord]:
        with self._database.read() as sql:
            rows = sql.execute(select(synced_folders).filter_by(**equal))
            return sorted(map(FolderRecord._make, rows), key=lambda folder: folder.path)

    def ensure(self, collection_id: str, path: str, owner_id: str) -> str:
        key = {"collection_id": collection_id, "path": path}
        with self._database.write(lists=False) as sql:
            found = sql.scalar(select(synced_folders.c.id).filter_by(**key))
            if found is None:
                found = new_id()
                blank = {"watched": False, "can_confirm": False, "skipped": [], "mounts": []}
                sql.execute(insert(synced_folders).values(id=found, owner_id=owner_id, **key, **blank))
            return found

    def change(self, folder_id: str, **values: Any) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(update(synced_folders).filter_by(id=folder_id).values(values))

    def delete(self, folder_id: str) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(delete(synced_folders).filter_by(id=folder_id))
        self._database.erase_deleted()

    def count_files(self, folder_id: str) -> int:
        with self._database.read() as sql:
            return sql.scalar(select(func.count()).where(synced_files.c.folder_id == folder_id)) or 0

    def entries(self, collection_id: str, name: str | None = None) -> list[Entry]:
        query = _ENTRIES.where(documents.c.collection_id == collection_id)
        with self._database.read() as sql:
            rows = sql.execute(query if name is None else query.where(documents.c.name == name)).all()
        return list(map(Entry._make, rows))

    def claims(self, collection_id: str) -> list[Claim]:
        """Those of all the collection's folders."""
        query = select(synced_files).join(synced_folders).filter_by(collection_id=collection_id)
        with self._database.read() as sql:
            return list(map(Claim._make, sql.execute(query).all()))

    def record(
        self, folder_id: str, claims: Mapping[str, Claim], released: Collection[str], taking: list[str] | None
    ) -> None:
        """In one step. Both are by document id. A document that has been deleted meanwhile is left out."""
        with self._database.write(lists=False) as sql:
            if not sql.execute(update(synced_folders).filter_by(id=folder_id).values(taking=taking)).rowcount:
                return
            of_folder = delete(synced_files).filter_by(folder_id=folder_id)
            for some in batches([*claims, *released]):
                sql.execute(of_folder.where(synced_files.c.document_id.in_(some)))
            for some in batches(list(claims)):
                alive = sql.scalars(select(documents.c.id).where(documents.c.id.in_(some))).all()
                if alive:
                    sql.execute(insert(synced_files), [claims[each]._asdict() for each in alive])
