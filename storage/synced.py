"""Synced folders, and what each file was like when it was last taken in."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, delete, exists, func, insert, or_, select, update

from storage.database import Database, batches, new_id
from storage.schema import contents, documents, left_out_files, synced_files, synced_folders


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
    taking: list[str] | None  # the name, hash and stamp of each file in turn


class DocumentEntry(NamedTuple):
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


def being_taken(taking: list[str] | None) -> list[tuple[str, ...]]:
    return [tuple(each) for each in batches(taking or [], 3)]


def leave_out_file_of(sql: Connection, document_id: str) -> None:
    """In the transaction that deletes the document, so that no sync can come between."""
    query = _ENTRIES.add_columns(documents.c.collection_id)
    if (entry := sql.execute(query.where(documents.c.id == document_id)).first()) is None:
        return
    file = sql.execute(query.where(documents.c.id == (entry.parent_id or entry.id))).one()
    claims = select(synced_files.c.folder_id).filter_by(document_id=file.id, sha256=file.sha256)
    claiming = set(sql.scalars(claims))
    for folder in sql.execute(select(synced_folders).filter_by(collection_id=file.collection_id)).all():
        if folder.id in claiming or (file.name, file.sha256) in [
            each[:2] for each in being_taken(folder.taking)
        ]:
            _leave_out(sql, folder.id, entry.name, entry.sha256)


def left_out_among(sql: Connection, collection_id: str, names: Collection[str]) -> set[str]:
    query = select(left_out_files.c.name).join(synced_folders).filter_by(collection_id=collection_id)
    return set(sql.scalars(query.where(left_out_files.c.name.in_(names))))


def rename_left_out_members(sql: Connection, document_id: str, old_name: str, name: str) -> None:
    folders = select(synced_files.c.folder_id).filter_by(document_id=document_id)
    for row in sql.execute(select(left_out_files).where(left_out_files.c.folder_id.in_(folders))).all():
        if row.name.startswith(f"{old_name}/"):
            _bring_back(sql, row.folder_id, [row.name])
            _leave_out(sql, row.folder_id, name + row.name.removeprefix(old_name), row.sha256)


def _leave_out(sql: Connection, folder_id: str, name: str, sha256: str) -> None:
    _bring_back(sql, folder_id, [name])
    sql.execute(insert(left_out_files).values(folder_id=folder_id, name=name, sha256=sha256))


def _bring_back(sql: Connection, folder_id: str, names: Collection[str]) -> None:
    for some in batches(list(names)):
        sql.execute(
            delete(left_out_files).filter_by(folder_id=folder_id).where(left_out_files.c.name.in_(some))
        )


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

    def entries(self, collection_id: str, names: Collection[str] | None = None) -> list[DocumentEntry]:
        query = _ENTRIES.where(documents.c.collection_id == collection_id)
        with self._database.read() as sql:
            rows = sql.execute(query if names is None else query.where(documents.c.name.in_(names))).all()
        return list(map(DocumentEntry._make, rows))

    def claims(self, collection_id: str) -> list[Claim]:
        """Those of all the collection's folders."""
        query = select(synced_files).join(synced_folders).filter_by(collection_id=collection_id)
        with self._database.read() as sql:
            return list(map(Claim._make, sql.execute(query).all()))

    def record(
        self, folder_id: str, claims: Mapping[str, Claim], released: Collection[str], taking: list[str] | None
    ) -> None:
        """In one step. Both are by document id. A document that has been deleted meanwhile is skipped."""
        with self._database.write(lists=False) as sql:
            if not sql.execute(update(synced_folders).filter_by(id=folder_id).values(taking=taking)).rowcount:
                return
            of_folder = delete(synced_files).filter_by(folder_id=folder_id)
            for some in batches([*claims, *released]):
                sql.execute(of_folder.where(synced_files.c.document_id.in_(some)))
            for some in batches(list(claims)):
                query = select(documents.c.id, documents.c.name).where(documents.c.id.in_(some))
                if alive := sql.execute(query).all():
                    sql.execute(insert(synced_files), [claims[each.id]._asdict() for each in alive])
                    _bring_back(sql, folder_id, [each.name for each in alive])

    def left_out(self, folder_id: str) -> dict[str, str]:
        """The hashes of the files whose documents the user removed, by name."""
        with self._database.read() as sql:
            rows = sql.execute(select(left_out_files).filter_by(folder_id=folder_id))
            return {row.name: row.sha256 for row in rows}

    def leave_out(self, folder_id: str, name: str, sha256: str, old_name: str) -> None:
        with self._database.write(lists=False) as sql:
            _bring_back(sql, folder_id, [old_name])
            _leave_out(sql, folder_id, name, sha256)

    def bring_back(self, folder_id: str, names: Collection[str]) -> None:
        with self._database.write(lists=False) as sql:
            _bring_back(sql, folder_id, names)

    def drop_superseded(self, failing_id: int | None = None) -> bool:
        """Synced files that cannot be read lose their earlier versions and members. True if any did.

        `failing_id` is a content that is about to be marked as failed.
        """
        file, member = documents.alias("file"), documents.alias("member")
        latest = contents.alias("latest")
        is_synced = (
            select(synced_files)
            .join(file, file.c.id == synced_files.c.document_id)
            .join(latest, and_(latest.c.id == file.c.content_id, latest.c.sha256 == synced_files.c.sha256))
            .where(synced_files.c.document_id == func.coalesce(documents.c.parent_id, documents.c.id))
            .exists()
        )
        has_old_members = and_(~documents.c.unpacked, exists().where(member.c.parent_id == documents.c.id))
        failed = select(contents.c.id).where(contents.c.status == "failed")
        query = select(documents.c.id).where(
            documents.c.content_id == failing_id if failing_id else documents.c.content_id.in_(failed),
            or_(documents.c.previous_content_id.is_not(None), has_old_members),
            is_synced,
        )
        with self._database.read() as sql:
            ids = sql.scalars(query).all()
        for some in batches(ids):
            with self._database.write() as sql:
                sql.execute(delete(documents).where(documents.c.parent_id.in_(some)))
                sql.execute(
                    update(documents).where(documents.c.id.in_(some)).values(previous_content_id=None)
                )
        return bool(ids)
