"""Collections: named groups of documents, each with an owner, who may share it."""

from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Exists,
    and_,
    bindparam,
    case,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from storage.database import Database, new_id
from storage.schema import accounts, collections, documents, shares

OWNER_SEPARATOR = "/"
UNSHARED = f"{OWNER_SEPARATOR}(no longer shared)"


class CollectionRecord(NamedTuple):
    """As one user sees it."""

    id: str
    name: str
    owner: str | None  # the account's name; None if it is the user's own
    may_write: bool


class ShareRecord(NamedTuple):
    account: str | None  # None: everyone
    may_write: bool


_owner_name = (
    select(accounts.c.name)
    .where(accounts.c.user_id == collections.c.owner_id)
    .correlate(collections)
    .scalar_subquery()
)


def _name_for(user_id: ColumnElement[Any]) -> ColumnElement[str]:
    """What a user calls a collection: another's has its owner in front, as in `ada/Contracts`."""
    theirs = _owner_name + OWNER_SEPARATOR + collections.c.name
    return case((collections.c.owner_id == user_id, collections.c.name), else_=theirs)


def _shared_with(user_id: ColumnElement[Any]) -> Exists:
    is_theirs = or_(shares.c.user_id == user_id, shares.c.user_id.is_(None))
    return exists().where(shares.c.collection_id == collections.c.id, is_theirs).correlate_except(shares)


def name_for(user_id: ColumnElement[Any]) -> ColumnElement[str]:
    """For a user's own record that points at a collection. Once a share has ended, so has seeing its name."""
    is_hidden = and_(collections.c.owner_id != user_id, ~_shared_with(user_id))
    return case((is_hidden, _owner_name + UNSHARED), else_=_name_for(user_id))


_user = bindparam("user_id", type_=collections.c.id.type)
_is_own, _is_shared = collections.c.owner_id == _user, _shared_with(_user)
VISIBLE = select(
    collections.c.id,
    _name_for(_user),
    case((~_is_own, _owner_name)),
    or_(_is_own, _is_shared.where(shares.c.may_write)),
).where(or_(_is_own, _is_shared))
_NAMED = VISIBLE.where(_name_for(_user) == bindparam("name"))
_HOLDING = VISIBLE.join(documents).where(documents.c.id == bindparam("document_id"))


class CollectionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def visible(self, user_id: str) -> list[tuple[CollectionRecord, int]]:
        """The user's own and those shared with the user, each with its number of documents."""
        size = select(func.count()).where(documents.c.collection_id == collections.c.id).scalar_subquery()
        with self._database.read() as sql:
            rows = sql.execute(VISIBLE.add_columns(size), {"user_id": user_id})
            return [(CollectionRecord._make(row[:-1]), row[-1]) for row in rows]

    def largest(self, least: int, most: int) -> list[str]:
        """The ids of at `most` so many collections, of any user, with at `least` so many documents."""
        query = select(documents.c.collection_id).group_by(documents.c.collection_id)
        query = query.having(func.count() >= least).order_by(func.count().desc()).limit(most)
        with self._database.read() as sql:
            return list(sql.scalars(query))

    def named(self, user_id: str, name: str) -> CollectionRecord | None:
        with self._database.read() as sql:
            row = sql.execute(_NAMED, {"user_id": user_id, "name": name}).first()
        return CollectionRecord._make(row) if row else None

    def holding(self, user_id: str, document_id: str) -> CollectionRecord | None:
        with self._database.read() as sql:
            row = sql.execute(_HOLDING, {"user_id": user_id, "document_id": document_id}).first()
        return CollectionRecord._make(row) if row else None

    def any_begins_with(self, start: str) -> bool:
        begins = func.substr(collections.c.name, 1, len(start)) == start
        with self._database.read() as sql:
            return bool(sql.scalar(select(exists().where(begins))))

    def shares(self, collection_id: str) -> list[ShareRecord]:
        query = (
            select(accounts.c.name, shares.c.may_write)
            .outerjoin_from(shares, accounts, shares.c.user_id == accounts.c.user_id)
            .where(shares.c.collection_id == collection_id)
        )
        with self._database.read() as sql:
            return [ShareRecord._make(row) for row in sql.execute(query)]

    def share(self, collection_id: str, user_id: str | None, may_write: bool | None) -> None:
        """`may_write` is None to stop sharing."""
        whom = {"collection_id": collection_id, "user_id": user_id}
        with self._database.write() as sql:
            sql.execute(delete(shares).filter_by(**whom))
            if may_write is not None:
                sql.execute(insert(shares).values(id=new_id(), may_write=may_write, **whom))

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
