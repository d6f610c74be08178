"""Who may do what. Every collection and document is reached through `Access`, whatever the way in."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from rag.errors import Conflict, Forbidden, InvalidInput, NotFound
from rag.text import names
from rag.types import LOCAL_USER, Collection, Right, User
from storage.accounts import AccountRecord
from storage.catalog import Catalog
from storage.collections import OWNER_SEPARATOR, CollectionRecord
from storage.documents import DocumentRecord
from storage.records import Records, part_of


def as_user(account: AccountRecord) -> User:
    return User(account.user_id, account.name, account.is_admin)


def user_with_id(catalog: Catalog, user_id: str) -> User:
    """With today's rights, for work that goes on in the background."""
    found = catalog.accounts.where(user_id=user_id)
    return as_user(found[0]) if found else User(user_id, is_admin=user_id == LOCAL_USER.id)


def may_read(catalog: Catalog, user_id: str, collection_id: str | None) -> bool:
    """For a record that points at a collection, and outlives its name and its shares."""
    return any(each.id == collection_id for each, _ in catalog.collections.visible(user_id))


def account_named(catalog: Catalog, name: str) -> AccountRecord:
    found = catalog.accounts.where(name=names.account_key(name))
    if not found:
        raise NotFound(f"There is no account called “{names.account_key(name)}”.")
    return found[0]


class Access:
    """What a user may not read is reported as missing, so that even its existence stays private."""

    def __init__(self, catalog: Catalog, default_collection: str) -> None:
        self._catalog = catalog
        self._default = names.title(default_collection, "collection")

    def name(self, collection: str | None) -> str:
        """Longer than a new name may be, since it can have an owner in front."""
        return names.title(collection, "collection", 2 * names.MAX_TITLE) if collection else self._default

    def collections(self, user: User) -> list[Collection]:
        """The user's own first."""
        found = [
            Collection(name=each.name, documents=size, owner=each.owner, access=_right(each))
            for each, size in self._catalog.collections.visible(user.id)
        ]
        if all(each.owner for each in found):
            found.append(Collection(name=self._default, documents=0))
        return sorted(found, key=lambda each: (bool(each.owner), each.name.casefold()))

    def collection(self, user: User, collection: str | None, need: Right) -> CollectionRecord | None:
        """None for the default collection while it is not stored."""
        name = self.name(collection)
        found = self._find(user, name)
        if found is None and name != self._default:
            raise self._missing(user, name)
        return _allowing(found, need) if found else None

    def stored(self, user: User, collection: str | None, need: Right) -> str:
        """The collection's id. The default one is stored now, if it was not."""
        found = self.collection(user, collection, need)
        return found.id if found else self._catalog.collections.ensure(user.id, self._default)

    def writable(self, user: User, collection: str | None) -> CollectionRecord | None:
        """None if the user may make a collection of this name."""
        name = self.name(collection)
        if found := self._find(user, name):
            return _allowing(found, "write")
        if self._names_an_account(name):
            raise self._missing(user, name)
        self.new_name(name)
        return None

    def maintained(self, user: User) -> list[str] | None:
        """The ids of the collections that the user's `reindex` covers. None, for an administrator, is all."""
        if user.is_admin:
            return None
        return [each.id for each, _ in self._catalog.collections.visible(user.id) if each.may_write]

    def new_name(self, name: str) -> str:
        name = names.title(name, "collection")
        if self._names_an_account(name):
            start = name.partition(OWNER_SEPARATOR)[0] + OWNER_SEPARATOR
            raise InvalidInput(f"A name that begins with “{start}” means a collection that this user shares.")
        return name

    def documents(self, user: User, collection: str | None) -> Records:
        found = self.collection(user, collection, "read")
        if found is None:
            return Records()
        records = self._catalog.documents.listed(found.id)
        if not found.owner:
            return records
        called = found.name
        return part_of(records, called, lambda: (each._replace(collection=called) for each in records))

    def listed(self, user: User, collection: str | None) -> tuple[str | None, Sequence[DocumentRecord]]:
        """The collection's id, and its documents with no copy made: they name it as its owner does."""
        found = self.collection(user, collection, "read")
        return (found.id, self._catalog.documents.listed(found.id)) if found else (None, ())

    def document(self, user: User, document_id: str, need: Right) -> DocumentRecord:
        collection = self._catalog.collections.holding(user.id, document_id)
        record = collection and self._catalog.documents.find(document_id)
        if not (collection and record):
            raise NotFound("There is no such document. It may have been removed.")
        return record._replace(collection=_allowing(collection, need).name)

    def _find(self, user: User, name: str) -> CollectionRecord | None:
        """`ada/Contracts` is the same collection for everyone, Ada included."""
        owner, _, rest = name.partition(OWNER_SEPARATOR)
        found = self._catalog.collections.named(user.id, name)
        if not found and rest and self._catalog.accounts.where(user_id=user.id, name=owner):
            own = self._catalog.collections.named(user.id, rest)
            return own if own and not own.owner else None
        return found

    def _names_an_account(self, name: str) -> bool:
        owner, separator, _ = name.partition(OWNER_SEPARATOR)
        return bool(separator and self._catalog.accounts.where(name=owner))

    def _missing(self, user: User, name: str) -> NotFound:
        # A bare name never means another's collection: an upload would go where others can read it.
        meant = [
            each.name
            for each in self.collections(user)
            if each.name == f"{each.owner}{OWNER_SEPARATOR}{name}"
        ]
        hint = f" “{meant[0]}” is shared with you." if meant else ""
        return NotFound(f"There is no collection called “{name}”.{hint}")


