"""Passages and their vectors. The index can be rebuilt from these without reading or embedding."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, delete, func, insert, select, update

from storage.database import Database, batches
from storage.documents import in_turns
from storage.schema import contents, derived, documents, passages, readings, vectors

GRACE_SECONDS = 60.0  # far longer than a search takes from the index to the catalog
PASSAGES_A_TURN = 2000

_BY_ID = select(passages).where(passages.c.id.in_(bindparam("ids", expanding=True)))


class PassageDraft(NamedTuple):
    start: int
    end: int
    pages: list[int]
    section: str
    context: str
    text: str
    vector_key: str
    seconds: Sequence[float] | None = None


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
    seconds: Sequence[float] | None = None


class Vector(NamedTuple):
    key: str
    data: bytes


class Published(NamedTuple):
    alive: bool  # False if the content has been deleted meanwhile
    took_over: Sequence[int]  # from these earlier versions of files


class Tally(NamedTuple):
    passages: int
    newest: int  # the highest id


class _Retired(NamedTuple):
    passages: dict[int, PassageRecord]
    until: float


class PassageStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Replaced passages, by content. The index still finds them until it has their successors.
        self._retired: dict[int, _Retired] = {}
        self._retiring = threading.Lock()

    def of_content(self, content_id: int, most: int | None = None) -> list[PassageRecord]:
        return self._select(passages.c.content_id == content_id, most)

    def texts(self, content_id: int) -> Sequence[tuple[int, int, str]]:
        """The start, end and text of each passage, in reading order. Far quicker than `of_content`."""
        query = (
            select(passages.c.start, passages.c.end, passages.c.text)
            .filter_by(content_id=content_id)
            .order_by(passages.c.position)
        )
        with self._database.read() as sql:
            return sql.execute(query).all()

    def with_vectors(self, content_id: int, size: int) -> Iterator[list[tuple[PassageRecord, Vector | None]]]:
        """In reading order, `size` at a time, so that a huge document is never in memory whole."""
        query = (
            select(passages, vectors.c.key, vectors.c.vector)
            .outerjoin(vectors)
            .where(passages.c.content_id == content_id)
            .order_by(passages.c.position)
            .limit(size)
        )
        last = -1
        while True:
            with self._database.read() as sql:
                rows = sql.execute(query.where(passages.c.position > last)).all()
            if rows:
                yield _with_vectors(rows)
                last = rows[-1].position
            if len(rows) < size:
                return

    def of_small(self, content_ids: Sequence[int]) -> list[tuple[PassageRecord, Vector | None]]:
        """`with_vectors`, all at once and for several contents."""
        query = (
            select(passages, vectors.c.key, vectors.c.vector)
            .outerjoin(vectors)
            .where(passages.c.content_id.in_(content_ids))
            .order_by(passages.c.content_id, passages.c.position)
        )
        with self._database.read() as sql:
            return _with_vectors(sql.execute(query).all())

    def by_id(self, ids: Sequence[int]) -> dict[int, PassageRecord]:
        """For the ids that the index gave, so also of passages that have just been replaced."""
        with self._database.read() as sql:
            rows = [row for some in batches(ids) for row in sql.execute(_BY_ID, {"ids": some}).all()]
        found = {row[0]: PassageRecord._make(row) for row in rows}
        if missing := set(ids) - found.keys():
            with self._retiring:
                for retired in self._retired.values():
                    found |= {key: retired.passages[key] for key in missing if key in retired.passages}
        return found

    def replace(self, content_id: int, reading: str, drafts: Sequence[PassageDraft]) -> bool:
        """Swap in a content's passages. One whose text is unchanged keeps its id, and so its point.

        Each gets its vector if the same text was embedded before, in any document.
        False if the content has been deleted meanwhile.
        """
        with self._database.read() as sql:
            known = _vectors_by_key(sql, [draft.vector_key for draft in drafts])
        with self._database.write(lists=False) as sql:
            published = sql.scalar(select(contents.c.passages).filter_by(id=content_id))
            if published is None:
                return False
            old = [
                PassageRecord._make(row)
                for row in sql.execute(_in_order(passages.c.content_id == content_id))
            ]
            kept = _kept_ids(old, drafts)
            self._retire(content_id, old, set(kept))
            if {passage.id for passage in old}.difference(kept):  # summaries of text that is gone
                sql.execute(delete(derived).filter_by(content_id=content_id))
            sql.execute(delete(passages).filter_by(content_id=content_id))
            sql.execute(delete(readings).filter_by(content_id=content_id))
            sql.execute(insert(readings).values(content_id=content_id, reading=reading))
            # Passages that are being searched must change in one step. New ones can let other writers by.
            at_once = len(drafts) if published else min(len(drafts), PASSAGES_A_TURN)
            _insert_passages(sql, content_id, range(at_once), drafts, kept, known)
        for positions in in_turns(range(at_once, len(drafts)), PASSAGES_A_TURN):
            with self._database.write(lists=False) as sql:
                if not _exists(sql, content_id):
                    return False
                _insert_passages(sql, content_id, positions, drafts, kept, known)
        return True

    def add_first(self, made: Mapping[int, tuple[str, Sequence[PassageDraft]]]) -> list[int]:
        """`replace`, in one step, for small contents that were never read. Gives those that still exist."""
        with self._database.write(lists=False) as sql:
            alive = list(sql.scalars(select(contents.c.id).where(contents.c.id.in_(made))))
            rows = [
                {**draft._asdict(), "content_id": content_id, "position": position}
                for content_id in alive
                for position, draft in enumerate(made[content_id][1])
            ]
            if not rows:
                return []
            sql.execute(insert(readings), [{"content_id": each, "reading": made[each][0]} for each in alive])
            sql.execute(insert(passages), rows)
            if known := _vectors_by_key(sql, [row["vector_key"] for row in rows]):
                ids = select(passages.c.id, passages.c.content_id, passages.c.position)
                found = sql.execute(ids.where(passages.c.content_id.in_(alive)))
                keys = {owner: made[content_id][1][n].vector_key for owner, content_id, n in found}
                _insert_vectors(sql, {n: Vector(key, known[key]) for n, key in keys.items() if key in known})
        return alive

    def release(self, content_id: int, seconds: float = GRACE_SECONDS) -> None:
        """The index no longer finds the content's replaced passages. Searches under way get `seconds`."""
        now = time.monotonic()
        with self._retiring:
            if content_id in self._retired:
                self._retired[content_id] = self._retired[content_id]._replace(until=now + seconds)
            self._retired = {key: each for key, each in self._retired.items() if each.until > now}

    def publish(self, content_id: int, **fields: Any) -> Published:
        """Record what was read. Unless all of it still waits, it takes over from earlier versions."""
        is_read = fields["passages"] or not (fields["scans"] or fields.get("unheard"))
        with self._database.write() as sql:
            took_over = _take_over(sql, [content_id]) if is_read else []
            alive = sql.execute(update(contents).filter_by(id=content_id).values(fields)).rowcount
        return Published(bool(alive), took_over)

    def publish_all(self, fields: Mapping[int, Mapping[str, Any]]) -> tuple[set[int], Sequence[int]]:
        """`publish` for contents that have passages. Gives those that are gone, and `took_over`."""
        rows = [{**values, "content_id": content_id} for content_id, values in fields.items()]
        with self._database.write() as sql:
            took_over = _take_over(sql, list(fields))
            sql.execute(update(contents).where(contents.c.id == bindparam("content_id")), rows)
            alive = set(sql.scalars(select(contents.c.id).where(contents.c.id.in_(fields))))
        return fields.keys() - alive, took_over

    def save_vectors(self, made: Mapping[int, Vector]) -> bool:
        """False if the passages have been deleted meanwhile."""
        with self._database.write(lists=False) as sql:
            alive = sql.scalar(select(func.count()).where(passages.c.id.in_(made)))
            if alive != len(made):
                return False
            sql.execute(delete(vectors).where(vectors.c.passage_id.in_(made)))
            _insert_vectors(sql, made)
        return True

    def tallies(self) -> dict[int, Tally]:
        """For each content. They are read off an index of the table, without touching a passage."""
        query = select(passages.c.content_id, func.count(), func.max(passages.c.id))
        with self._database.read() as sql:
            return {
                row[0]: Tally(row[1], row[2])
                for row in sql.execute(query.group_by(passages.c.content_id)).all()
            }

    def contents_of_size(self, least: int, most: int) -> list[int]:
        """In passages. The longest comes first."""
        size = contents.c.passages
        query = select(contents.c.id).where(size.between(least, most)).order_by(size.desc(), contents.c.id)
        with self._database.read() as sql:
            return list(sql.scalars(query))

    def embedded(self, content_ids: Sequence[int], embedder: str) -> Counter[int]:
        """How many passages of each of these contents have a vector from this embedder."""
        query = (
            select(passages.c.content_id, func.count())
            .join_from(passages, contents)
            .join(vectors)
            .where(contents.c.embedder == embedder)
            .group_by(passages.c.content_id)
        )
        with self._database.read() as sql:
            some = (sql.execute(query.where(contents.c.id.in_(ids))) for ids in batches(content_ids))
            return Counter({row[0]: row[1] for rows in some for row in rows})

    def _retire(self, content_id: int, old: Sequence[PassageRecord], kept: set[int | None]) -> None:
        if gone := {passage.id: passage for passage in old if passage.id not in kept}:
            with self._retiring:
                earlier = self._retired[content_id].passages if content_id in self._retired else {}
                self._retired[content_id] = _Retired(earlier | gone, float("inf"))

    def _select(self, condition: ColumnElement[bool], most: int | None = None) -> list[PassageRecord]:
        with self._database.read() as sql:
            return [PassageRecord._make(row) for row in sql.execute(_in_order(condition).limit(most)).all()]


