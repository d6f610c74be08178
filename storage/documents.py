"""Documents: a name in a collection, pointing at a content."""

import threading
import time
from bisect import insort
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from datetime import datetime
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    case,
    delete,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from storage.database import Database, batches, new_id, now
from storage.records import Records
from storage.schema import collections, contents, documents
from storage.synced import leave_out_file_of, left_out_among, rename_left_out_members

T = TypeVar("T")

ROWS_A_TURN = 250
TURN_SECONDS = 0.01
MOST_LISTED = 16  # collections whose documents are kept in memory


def in_turns(items: Sequence[T], size: int = ROWS_A_TURN) -> Iterator[Sequence[T]]:
    """Batches for a transaction each. A lock is not fair, so waiting writers need the pause to get it."""
    for number, some in enumerate(batches(items, size)):
        if number:
            time.sleep(TURN_SECONDS)
        yield some


class DocumentRecord(NamedTuple):
    """The first fields describe the latest upload; from `served_id` on, the version that is searched."""

    id: str
    name: str
    collection: str
    parent_id: str | None
    added_at: datetime
    content_id: int
    status: str
    error: str | None
    warnings: list[str]
    scans: int
    served_id: int
    sha256: str
    pages: int
    passages: int
    embedder: str | None
    chunker_version: str | None
    reader_version: int | None
    found_about: str | None = None  # JSON, as is the next; `Library.about` joins them
    corrections: str | None = None
    origin: str | None = None  # JSON
    unheard: int = 0  # seconds of the latest upload that wait to be transcribed
    seconds: float | None = None


class Put(NamedTuple):
    document_id: str
    replaced: bool  # whether the name had other bytes
    freed: tuple[int, ...] | None = ()  # the contents that the name may have let go; None if members went too


_latest = contents.alias("latest")
_child = documents.alias("child")
_served = contents.alias("served")
SERVED_ID = func.coalesce(documents.c.previous_content_id, documents.c.content_id)  # what is searched
_RECORDS = (
    select(
        documents.c.id,
        documents.c.name,
        collections.c.name,
        documents.c.parent_id,
        documents.c.added_at,
        *(_latest.c[column] for column in ("id", "status", "error", "warnings", "scans")),
        *(
            _served.c[column]
            for column in (
                "id",
                "sha256",
                "pages",
                "passages",
                "embedder",
                "chunker_version",
                "reader_version",
                "about",
            )
        ),
        documents.c.corrections,
        documents.c.origin,
        _latest.c.unheard,
        _served.c.seconds,
    )
    .join_from(documents, collections)
    .join(_latest, _latest.c.id == documents.c.content_id)
    .join(_served, _served.c.id == SERVED_ID)
)


class _Listed(NamedTuple):
    revision: int
    records: Records


class DocumentStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listed: dict[str, _Listed] = {}  # the one that was last asked for comes last
        self._listing = threading.RLock()

    def in_collection(self, collection_id: str) -> list[DocumentRecord]:
        return list(self.listed(collection_id))

    def listed(self, collection_id: str) -> Records:
        """Kept, since every question asks. A list or a record that is unchanged stays the same object."""
        revision = self._database.revision
        with self._listing:
            kept = self._listed.pop(collection_id, None)
            if kept is None or kept.revision != revision:
                changed = self._database.changed_since(kept.revision) if kept else None
                if kept and changed is not None:
                    records = self._updated(collection_id, kept.records, changed)
                else:
                    records = Records(self._select(documents.c.collection_id == collection_id))
                    if kept:
                        records = kept.records if records == kept.records else kept.records.like(records)
                kept = _Listed(revision, records)
            self._listed[collection_id] = kept
            if len(self._listed) > MOST_LISTED:
                del self._listed[next(iter(self._listed))]
            return kept.records

    def _updated(self, collection_id: str, records: Records, changed: Set[str]) -> Records:
        if not changed:
            return records
        # Written so that SQLite goes by the ids, and not through the whole collection.
        is_here = documents.c.collection_id.concat("") == collection_id
        fresh = self._select(is_here, documents.c.id.in_(changed))
        updated = [each for each in records if each.id not in changed]
        if not fresh and len(updated) == len(records):
            return records
        for record in fresh:
            insort(updated, record, key=attrgetter("name"))
        return records.like(updated)

    def forget_listings(self) -> None:
        """They hold the titles and names of documents that may have been deleted since."""
        with self._listing:
            for collection_id, kept in list(self._listed.items()):
                if self._database.changed_since(kept.revision) is None:
                    del self._listed[collection_id]
                else:
                    self.listed(collection_id).forget_others()

    def find(self, document_id: str) -> DocumentRecord | None:
        found = self._select(documents.c.id == document_id)
        return found[0] if found else None

    def find_all(self, ids: Sequence[str]) -> dict[str, DocumentRecord]:
        return {each.id: each for some in batches(ids) for each in self._select(documents.c.id.in_(some))}

    def put_all(self, collection_id: str, files: Mapping[str, tuple[str, int]]) -> dict[str, Put]:
        """`put` for each name, with its hash and size, in one step."""
        with self._database.write() as sql:
            return _put(sql, collection_id, files, parent_id=None)

    def put(self, collection_id: str, name: str, sha256: str, size: int, origin: str | None = None) -> Put:
        """Point the name at these bytes, which are queued if they are new or failed before."""
        with self._database.write() as sql:
            put = _put(sql, collection_id, {name: (sha256, size)}, parent_id=None)[name]
            if origin:
                sql.execute(update(documents).filter_by(id=put.document_id).values(origin=origin))
            return put

    def latest_hashes(self, collection_id: str, names: Sequence[str]) -> dict[str, str]:
        query = (
            select(documents.c.name, contents.c.sha256)
            .join(contents, documents.c.content_id == contents.c.id)
            .where(documents.c.collection_id == collection_id, documents.c.name.in_(names))
        )
        with self._database.read() as sql:
            return {row.name: row.sha256 for row in sql.execute(query)}

    def replacing_containers(self, content_ids: Sequence[int]) -> set[int]:
        """Those for which `packed` gives any document, although they have no members."""
        query = select(documents.c.content_id).where(
            documents.c.content_id.in_(content_ids),
            ~documents.c.unpacked,
            exists().where(_child.c.parent_id == documents.c.id),
        )
        with self._database.read() as sql:
            return set(sql.scalars(query))

    def packed(self, content_id: int, has_members: bool) -> list[str]:
        """The uploaded documents of this content that have yet to get its members, or lose others.

        Members of members are in the same flat list, so only uploaded documents have children.
        """
        query = select(documents.c.id).filter_by(content_id=content_id, parent_id=None, unpacked=False)
        if not has_members:  # most files: there is nothing to do unless one replaces a container
            query = query.where(exists().where(_child.c.parent_id == documents.c.id))
        with self._database.read() as sql:
            return list(sql.scalars(query))

    def adopt(
        self, content_id: int, parent_id: str, members: Mapping[str, tuple[str, int]]
    ) -> list[str] | None:
        """Make documents of some members (name: hash, size), and give their ids.

        None if the parent has been deleted or replaced meanwhile.
        """
        with self._database.write() as sql:
            parent = sql.execute(select(documents).filter_by(id=parent_id, content_id=content_id)).first()
            if parent is None:
                return None
            files = {f"{parent.name}/{name}": file for name, file in members.items()}
            for name in left_out_among(sql, parent.collection_id, list(files)):
                del files[name]
            # An upload of a member's name may be somebody's only copy.
            uploads = select(documents.c.name).filter_by(collection_id=parent.collection_id, parent_id=None)
            for name in sql.scalars(uploads.where(documents.c.name.in_(list(files)))).all():
                path = PurePosixPath(name)
                files[str(path.with_stem(f"{path.stem} (unpacked)"))] = files.pop(name)
            return [put.document_id for put in _put(sql, parent.collection_id, files, parent_id).values()]

    def members(self, parent_id: str) -> list[str]:
        with self._database.read() as sql:
            return list(sql.scalars(select(documents.c.id).filter_by(parent_id=parent_id)))

    def mark_unpacked(self, content_id: int, parent_id: str) -> None:
        change = update(documents).filter_by(id=parent_id, content_id=content_id).values(unpacked=True)
        with self._database.write() as sql:
            sql.execute(change)

    def unpack_again(self, document_id: str) -> None:
        is_it = documents.c.id == document_id
        content = select(contents.c.sha256, contents.c.size).join(
            documents, documents.c.content_id == contents.c.id
        )
        with self._database.write() as sql:
            sql.execute(update(documents).where(is_it).values(unpacked=False))
            _queue_contents(
                sql, {row.sha256: row.size for row in sql.execute(content.where(is_it))}, unpack=True
            )

    def delete_members(self, ids: Sequence[str]) -> None:
        """One that an upload has replaced meanwhile is no member now, and stays."""
        with self._database.write() as sql:
            sql.execute(delete(documents).where(documents.c.id.in_(ids), documents.c.parent_id.is_not(None)))

    def unknown_hashes(self, hashes: Set[str]) -> Set[str]:
        with self._database.read() as sql:
            return hashes - set(sql.scalars(select(contents.c.sha256).where(contents.c.sha256.in_(hashes))))

    def rename(self, document_id: str, name: str) -> bool:
        """With its members, whose names begin with its own. False if a name is taken."""
        try:
            with self._database.write() as sql:
                old = sql.scalar(select(documents.c.name).filter_by(id=document_id)) or ""
                is_moved = or_(documents.c.id == document_id, documents.c.parent_id == document_id)
                moved = literal(name).concat(func.substr(documents.c.name, len(old) + 1))
                sql.execute(update(documents).where(is_moved).values(name=moved))
                rename_left_out_members(sql, document_id, old, name)
        except IntegrityError:
            return False
        return True

    def correct(self, document_id: str, change: Callable[[str | None], str | None]) -> None:
        """`change` makes the new corrections of the stored ones. No other write comes between."""
        with self._database.write() as sql:
            old = sql.scalar(select(documents.c.corrections).filter_by(id=document_id))
            sql.execute(update(documents).filter_by(id=document_id).values(corrections=change(old)))

    def delete(self, document_id: str, leave_out: bool = False) -> None:
        """With `leave_out`, the folders that it came from do not bring it back."""
        with self._database.write() as sql:
            if leave_out:
                leave_out_file_of(sql, document_id)
            sql.execute(delete(documents).filter_by(id=document_id))

    def delete_all(self, collection_id: str, ids: Sequence[str]) -> None:
        for some in in_turns(ids):
            with self._database.write() as sql:
                sql.execute(
                    delete(documents).filter_by(collection_id=collection_id).where(documents.c.id.in_(some))
                )

    def _select(self, *conditions: ColumnElement[bool]) -> list[DocumentRecord]:
        with self._database.read() as sql:
            rows = sql.execute(_RECORDS.where(*conditions)).all()
        # Here, since a database server would sort by its own locale.
        return sorted(map(DocumentRecord._make, rows), key=attrgetter("name"))


