"""Contents: each distinct file, and how far the work on it has come. This table is the queue."""

from typing import Any, NamedTuple

from sqlalchemy import delete, exists, or_, select, update

from storage.database import Database
from storage.schema import collections, contents, documents, readings


class Job(NamedTuple):
    content_id: int
    sha256: str
    name: str  # of one of its documents: a hint at the format
    scans: int
    members: int


class ContentStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def next(self, status: str) -> Job | None:
        """The oldest content in this state."""
        query = (
            select(contents.c.id, contents.c.sha256, documents.c.name, contents.c.scans, contents.c.members)
            .join(documents, documents.c.content_id == contents.c.id)
            .where(contents.c.status == status)
            .order_by(contents.c.id)
            .limit(1)
        )
        with self._database.read() as sql:
            row = sql.execute(query).first()
        return Job(*row) if row else None

    def advance(self, content_id: int, was: str, status: str, **fields: Any) -> bool:
        """False if it has been deleted or has left the state `was` meanwhile."""
        change = update(contents).filter_by(id=content_id, status=was).values(status=status, **fields)
        with self._database.write() as sql:
            return sql.execute(change).rowcount > 0

    def fail(self, content_id: int, error: str) -> None:
        with self._database.write() as sql:
            # Without a reader's version, another try reads the file anew.
            failed = {"status": "failed", "error": error, "reader_version": None, "scans": 0}
            sql.execute(update(contents).filter_by(id=content_id).values(failed))

    def requeue_interrupted(self) -> None:
        with self._database.write() as sql:
            sql.execute(update(contents).filter_by(status="reading").values(status="queued"))

    def requeue_outdated(self, owner_id: str, reader: int, chunker: str, embedder: str) -> int:
        """Queue what failed, or was made by another reader, chunker or embedder. Gives their number."""
        owned = select(documents.c.content_id).join(collections).where(collections.c.owner_id == owner_id)
        outdated = or_(
            contents.c.status == "failed",
            contents.c.reader_version != reader,
            contents.c.chunker_version != chunker,
            contents.c.embedder != embedder,
        )
        change = update(contents).where(
            contents.c.id.in_(owned), contents.c.status.in_(["ready", "failed"]), outdated
        )
        with self._database.write() as sql:
            return sql.execute(change.values(status="queued", error=None)).rowcount

    def reading(self, content_id: int, reader_version: int | None = None) -> str | None:
        """The stored reading, as JSON; with `reader_version`, only if that reader made it."""
        query = select(readings.c.reading).join(contents).where(contents.c.id == content_id)
        if reader_version is not None:
            query = query.where(contents.c.reader_version == reader_version)
        with self._database.read() as sql:
            return sql.scalar(query)

    def delete_unused(self) -> list[tuple[int, str]]:
        """Delete the contents that no document holds, with all that was made of them. Gives id and hash."""
        unused = delete(contents).where(
            ~exists().where(documents.c.content_id == contents.c.id),
            ~exists().where(documents.c.previous_content_id == contents.c.id),
        )
        with self._database.write() as sql:
            deleted = sql.execute(unused.returning(contents.c.id, contents.c.sha256))
            gone = [(row.id, row.sha256) for row in deleted]
        if gone:
            self._database.erase_deleted()
        return gone

    def hashes(self) -> set[str]:
        with self._database.read() as sql:
            return set(sql.scalars(select(contents.c.sha256)))
