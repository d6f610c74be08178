"""What evaluations keep of documents: files, readings, vectors and texts. All of it names its content."""

import hashlib
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import IO, Any

from sqlalchemy import Connection, delete, exists, insert, select, update

from storage.contents import ContentStore
from storage.database import Database, batches
from storage.passages import PassageDraft, PassageStore, Vector
from storage.schema import (
    contents,
    documents,
    evaluation_cases,
    evaluation_contents,
    evaluation_documents,
    evaluation_files,
    evaluation_quotes,
    evaluation_readings,
    evaluation_saved_cases,
    evaluation_texts,
    evaluation_uploads,
    evaluation_vectors,
    passages,
    readings,
    vectors,
)

PIECE = 1 << 22  # bytes of a file in one row

_live_id = select(contents.c.id).where(contents.c.sha256 == evaluation_contents.c.sha256)
_unlinked = evaluation_contents.c.content_id.is_(None), _live_id.exists()


class EvaluationCache:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_file(self, owner_id: str, stream: IO[bytes]) -> str:
        with tempfile.SpooledTemporaryFile(PIECE) as copy:
            digest = hashlib.sha256()
            while data := stream.read(PIECE):
                digest.update(data)
                copy.write(data)
            sha256 = digest.hexdigest()
            copy.seek(0)
            with self._database.write(lists=False) as sql:
                register(sql, [sha256])
                owners = set(sql.scalars(select(evaluation_uploads.c.owner_id).filter_by(sha256=sha256)))
                for position, data in enumerate(() if owners else iter(lambda: copy.read(PIECE), b"")):
                    sql.execute(insert(evaluation_files).values(sha256=sha256, position=position, data=data))
                if owner_id not in owners:
                    sql.execute(insert(evaluation_uploads).values(sha256=sha256, owner_id=owner_id))
        return sha256

    def uploads(self, owner_id: str) -> set[str]:
        with self._database.read() as sql:
            return set(sql.scalars(select(evaluation_uploads.c.sha256).filter_by(owner_id=owner_id)))

    def copy_file(self, sha256: str, into: IO[bytes]) -> None:
        pieces = (
            select(evaluation_files.c.data).filter_by(sha256=sha256).order_by(evaluation_files.c.position)
        )
        with self._database.read() as sql:
            for data in sql.scalars(pieces.execution_options(yield_per=1)):
                into.write(data)

    def reading(self, sha256: str, reader_version: int) -> str | None:
        """A whole reading by this reader, from the library or from an earlier run."""
        wanted = {"sha256": sha256, "reader_version": reader_version}
        live = (
            select(readings.c.reading).join(contents).filter_by(**wanted, members=0, scans=0, status="ready")
        )
        with self._database.read() as sql:
            return sql.scalar(live) or sql.scalar(select(evaluation_readings.c.reading).filter_by(**wanted))

    def keep_reading(self, sha256: str, reader_version: int, reading: str) -> None:
        if self.reading(sha256, reader_version) is None:
            add = insert(evaluation_readings).values(sha256=sha256, reader_version=reader_version)
            with self._database.write(lists=False) as sql:
                if _known(sql, [sha256]):
                    sql.execute(add.values(reading=reading))

    def vectors(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Those that the library or an earlier run has."""
        with self._database.read() as sql:
            return {
                row.key: row.vector
                for table in (vectors, evaluation_vectors)
                for some in batches(keys)
                for row in sql.execute(select(table.c.key, table.c.vector).where(table.c.key.in_(some)))
            }

    def keep_vectors(self, sha256: str, made: Mapping[str, bytes]) -> None:
        held = select(evaluation_vectors.c.key).filter_by(sha256=sha256)
        with self._database.write(lists=False) as sql:
            new = made.keys() - set(sql.scalars(held.where(evaluation_vectors.c.key.in_(made))))
            if new and _known(sql, [sha256]):
                rows = [{"sha256": sha256, "key": key, "vector": made[key]} for key in new]
                sql.execute(insert(evaluation_vectors), rows)

    def texts(self, keys: Iterable[str | None]) -> dict[str | None, Any]:
        wanted = [key for key in keys if key]
        with self._database.read() as sql:
            return {
                row.key: row.value
                for some in batches(wanted)
                for row in sql.execute(select(evaluation_texts).where(evaluation_texts.c.key.in_(some)))
            }

    def text(self, key: str | None) -> Any:
        return self.texts([key]).get(key)

    def follow_library(self) -> None:
        """Ties files that the library now holds to it, and deletes the texts that quote what it dropped."""
        lost = select(evaluation_quotes.c.text_key).filter_by(sha256=None, document_id=None)
        with self._database.read() as sql:
            unlinked = sql.execute(select(evaluation_contents).where(*_unlinked).limit(1)).first()
            stale = sql.execute(lost.limit(1)).first()
        if unlinked or stale:
            with self._database.write(lists=False) as sql:
                register(sql, [])
                sql.execute(delete(evaluation_texts).where(evaluation_texts.c.key.in_(lost)))
        if stale:
            self._database.erase_deleted()

    def drop_unused(self) -> None:
        """Not while files are being uploaded for a run that has not begun."""
        with self._database.write(lists=False) as sql:
            dropped = drop_unused(sql)
        if dropped:
            self._database.erase_deleted()


def register(sql: Connection, hashes: Collection[str]) -> None:
    if new := set(hashes) - _known(sql, hashes):
        sql.execute(insert(evaluation_contents), [{"sha256": sha256} for sha256 in new])
    sql.execute(update(evaluation_contents).where(*_unlinked).values(content_id=_live_id.scalar_subquery()))


def put_text(
    sql: Connection, key: str, value: Any, hashes: Collection[str] = (), document_ids: Collection[str] = ()
) -> str | None:
    """Gives the key, or None and keeps nothing if something that it quotes has been deleted meanwhile."""
    alive = (
        sql.scalars(select(documents.c.id).where(documents.c.id.in_(document_ids))) if document_ids else ()
    )
    if _known(sql, hashes) != set(hashes) or set(alive) != set(document_ids):
        return None
    if sql.execute(update(evaluation_texts).filter_by(key=key).values(value=value)).rowcount:
        sql.execute(delete(evaluation_quotes).filter_by(text_key=key))
    else:
        sql.execute(insert(evaluation_texts).values(key=key, value=value))
    for column, quoted in (("sha256", hashes), ("document_id", document_ids)):
        if quoted:
            sql.execute(insert(evaluation_quotes), [{"text_key": key, column: each} for each in set(quoted)])
    return key


def drop_unused(sql: Connection, hashes: Sequence[str] | None = None) -> int:
    """Deletes the texts that nothing uses, and such contents: all of them, or those among `hashes`."""
    users = (
        evaluation_cases.c.question_key,
        evaluation_cases.c.retrieval_key,
        evaluation_cases.c.answer_key,
        evaluation_saved_cases.c.question_key,
    )
    texts = delete(evaluation_texts).where(*(~exists().where(key == evaluation_texts.c.key) for key in users))
    sha256 = evaluation_contents.c.sha256
    unused = delete(evaluation_contents).where(~exists().where(evaluation_documents.c.sha256 == sha256))
    files = [unused] if hashes is None else [unused.where(sha256.in_(some)) for some in batches(hashes)]
    return sum(sql.execute(statement).rowcount for statement in (texts, *files))


def _known(sql: Connection, hashes: Collection[str]) -> set[str]:
    sha256 = evaluation_contents.c.sha256
    return {
        found
        for some in batches(list(hashes))
        for found in sql.scalars(select(sha256).where(sha256.in_(some)))
    }


class BorrowingContents(ContentStore):
    """For a run's own catalog: it takes what has been read before, and keeps what is new."""

    def __init__(self, database: Database, cache: EvaluationCache) -> None:
        super().__init__(database)
        self._cache = cache

    def reading(self, content_id: int, reader_version: int | None = None) -> str | None:
        own = super().reading(content_id, reader_version)
        if own or reader_version is None:
            return own
        with self._database.read() as sql:
            sha256 = sql.scalar(select(contents.c.sha256).filter_by(id=content_id))
        return self._cache.reading(sha256, reader_version) if sha256 else None

    def advance(self, content_id: int, was: str, status: str, **fields: object) -> bool:
        if status == "ready":
            with self._database.read() as sql:
                content = sql.execute(select(contents).filter_by(id=content_id, members=0)).first()
            if content and (reading := self.reading(content_id)):
                self._cache.keep_reading(content.sha256, content.reader_version, reading)
        return super().advance(content_id, was, status, **fields)


class BorrowingPassages(PassageStore):
    """The same, for vectors."""

    def __init__(self, database: Database, cache: EvaluationCache) -> None:
        super().__init__(database)
        self._cache = cache

    def replace(self, content_id: int, reading: str, drafts: Sequence[PassageDraft]) -> bool:
        if not super().replace(content_id, reading, drafts):
            return False
        for some in batches(self.of_content(content_id)):
            keys = {passage.id: drafts[passage.position].vector_key for passage in some}
            known = self._cache.vectors(list(keys.values()))
            super().save_vectors(
                {owner: Vector(key, known[key]) for owner, key in keys.items() if key in known}
            )
        return True

    def save_vectors(self, made: Mapping[int, Vector]) -> bool:
        owner = select(contents.c.sha256).join(passages).where(passages.c.id.in_(made)).distinct()
        with self._database.read() as sql:
            hashes = sql.scalars(owner).all()
        for sha256 in hashes:
            self._cache.keep_vectors(sha256, dict(made.values()))
        return super().save_vectors(made)
