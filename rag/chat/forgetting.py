"""Deleting documents together with what conversations quote of them, which is the user's choice."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from rag.chat.conversations import Conversations
from rag.chat.redaction import IsGone
from rag.library.documents import Library
from rag.types import User


class Quotes(BaseModel):
    answers: int = Field(description="Stored answers that quote it, or whose model was shown it.")
    conversations: int
    removed: bool = Field(description="Whether this request took them out.")


class Forgetting:
    def __init__(self, library: Library, conversations: Conversations) -> None:
        self._library = library
        self._conversations = conversations

    def quotes_of_document(self, user: User, document_id: str) -> Quotes:
        return self._quotes(user, self._document(user, document_id), remove=False)

    def citing_document(self, user: User, document_id: str) -> Quotes:
        """Those of `quotes_of_document` that have it among their sources."""
        counts = self._conversations.citing(user, self._document(user, document_id))
        return Quotes(answers=sum(counts), conversations=len(counts), removed=False)

    def quotes_of_collection(self, user: User, name: str) -> Quotes:
        return self._quotes(user, self._collection(user, name), remove=False)

    def remove_document(self, user: User, document_id: str, forget_quotes: bool = False) -> Quotes:
        is_gone = self._document(user, document_id)
        self._library.remove(user, document_id)
        return self._quotes(user, is_gone, forget_quotes)

    def delete_collection(self, user: User, name: str, forget_quotes: bool = False) -> Quotes:
        is_gone = self._collection(user, name)
        self._library.delete_collection(user, name)
        return self._quotes(user, is_gone, forget_quotes)

    def leftovers(self, user: User, remove: bool = False) -> Quotes:
        """The quotes of every document that has been deleted, and of every version that has been replaced."""
        gone = self._conversations.drawn_on(user)  # first, or a file added meanwhile would seem gone
        for collection in self._library.collections(user):
            gone -= {(record.id, record.sha256) for record in self._library.scope(user, collection.name)}
        return self._quotes(user, gone.__contains__, remove)

    def _document(self, user: User, document_id: str) -> IsGone:
        """An archive or a mail goes with its members."""
        records = self._library.scope(user, self._library.document(user, document_id).collection)
        return _any_version_of(each.id for each in records if document_id in (each.id, each.parent_id))

    def _collection(self, user: User, name: str) -> IsGone:
        return _any_version_of(record.id for record in self._library.scope(user, name))

    def _quotes(self, user: User, is_gone: IsGone, remove: bool) -> Quotes:
        counts = self._conversations.redact(user, is_gone, only_count=not remove)
        return Quotes(answers=sum(counts), conversations=len(counts), removed=remove)


def _any_version_of(document_ids: Iterable[str]) -> IsGone:
    ids = set(document_ids)
    return lambda version: version[0] in ids
