"""An owner shares a collection with an account, or with everyone who has one."""

from typing import Literal

from pydantic import BaseModel, Field

from rag.errors import Conflict, InvalidInput
from rag.teams.access import Access, account_named
from rag.types import User
from storage.catalog import Catalog

EVERYONE = "*"


class Share(BaseModel):
    user: str = Field(description="An account's name, or `*` for everyone with an account.")
    access: Literal["read", "write", "none"]


class ShareInForce(Share):
    access: Literal["read", "write"] = Field(description="What the user may do, as one of everyone too.")
    given: Literal["read", "write"] = Field(description="What was given to this name. It may be less.")


class Sharing:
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