def _right(collection: CollectionRecord) -> Right:
    return "own" if not collection.owner else "write" if collection.may_write else "read"


def _allowing(collection: CollectionRecord, need: Right) -> CollectionRecord:
    if need == "own" and collection.owner:
        raise Forbidden(f"Only {collection.owner} may rename, share or delete “{collection.name}”.")
    if need == "write" and not collection.may_write:
        raise Forbidden(f"“{collection.name}” is shared with you for reading only.")
    return collection


EVERYONE = "*"


class Share(BaseModel):
    user: str = Field(description="An account's name, or `*` for everyone with an account.")
    access: Literal["read", "write", "none"]


class ShareInForce(Share):
    access: Literal["read", "write"] = Field(description="What the user may do, as one of everyone too.")
    given: Literal["read", "write"] = Field(description="What was given to this name. It may be less.")


class Sharing:
    """An owner shares a collection with an account, or with everyone who has one."""

    def __init__(self, catalog: Catalog, access: Access) -> None:
        self._catalog = catalog
        self._access = access

    def of(self, user: User, collection: str | None) -> list[ShareInForce]:
        found = self._access.collection(user, collection, "own")
        records = self._catalog.collections.shares(found.id) if found else []
        all_write = any(each.may_write and not each.account for each in records)
        shares = [
            ShareInForce(
                user=each.account or EVERYONE,
                access="write" if each.may_write or all_write else "read",
                given="write" if each.may_write else "read",
            )
            for each in records
        ]
        return sorted(shares, key=lambda share: share.user)

    def set(self, user: User, collection: str | None, share: Share) -> list[ShareInForce]:
        """Someone who is named, and is also one of everyone, has the greater right."""
        if not self._catalog.accounts.where(user_id=user.id):
            raise Conflict("There is nobody to share with. `rag users add` makes accounts.")
        self._access.collection(user, collection, "own")
        whom = None if share.user == EVERYONE else account_named(self._catalog, share.user).user_id
        if whom == user.id:
            raise InvalidInput("This collection is yours already.")
        may_write = None if share.access == "none" else share.access == "write"
        self._catalog.collections.share(self._access.stored(user, collection, "own"), whom, may_write)
        return self.of(user, collection)
