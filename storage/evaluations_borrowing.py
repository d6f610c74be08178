"""Stores for a run's own catalog. They take what has been read or embedded before, and keep what is new."""

from collections.abc import Mapping, Sequence

from sqlalchemy import select

from storage.contents import ContentStore
from storage.database import Database, batches
from storage.evaluations_cache import EvaluationCache
from storage.passages import PassageDraft, PassageStore, Vector
from storage.schema import contents, passages


class BorrowingContents(ContentStore):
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
