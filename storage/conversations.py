"""Conversations and their messages."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, delete, exists, func, insert, or_, select, update

from storage.collections import name_for
from storage.database import Database, new_id, now
from storage.documents import SERVED_ID
from storage.schema import collections, contents, conversations, documents, messages

DRAWN_ON = "drawn_on"  # in a stored answer: the id and hash of each document that went into it


class ConversationRecord(NamedTuple):
    id: str
    title: str
    collection: str | None
    updated_at: datetime


class MessageRecord(NamedTuple):
    id: str
    role: str
    content: str
    answer: dict[str, Any] | None
    error: dict[str, Any] | None
    created_at: datetime


class ConversationStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, owner_id: str, title: str) -> str:
        conversation_id = new_id()
        with self._database.write(lists=False) as sql:
            sql.execute(
                insert(conversations).values(
                    id=conversation_id, owner_id=owner_id, title=title, updated_at=now()
                )
            )
        return conversation_id

    def find(self, owner_id: str, conversation_id: str) -> ConversationRecord | None:
        found = self._select(conversations.c.owner_id == owner_id, conversations.c.id == conversation_id)
        return found[0] if found else None

    def search(self, owner_id: str, words: str) -> list[ConversationRecord]:
        """Newest first: those with each of the words in their title or in a message."""
        matches = (
            or_(
                conversations.c.title.icontains(word, autoescape=True),
                exists().where(
                    messages.c.conversation_id == conversations.c.id,
                    messages.c.content.icontains(word, autoescape=True),
                ),
            )
            for word in words.split()
        )
        return self._select(conversations.c.owner_id == owner_id, *matches)

    def rename(self, conversation_id: str, title: str) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(update(conversations).filter_by(id=conversation_id).values(title=title))

    def delete(self, conversation_id: str) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(delete(conversations).filter_by(id=conversation_id))
        self._database.erase_deleted()

    def messages(self, conversation_id: str) -> list[MessageRecord]:
        with self._database.read() as sql:
            return [MessageRecord._make(row) for row in sql.execute(_messages_of(conversation_id))]

    def open_turn(
        self, conversation_id: str, collection_id: str | None, question: str, replaced: list[str]
    ) -> str | None:
        """Add a question and a place for its answer together, so that two tabs cannot interleave them.

        Gives the answer's id, or None if the conversation has been deleted meanwhile.
        """
        collection = select(collections.c.id).filter_by(id=collection_id).scalar_subquery()
        touch = update(conversations).filter_by(id=conversation_id)
        with self._database.write(lists=False) as sql:
            if not sql.execute(touch.values(updated_at=now(), collection_id=collection)).rowcount:
                return None
            sql.execute(delete(messages).where(messages.c.id.in_(replaced)))
            last = sql.scalar(
                select(func.max(messages.c.position)).filter_by(conversation_id=conversation_id)
            )
            position, answer_id = 0 if last is None else last + 1, new_id()
            add = insert(messages).values(conversation_id=conversation_id, created_at=now())
            sql.execute(add.values(id=new_id(), position=position, role="user", content=question))
            sql.execute(add.values(id=answer_id, position=position + 1, role="assistant", content=""))
        return answer_id

    def save_answer(self, message_id: str, answer: dict[str, Any], error: dict[str, Any] | None) -> None:
        change = update(messages).filter_by(id=message_id)
        with self._database.write(lists=False) as sql:
            sql.execute(change.values(content=answer["answer"], answer=answer, error=error))

    def revise(
        self, conversation_id: str, change: Callable[[list[MessageRecord]], Sequence[MessageRecord]]
    ) -> int:
        """In one transaction, store the messages that `change` makes of the present ones. Counts them."""
        with self._database.write(lists=False) as sql:
            changed = change([MessageRecord._make(row) for row in sql.execute(_messages_of(conversation_id))])
            for each in changed:
                values = {"content": each.content, "answer": each.answer, "error": each.error}
                sql.execute(update(messages).filter_by(id=each.id).values(values))
        return len(changed)

    def erase_revised(self) -> None:
        self._database.erase_deleted()

    def drawn_on(self, owner_id: str) -> dict[str, set[tuple[str, str]]]:
        """By conversation: the ids and hashes of the documents that went into its answers."""
        query = (
            select(messages.c.conversation_id, messages.c.answer[DRAWN_ON])
            .join_from(messages, conversations)
            .where(conversations.c.owner_id == owner_id, messages.c.answer.is_not(None))
        )
        found: dict[str, set[tuple[str, str]]] = {}
        with self._database.read() as sql:
            for conversation_id, versions in sql.execute(query):
                found.setdefault(conversation_id, set()).update(map(tuple, versions or ()))
        return found

    def versions(
        self, collection_id: str | None, ids: Collection[str], endings: Collection[str]
    ) -> dict[str, str]:
        """The hash of the searched file, by id, of the documents with one of these ids or endings."""
        wanted = or_(documents.c.id.in_(ids), *(documents.c.name.iendswith(ending) for ending in endings))
        query = (
            select(documents.c.id, contents.c.sha256)
            .join_from(documents, contents, contents.c.id == SERVED_ID)
            .where(documents.c.collection_id == collection_id, wanted)
        )
        with self._database.read() as sql:
            return {row.id: row.sha256 for row in sql.execute(query)}

    def _select(self, *conditions: ColumnElement[bool]) -> list[ConversationRecord]:
        collection = name_for(conversations.c.owner_id)
        query = (
            select(conversations.c.id, conversations.c.title, collection, conversations.c.updated_at)
            .outerjoin_from(conversations, collections)
            .where(*conditions)
            .order_by(conversations.c.updated_at.desc())
        )
        with self._database.read() as sql:
            return [ConversationRecord(*row) for row in sql.execute(query)]


def _messages_of(conversation_id: str) -> Select[Any]:
    columns = (messages.c[name] for name in MessageRecord._fields)
    return select(*columns).filter_by(conversation_id=conversation_id).order_by(messages.c.position)