def _with_vectors(rows: Sequence[Any]) -> list[tuple[PassageRecord, Vector | None]]:
    return [(PassageRecord(*row[:-2]), Vector(*row[-2:]) if row.key else None) for row in rows]


def _in_order(condition: ColumnElement[bool]) -> Select[Any]:
    return select(passages).where(condition).order_by(passages.c.position)


def _kept_ids(old: Sequence[PassageRecord], drafts: Sequence[PassageDraft]) -> list[int | None]:
    """For each draft, the id of an old passage with the same text."""
    free: dict[tuple[str, str], list[int]] = defaultdict(list)
    for passage in reversed(old):
        free[passage.context, passage.text].append(passage.id)
    return [ids.pop() if (ids := free.get((draft.context, draft.text))) else None for draft in drafts]


def _insert_passages(
    sql: Connection,
    content_id: int,
    positions: Sequence[int],
    drafts: Sequence[PassageDraft],
    kept: Sequence[int | None],
    known: Mapping[str, bytes],
) -> None:
    for batch in batches(positions):
        rows = {n: {**drafts[n]._asdict(), "content_id": content_id, "position": n} for n in batch}
        same = [row | {"id": kept[n]} for n, row in rows.items() if kept[n]]
        new = [row for n, row in rows.items() if not kept[n]]
        for some in filter(None, (same, new)):
            sql.execute(insert(passages), some)
        if keys := {n: key for n in batch if (key := drafts[n].vector_key) in known}:
            ids = select(passages.c.id, passages.c.position).filter_by(content_id=content_id)
            found = sql.execute(ids.where(passages.c.position.in_(keys)))
            _insert_vectors(sql, {owner: Vector(keys[n], known[keys[n]]) for owner, n in found})


def _take_over(sql: Connection, content_ids: Sequence[int]) -> Sequence[int]:
    waiting = documents.c.content_id.in_(content_ids), documents.c.previous_content_id.is_not(None)
    if earlier := sql.scalars(select(documents.c.previous_content_id).where(*waiting)).all():
        sql.execute(update(documents).where(*waiting).values(previous_content_id=None))
    return earlier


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
