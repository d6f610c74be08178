"""Passages and their vectors. The index can be rebuilt from these without reading or embedding."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from storage.database import Database, batches
from storage.schema import contents, documents, passages, readings, vectors


class PassageDraft(NamedTuple):
    start: int
    end: int
    pages: list[int]
    section: str
    context: str
    text: str
    vector_key: str


class PassageRecord(NamedTuple):
    id: int
    content_id: int
    position: int
    start: int
    end: int
    pages: list[int]
    section: str
    context: str
    text: str


class Vector(NamedTuple):
    key: str
    data: bytes


class PassageStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of_content(self, content_id: int) -> list[PassageRecord]:
        return self._select(passages.c.content_id == content_id)

    def by_id(self, ids: Sequence[int]) -> dict[int, PassageRecord]:
        return {found.id: found for some in batches(ids) for found in self._select(passages.c.id.in_(some))}

    def replace(self, content_id: int, reading: str, drafts: Sequence[PassageDraft]) -> bool:
        """Swap in a content's passages, each with its vector if the same text was embedded before.

        False if the content has been deleted meanwhile.
        """
        with self._database.write() as sql:
            if not _exists(sql, content_id):
                return False
            known = _vectors_by_key(sql, [draft.vector_key for draft in drafts])
            sql.execute(delete(passages).filter_by(content_id=content_id))
            sql.execute(delete(readings).filter_by(content_id=content_id))
            sql.execute(insert(readings).values(content_id=content_id, reading=reading))
            rows = [
                {**draft._asdict(), "content_id": content_id, "position": position}
                for position, draft in enumerate(drafts)
            ]
            if rows:
                sql.execute(insert(passages), rows)
            ids = sql.scalars(select(passages.c.id).filter_by(content_id=content_id).order_by("position"))
            _insert_vectors(
                sql,
                {
                    passage_id: Vector(draft.vector_key, known[draft.vector_key])
                    for passage_id, draft in zip(ids.all(), drafts, strict=True)
                    if draft.vector_key in known
                },
            )
        return True

    def publish(self, content_id: int, **fields: Any) -> bool:
        """Record what was read. With passages, it takes over from the versions that it replaces.

        False if it has been deleted meanwhile.
        """
        with self._database.write() as sql:
            if fields["passages"]:
                sql.execute(
                    update(documents).filter_by(content_id=content_id).values(previous_content_id=None)
                )
            return sql.execute(update(contents).filter_by(id=content_id).values(fields)).rowcount > 0

    def vectors(self, content_id: int) -> dict[int, Vector]:
        query = select(vectors).join(passages).where(passages.c.content_id == content_id)
        with self._database.read() as sql:
            return {row.passage_id: Vector(row.key, row.vector) for row in sql.execute(query)}

    def save_vectors(self, made: Mapping[int, Vector]) -> bool:
        """False if the passages have been deleted meanwhile."""
        with self._database.write() as sql:
            alive = sql.scalar(select(func.count()).where(passages.c.id.in_(made)))
            if alive != len(made):
                return False
            sql.execute(delete(vectors).where(vectors.c.passage_id.in_(made)))
            _insert_vectors(sql, made)
        return True

    def counts(self, embedder: str) -> dict[int, tuple[int, int]]:
        """For each content: its passages, and how many of them have a vector from this embedder."""
        embedded = func.count(vectors.c.passage_id).filter(contents.c.embedder == embedder)
        query = (
            select(passages.c.content_id, func.count(), embedded)
            .join_from(passages, contents)
            .outerjoin(vectors)
            .group_by(passages.c.content_id)
        )
        with self._database.read() as sql:
            return {content_id: (total, dense) for content_id, total, dense in sql.execute(query)}

    def _select(self, condition: ColumnElement[bool]) -> list[PassageRecord]:
        with self._database.read() as sql:
            rows = sql.execute(select(passages).where(condition).order_by(passages.c.position))
            return [PassageRecord(*row) for row in rows]


def _exists(sql: Connection, content_id: int) -> bool:
    return sql.scalar(select(contents.c.id).filter_by(id=content_id)) is not None


def _vectors_by_key(sql: Connection, keys: Iterable[str]) -> dict[str, bytes]:
    return {
        row.key: row.vector
        for some in batches(list(set(keys)))
        for row in sql.execute(select(vectors.c.key, vectors.c.vector).where(vectors.c.key.in_(some)))
    }


def _insert_vectors(sql: Connection, made: Mapping[int, Vector]) -> None:
    if made:
        rows = [
            {"passage_id": owner, "key": vector.key, "vector": vector.data} for owner, vector in made.items()
        ]
        sql.execute(insert(vectors), rows)
