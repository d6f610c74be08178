"""Collections: named groups of documents, each with an owner."""

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from storage.database import Database, new_id
from storage.schema import collections, documents


class CollectionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def sizes(self, owner_id: str) -> dict[str, int]:
        """The number of documents in each collection, by name."""
        query = (
            select(collections.c.name, func.count(documents.c.id))
            .outerjoin(documents)
            .where(collections.c.owner_id == owner_id)
            .group_by(collections.c.name)
        )
        with self._database.read() as sql:
            return {row[0]: row[1] for row in sql.execute(query)}

    def find(self, owner_id: str, name: str) -> str | None:
        with self._database.read() as sql:
            return sql.scalar(select(collections.c.id).filter_by(owner_id=owner_id, name=name))

    def ensure(self, owner_id: str, name: str) -> str:
        if found := self.find(owner_id, name):
            return found
        with self._database.write() as sql:
            found = sql.scalar(select(collections.c.id).filter_by(owner_id=owner_id, name=name))
            if found is None:
                found = new_id()
                sql.execute(insert(collections).values(id=found, owner_id=owner_id, name=name))
            return found

    def rename(self, collection_id: str, name: str) -> bool:
        """False if the name is taken."""
        try:
            with self._database.write() as sql:
                sql.execute(update(collections).filter_by(id=collection_id).values(name=name))
        except IntegrityError:
            return False
        return True

    def delete(self, collection_id: str) -> None:
        with self._database.write() as sql:
            sql.execute(delete(collections).filter_by(id=collection_id))