def _put(
    sql: Connection, collection_id: str, files: Mapping[str, tuple[str, int]], parent_id: str | None
) -> dict[str, Put]:
    """`files` gives each name's hash and size. The number of statements does not grow with them."""
    queued = _queue_contents(sql, dict(files.values()), unpack=parent_id is None)
    served_id = case((contents.c.passages > 0, contents.c.id)).label("served_id")
    rows = sql.execute(
        select(
            documents.c.name,
            documents.c.id,
            documents.c.content_id,
            documents.c.previous_content_id,
            served_id,
        )
        .join(contents, contents.c.id == SERVED_ID)
        .where(documents.c.collection_id == collection_id, documents.c.name.in_(files))
    )
    existing = {row.name: row for row in rows}
    puts, added, changed, emptied = {}, [], [], []
    for name, (sha256, _) in files.items():
        content = queued[sha256]
        values = {"content_id": content.id, "parent_id": parent_id, "unpacked": False}
        if old := existing.get(name):
            freed = old.content_id, old.previous_content_id or old.content_id
            puts[name] = Put(old.id, old.content_id != content.id, freed)
            previous_id = None if content.passages else old.served_id
            changed.append(values | {"old_id": old.id, "previous_content_id": previous_id})
            # An archive that is replaced by a plain file that was read before loses its members here.
            if content.passages and not content.members:
                emptied.append(old.id)
        else:
            puts[name] = Put(new_id(), replaced=False)
            added.append(values | {"id": puts[name].document_id, "name": name})
    if added:
        sql.execute(insert(documents).values(collection_id=collection_id, added_at=now()), added)
    if changed:
        sql.execute(update(documents).where(documents.c.id == bindparam("old_id")), changed)
    if emptied and sql.execute(delete(documents).where(documents.c.parent_id.in_(emptied))).rowcount:
        return {name: put._replace(freed=None) for name, put in puts.items()}
    return puts


def _queue_contents(sql: Connection, sizes: Mapping[str, int], unpack: bool) -> dict[str, Any]:
    """The contents' rows, by hash."""
    columns = (contents.c[name] for name in ("id", "sha256", "status", "passages", "members"))
    query = select(*columns).where(contents.c.sha256.in_(sizes))
    known = {row.sha256: row for row in sql.execute(query)}
    again = [
        row.id
        for row in known.values()
        if row.status == "failed" or (unpack and row.members and row.status != "reading")
    ]
    if again:
        sql.execute(update(contents).where(contents.c.id.in_(again)).values(status="queued", error=None))
    if new := [{"sha256": sha256, "size": size} for sha256, size in sizes.items() if sha256 not in known]:
        sql.execute(insert(contents).values(status="queued", warnings=[], pages=0, passages=0), new)
        known = {row.sha256: row for row in sql.execute(query)}
    return known
