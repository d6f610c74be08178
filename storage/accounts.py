"""Users with their preferences, accounts and tokens, and recent attempts to sign in."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, func, insert, or_, select, update

from storage.database import Database, new_id, now
from storage.evaluations_cache import drop_unused
from storage.schema import (
    accounts,
    collections,
    conversations,
    evaluation_decisions,
    evaluation_documents,
    evaluation_runs,
    evaluation_saved,
    evaluation_uploads,
    preferences,
    shares,
    sign_in_attempts,
    tokens,
    users,
)

_PERSONAL = (conversations, evaluation_runs, evaluation_saved, evaluation_decisions)

LIBRARY_ID = "library_id"  # the preference that ties a catalog to its folder and its Qdrant collection


class AccountRecord(NamedTuple):
    user_id: str
    name: str
    password_hash: str
    is_admin: bool
    created_at: datetime


class TokenRecord(NamedTuple):
    id: str
    name: str
    created_at: datetime


class Attempts(NamedTuple):
    """How many were made from an address for a name, from the address, and for the name."""

    both: int
    address: int
    name: int


class AccountStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def where(self, **equal: str) -> list[AccountRecord]:
        """Oldest first."""
        with self._database.read() as sql:
            rows = sql.execute(select(accounts).filter_by(**equal).order_by(accounts.c.created_at))
            return [AccountRecord._make(row) for row in rows]

    def add(self, name: str, password_hash: str, is_admin: bool, first_user_id: str) -> bool:
        """The first account is `first_user_id`'s, and an administrator. False if the name is taken."""
        with self._database.write(lists=False) as sql:
            taken = set(sql.scalars(select(accounts.c.name)))
            if name in taken:
                return False
            user_id = new_id() if taken else first_user_id
            if taken:
                sql.execute(insert(users).values(id=user_id))
            account = AccountRecord(user_id, name, password_hash, is_admin or not taken, now())
            sql.execute(insert(accounts).values(account._asdict()))
        return True

    def change(self, user_id: str, **values: Any) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(update(accounts).filter_by(user_id=user_id).values(values))

    def remove(self, user_id: str, heir_id: str | None, suffix: str) -> None:
        """With all that is the user's. An heir gets the collections, each with `suffix` after its name."""
        with self._database.write() as sql:
            uploaded = select(evaluation_uploads.c.sha256).filter_by(owner_id=user_id)
            evaluated = (
                select(evaluation_documents.c.sha256).join(evaluation_runs).filter_by(owner_id=user_id)
            )
            hashes = sql.scalars(uploaded.union(evaluated)).all()
            for table in _PERSONAL:
                sql.execute(delete(table).filter_by(owner_id=user_id))
            if heir_id:
                taken = set(sql.scalars(select(collections.c.name).filter_by(owner_id=heir_id)))
                for row in sql.execute(select(collections).filter_by(owner_id=user_id)).all():
                    name = row.name + suffix
                    while name in taken:
                        name += suffix
                    taken.add(name)
                    sql.execute(update(collections).filter_by(id=row.id).values(owner_id=heir_id, name=name))
                    sql.execute(delete(shares).filter_by(collection_id=row.id, user_id=heir_id))
            drop_unused(sql, hashes)
            sql.execute(delete(collections).filter_by(owner_id=user_id))
            sql.execute(delete(users).filter_by(id=user_id))
        self._database.erase_deleted()


class TokenStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, user_id: str, digest: str, name: str | None, expires_at: datetime | None) -> str:
        values = {"user_id": user_id, "digest": digest, "name": name, "expires_at": expires_at}
        with self._database.write(lists=False) as sql:
            sql.execute(delete(tokens).where(tokens.c.expires_at <= now()))
            sql.execute(insert(tokens).values(id=(token_id := new_id()), created_at=now(), **values))
        return token_id

    def holder(self, digest: str) -> AccountRecord | None:
        is_live = or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > now())
        query = select(accounts).join(tokens, tokens.c.user_id == accounts.c.user_id)
        with self._database.read() as sql:
            row = sql.execute(query.where(tokens.c.digest == digest, is_live)).first()
        return AccountRecord._make(row) if row else None

    def named(self, user_id: str) -> list[TokenRecord]:
        query = select(*(tokens.c[field] for field in TokenRecord._fields)).filter_by(user_id=user_id)
        with self._database.read() as sql:
            rows = sql.execute(query.where(tokens.c.name.is_not(None)).order_by(tokens.c.created_at))
            return [TokenRecord._make(row) for row in rows]

    def delete(self, **equal: str | None) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(delete(tokens).filter_by(**equal))


class AttemptStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def admit(self, name_digest: str, address: str, since: datetime, most: Attempts) -> bool:
        """Counts an attempt, unless there have been too many. One step, so parallel ones cannot slip by."""
        columns = sign_in_attempts.c
        same_name, same_address = columns.name_digest == name_digest, columns.address == address
        with self._database.write(lists=False) as sql:
            sql.execute(delete(sign_in_attempts).where(columns.at < since))

            def count(*conditions: ColumnElement[bool]) -> int:
                return sql.scalar(select(func.count(columns.id)).where(*conditions)) or 0

            made = Attempts(count(same_name, same_address), count(same_address), count(same_name))
            if any(number >= limit for number, limit in zip(made, most, strict=True)):
                return False
            sql.execute(insert(sign_in_attempts).values(name_digest=name_digest, address=address, at=now()))
        return True

    def forget(self, **equal: str) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(delete(sign_in_attempts).filter_by(**equal))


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

    def starting_with(self, prefix: str) -> list[tuple[str, str, str]]:
        """The user, key and value of each, for all users."""
        query = select(preferences.c.user_id, preferences.c.key, preferences.c.value)
        with self._database.read() as sql:
            rows = sql.execute(query.where(preferences.c.key.startswith(prefix)))
            return [(row.user_id, row.key, row.value) for row in rows]

    def update(self, user_id: str, key: str, value: str) -> None:
        """A key that has been removed meanwhile does not come back."""
        with self._database.write(lists=False) as sql:
            sql.execute(update(preferences).filter_by(user_id=user_id, key=key).values(value=value))

    def set(self, user_id: str, key: str, value: str) -> None:
        self.change(user_id, {key: value})

    def change(self, user_id: str, values: Mapping[str, str | None]) -> None:
        """All or nothing. None removes a key."""
        with self._database.write(lists=False) as sql:
            for key, value in values.items():
                sql.execute(delete(preferences).filter_by(user_id=user_id, key=key))
                if value is not None:
                    sql.execute(insert(preferences).values(user_id=user_id, key=key, value=value))
