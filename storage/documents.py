"""Documents: a name in a collection, pointing at a content."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, delete, func, insert, select, update

from storage.database import Database, new_id, now
from storage.schema import collections, contents, documents


class DocumentRecord(NamedTuple):
    """The first fields describe the latest upload; from `served_id` on, the version that is searched."""

    id: str
    name: str
    collection: str
    content_id: int
    status: str
    error: str | None
    warnings: list[str]
    served_id: int
    sha256: str
    pages: int
    passages: int
    embedder: str | None


class Put(NamedTuple):
    document_id: str
    replaced: bool


_latest = contents.alias("latest")
_served = contents.alias("served")
_served_id = func.coalesce(documents.c.previous_content_id, documents.c.content_id)
_RECORDS = (
    select(
        documents.c.id,
        documents.c.name,
        collections.c.name,
        *(_latest.c[column] for column in ("id", "status", "error", "warnings")),
        *(_served.c[column] for column in ("id", "sha256", "pages", "passages", "embedder")),
    )
    .join_from(documents, collections)
    .join(_latest, _latest.c.id == documents.c.content_id)
    .join(_served, _served.c.id == _served_id)
    .order_by(documents.c.name)
)


class DocumentStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def in_collection(self, collection_id: str) -> list[DocumentRecord]:
        return self._select(documents.c.collection_id == collection_id)

    def find(self, owner_id: str, document_id: str) -> DocumentRecord | None:
        found = self._select(collections.c.owner_id == owner_id, documents.c.id == document_id)
        return found[0] if found else None

    def put(self, collection_id: str, name: str, sha256: str, size: int) -> Put:
        """Point the name at these bytes, which are queued if they are new or failed before."""
        with self._database.write() as sql:
            content_id, searchable = _queue_content(sql, sha256, size)
            old = sql.execute(
                select(documents.c.id, case((contents.c.passages > 0, contents.c.id)))
                .join(contents, contents.c.id == _served_id)
                .where(documents.c.collection_id == collection_id, documents.c.name == name)
            ).first()
            if old is None:
                document_id = new_id()
                sql.execute(
                    insert(documents).values(
                        id=document_id,
                        collection_id=collection_id,
                        name=name,
                        content_id=content_id,
                        added_at=now(),
                    )
                )
                return Put(document_id, replaced=False)
            document_id, served_id = old
            sql.execute(
                update(documents)
                .filter_by(id=document_id)
                .values(content_id=content_id, previous_content_id=None if searchable else served_id)
            )
            return Put(document_id, replaced=True)

    def delete(self, document_id: str) -> None:
        with self._database.write() as sql:
            sql.execute(delete(documents).filter_by(id=document_id))

    def _select(self, *conditions: ColumnElement[bool]) -> list[DocumentRecord]:
        with self._database.read() as sql:
            return [DocumentRecord(*row) for row in sql.execute(_RECORDS.where(*conditions))]


def _queue_content(sql: Connection, sha256: str, size: int) -> tuple[int, bool]:
    """The content's id, and whether it has passages already."""
    sql.execute(
        update(contents).filter_by(sha256=sha256, status="failed").values(status="queued", error=None)
    )
    if known := sql.execute(select(contents.c.id, contents.c.passages).filter_by(sha256=sha256)).first():
        return known.id, known.passages > 0
    values = {"sha256": sha256, "size": size, "status": "queued", "warnings": [], "pages": 0, "passages": 0}
    return sql.execute(insert(contents).values(values).returning(contents.c.id)).scalar_one(), False
