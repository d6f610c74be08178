"""Documents: a name in a collection, pointing at a content."""

from collections.abc import Mapping
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, delete, exists, func, insert, or_, select, update
from sqlalchemy.exc import IntegrityError

from storage.database import Database, new_id, now
from storage.schema import collections, contents, documents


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


class Put(NamedTuple):
    document_id: str
    replaced: bool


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
        *(_served.c[column] for column in ("id", "sha256", "pages", "passages", "embedder")),
    )
    .join_from(documents, collections)
    .join(_latest, _latest.c.id == documents.c.content_id)
    .join(_served, _served.c.id == SERVED_ID)
)


class DocumentStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listed: dict[str, tuple[int, list[DocumentRecord]]] = {}

    def in_collection(self, collection_id: str) -> list[DocumentRecord]:
        """Kept until the next change, since every question and every look at the page asks."""
        revision = self._database.revision
        current = {key: kept for key, kept in self._listed.items() if kept[0] == revision}
        if collection_id not in current:
            current[collection_id] = revision, self._select(documents.c.collection_id == collection_id)
            self._listed = current
        return list(current[collection_id][1])

    def find(self, document_id: str) -> DocumentRecord | None:
        found = self._select(documents.c.id == document_id)
        return found[0] if found else None

    def put(self, collection_id: str, name: str, sha256: str, size: int) -> Put:
        """Point the name at these bytes, which are queued if they are new or failed before."""
        with self._database.write() as sql:
            return _put(sql, collection_id, name, sha256, size, parent_id=None)

    def adopt(self, content_id: int, members: Mapping[str, tuple[str, int]]) -> bool:
        """Give each newly uploaded document of this content a document for each member (name: hash, size).

        Members of members are in the same flat list, so only uploaded documents have children.
        True if a content may have lost its last document.
        """
        parents = select(documents).filter_by(content_id=content_id, parent_id=None, unpacked=False)
        loosened = bool(members)
        if not members:  # most files: there is nothing to write unless one replaces a container
            children = exists().where(_child.c.parent_id == documents.c.id)
            with self._database.read() as sql:
                if sql.execute(parents.where(children)).first() is None:
                    return False
        with self._database.write() as sql:
            for parent in sql.execute(parents).all():
                kept = {
                    _put(sql, parent.collection_id, f"{parent.name}/{name}", *file, parent.id).document_id
                    for name, file in members.items()
                }
                for child in set(sql.scalars(select(documents.c.id).filter_by(parent_id=parent.id))) - kept:
                    sql.execute(delete(documents).filter_by(id=child))
                    loosened = True
                sql.execute(update(documents).filter_by(id=parent.id).values(unpacked=True))
        return loosened

    def rename(self, document_id: str, name: str) -> bool:
        """With its members, whose names begin with its own. False if a name is taken."""
        try:
            with self._database.write() as sql:
                old = sql.scalar(select(documents.c.name).filter_by(id=document_id)) or ""
                is_moved = or_(documents.c.id == document_id, documents.c.parent_id == document_id)
                for row in sql.execute(select(documents.c.id, documents.c.name).where(is_moved)).all():
                    moved = name + row.name.removeprefix(old)
                    sql.execute(update(documents).filter_by(id=row.id).values(name=moved))
        except IntegrityError:
            return False
        return True

    def delete(self, document_id: str) -> None:
        with self._database.write() as sql:
            sql.execute(delete(documents).filter_by(id=document_id))

    def _select(self, *conditions: ColumnElement[bool]) -> list[DocumentRecord]:
        with self._database.read() as sql:
            rows = sql.execute(_RECORDS.where(*conditions)).all()
        # Here, since a database server would sort by its own locale.
        return sorted(map(DocumentRecord._make, rows), key=attrgetter("name"))


def _put(
    sql: Connection, collection_id: str, name: str, sha256: str, size: int, parent_id: str | None
) -> Put:
    content_id, searchable = _queue_content(sql, sha256, size, unpack=parent_id is None)
    old = sql.execute(
        select(documents.c.id, case((contents.c.passages > 0, contents.c.id)).label("served_id"))
        .join(contents, contents.c.id == SERVED_ID)
        .where(documents.c.collection_id == collection_id, documents.c.name == name)
    ).first()
    values = {"content_id": content_id, "parent_id": parent_id, "unpacked": False}
    if old is None:
        document_id = new_id()
        add = insert(documents).values(id=document_id, collection_id=collection_id, name=name, added_at=now())
        sql.execute(add.values(values))
        return Put(document_id, replaced=False)
    values["previous_content_id"] = None if searchable else old.served_id
    sql.execute(update(documents).filter_by(id=old.id).values(values))
    # An archive that is replaced by a plain file that was read before loses its members here.
    if searchable and not sql.scalar(select(contents.c.members).filter_by(id=content_id)):
        sql.execute(delete(documents).filter_by(parent_id=old.id))
    return Put(old.id, replaced=True)


def _queue_content(sql: Connection, sha256: str, size: int, unpack: bool) -> tuple[int, bool]:
    """The content's id, and whether it has passages already."""
    known = sql.execute(select(contents).filter_by(sha256=sha256)).first()
    if known is None:
        values = {
            "sha256": sha256,
            "size": size,
            "status": "queued",
            "warnings": [],
            "pages": 0,
            "passages": 0,
        }
        return sql.execute(insert(contents).values(values).returning(contents.c.id)).scalar_one(), False
    if known.status == "failed" or (unpack and known.members and known.status != "reading"):
        sql.execute(update(contents).filter_by(id=known.id).values(status="queued", error=None))
    return known.id, known.passages > 0
