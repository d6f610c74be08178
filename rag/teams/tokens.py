"""API tokens, with which a program acts as a user."""

from datetime import UTC, datetime

from pydantic import BaseModel, Field

from rag.errors import Conflict, Forbidden, NotFound
from rag.teams.access import account_named
from rag.teams.sessions import digest, new_secret
from rag.text import names
from rag.types import User, require_admin
from storage.catalog import Catalog


class Token(BaseModel):
    id: str
    label: str
    created_at: datetime


class NewToken(Token):
    token: str = Field(description="Shown this once: only its hash is kept.")


class Tokens:
    """`of` names an account. Without it, the acting user's is meant."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def all(self, user: User, of: str | None = None) -> list[Token]:
        return [
            Token(id=each.id, label=each.name, created_at=each.created_at.replace(tzinfo=UTC))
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
            raise NotFound(f"There is no token with the id “{token_id}”.")
        self._catalog.tokens.delete(id=token_id)

    def _holder(self, user: User, name: str | None) -> str:
        if not self._catalog.accounts.where(user_id=user.id):
            raise Conflict("There are no accounts, so no token is needed. `rag users add` makes the first.")
        holder = account_named(self._catalog, name).user_id if name else user.id
        if holder != user.id:
            require_admin(user, "see or revoke another user's tokens")
        return holder
