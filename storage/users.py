"""Users, and the small values remembered for each."""

from sqlalchemy import delete, insert, select

from storage.database import Database
from storage.schema import preferences, users

LIBRARY_ID = "library_id"  # the preference that ties a catalog to its folder and its Qdrant collection


class UserStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ensure(self, user_id: str) -> None:
        with self._database.write(lists=False) as sql:
            if not sql.scalar(select(users.c.id).where(users.c.id == user_id)):
                sql.execute(insert(users).values(id=user_id))


class PreferenceStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, user_id: str, key: str) -> str | None:
        with self._database.read() as sql:
            return sql.scalar(select(preferences.c.value).filter_by(user_id=user_id, key=key))

    def set(self, user_id: str, key: str, value: str) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(delete(preferences).filter_by(user_id=user_id, key=key))
            sql.execute(insert(preferences).values(user_id=user_id, key=key, value=value))
