"""Accounts, and the API tokens with which a program acts as one of them."""

from collections.abc import Callable
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from rag.errors import Conflict, Forbidden, InvalidInput, NotFound, Unauthorized
from rag.teams.access import account_named
from rag.teams.sessions import Sessions, digest, new_secret
from rag.text import names
from rag.text.wording import count
from rag.types import LOCAL_USER, User, require_admin
from storage.accounts import AccountRecord
from storage.catalog import Catalog
from storage.collections import OWNER_SEPARATOR


class Account(BaseModel):
    name: str
    is_admin: bool
    is_first: bool = Field(description="It holds what was there before accounts, and cannot be removed.")


class Accounts:
    def __init__(self, catalog: Catalog, sessions: Sessions, sweep: Callable[[], None]) -> None:
        """`sweep` deletes the files that no document holds."""
        self._catalog = catalog
        self._store = catalog.accounts
        self._sessions = sessions
        self._sweep = sweep

    def all(self, user: User) -> list[Account]:
        """Every member may see them, to share with them."""
        return [_account(record) for record in self._store.where()]

    def add(self, user: User, name: str, password: str, is_admin: bool = False) -> Account:
        require_admin(user, "add accounts")
        name = names.account_name(name)
        if self._store.where() and self._catalog.collections.any_begins_with(name + OWNER_SEPARATOR):
            raise Conflict(
                f"A collection's name begins with “{name}{OWNER_SEPARATOR}”, which would then mean one that "
                f"{name} shares. Choose another name, or rename that collection."
            )
        if not self._store.add(name, self._sessions.passwords.hash(password), is_admin, LOCAL_USER.id):
            raise Conflict(f"There is already an account called “{name}”.")
        self._sessions.known_to_be_required = True
        return _account(account_named(self._catalog, name))

    def set_admin(self, user: User, name: str, is_admin: bool) -> Account:
        require_admin(user, "change roles")
        account = account_named(self._catalog, name)
        if account.user_id == LOCAL_USER.id and not is_admin:
            raise Conflict("The first account is always an administrator.")
        self._store.change(account.user_id, is_admin=is_admin)
        return _account(account._replace(is_admin=is_admin))

    def set_password(self, user: User, name: str, password: str, current: str | None = None) -> None:
        """Ends the account's sessions. A reset, which needs no `current` one, revokes its API tokens too."""
        account = account_named(self._catalog, name)
        is_reset = user.holds_data or account.user_id != user.id
        if is_reset:
            require_admin(user, "set another user's password")
            if account.user_id == LOCAL_USER.id and not user.holds_data:
                raise Forbidden(
                    "Reset the first account's password on the server, with `rag users password`."
                )
        else:
            self._check_current(account, current)
        self._store.change(account.user_id, password_hash=self._sessions.passwords.hash(password))
        self._catalog.tokens.delete(user_id=account.user_id, **({} if is_reset else {"name": None}))
        self._catalog.attempts.forget(name_digest=digest(account.name))

    def remove(
        self, user: User, name: str, give_to: str | None = None, delete_collections: bool = False
    ) -> None:
        """With its conversations and evaluations. What becomes of its collections must be said."""
        require_admin(user, "remove accounts")
        account = account_named(self._catalog, name)
        if account.user_id == LOCAL_USER.id:
            raise Conflict("The first account cannot be removed.")
        heir = account_named(self._catalog, give_to) if give_to else None
        if heir and (delete_collections or heir == account):
            raise InvalidInput("Either give the collections to another account, or delete them.")
        owned = sum(
            not each.owner and size > 0 for each, size in self._catalog.collections.visible(account.user_id)
        )
        if owned and not (heir or delete_collections):
            raise Conflict(
                f"{account.name} has {count(owned, 'collection')} with documents, so nothing was removed. "
                "Add --give-to NAME, or --delete-collections."
            )
        # Always renamed: they stay shared, and must not be taken for the heir's own default collection.
        self._store.remove(account.user_id, heir.user_id if heir else None, f" ({account.name})")
        self._sweep()

    def _check_current(self, account: AccountRecord, current: str | None) -> None:
        if not current:
            raise InvalidInput("Give the current password too.")
        try:
            self._sessions.check_password(account.name, current, address="signed in")
        except Unauthorized:
            raise Forbidden("The current password is wrong.") from None


def _account(record: AccountRecord) -> Account:
    return Account(name=record.name, is_admin=record.is_admin, is_first=record.user_id == LOCAL_USER.id)


class ApiToken(BaseModel):
    id: str
    label: str
    created_at: datetime


class NewToken(ApiToken):
    token: str = Field(description="Shown this once: only its hash is kept.")


class Tokens:
    """`of` names an account. Without it, the acting user's is meant."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def all(self, user: User, of: str | None = None) -> list[ApiToken]:
        return [
            ApiToken(id=each.id, label=each.name, created_at=each.created_at.replace(tzinfo=UTC))
            for each in self._catalog.tokens.named(self._holder(user, of))
        ]

    def add(self, user: User, label: str, of: str | None = None) -> NewToken:
        holder, secret = self._holder(user, of), new_secret()
        if holder != user.id and not user.holds_data:  # it would open their conversations unnoticed
            raise Forbidden("A token for someone else is made on the server, with `rag users token`.")
        made = self._catalog.tokens.add(holder, digest(secret), names.title(label, "token"), None)
        return NewToken(**dict(next(each for each in self.all(user, of) if each.id == made)), token=secret)

    def revoke(self, user: User, token_id: str, of: str | None = None) -> None:
        if token_id not in (each.id for each in self.all(user, of)):
            raise NotFound("There is no such token. It may have been revoked.")
        self._catalog.tokens.delete(id=token_id)

    def _holder(self, user: User, name: str | None) -> str:
        if not self._catalog.accounts.where(user_id=user.id):
            raise Conflict("There are no accounts, so no token is needed. `rag users add` makes the first.")
        holder = account_named(self._catalog, name).user_id if name else user.id
        if holder != user.id:
            require_admin(user, "see or revoke another user's tokens")
        return holder
