"""What has been worked out from a content, such as summaries. It is deleted with the content."""

from sqlalchemy import delete, insert, select

from storage.database import Database
from storage.schema import contents, derived


class DerivedStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, content_id: int, key: str) -> str | None:
        with self._database.read() as sql:
            return sql.scalar(select(derived.c.value).filter_by(content_id=content_id, key=key))

    def put(self, content_id: int, key: str, value: str) -> None:
        """Nothing is kept of a content that has been deleted meanwhile."""
        with self._database.write(lists=False) as sql:
            if sql.scalar(select(contents.c.id).filter_by(id=content_id)):
                sql.execute(delete(derived).filter_by(content_id=content_id, key=key))
                sql.execute(insert(derived).values(content_id=content_id, key=key, value=value))
