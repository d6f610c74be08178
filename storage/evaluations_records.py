"""What people record about evaluations: saved ones, decisions on runs, and marks on chat answers."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, func, insert, select, update

from storage.collections import name_for
from storage.database import Database, new_id, now
from storage.evaluations_cache import drop_unused, put_text
from storage.schema import (
    collections,
    conversations,
    evaluation_decisions,
    evaluation_marks,
    evaluation_saved,
    evaluation_saved_cases,
    evaluation_texts,
    messages,
)


class SavedRecord(NamedTuple):
    id: str
    owner_id: str
    name: str
    plan: dict[str, Any]
    on_change: bool
    snapshot: str
    webhook: str | None
    problem: str | None
    collection_id: str
    collection: str
    questions: int


class DecisionRecord(NamedTuple):
    id: int
    owner_id: str
    created_at: datetime
    undone: bool
    entry: dict[str, Any]


class MarkRecord(NamedTuple):
    message_id: str
    is_right: bool
    correction: str | None
    answer_hash: str
    conversation_id: str


class SavedStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(
        self, owner_id: str, name: str, questions: Sequence[tuple[str, Any, Collection[str]]], **fields: Any
    ) -> str:
        """Each question is a key, a value and the ids of the documents that it quotes."""
        with self._database.write(lists=False) as sql:
            saved_id = sql.scalar(select(evaluation_saved.c.id).filter_by(owner_id=owner_id, name=name))
            if saved_id:
                sql.execute(update(evaluation_saved).filter_by(id=saved_id).values(problem=None, **fields))
                sql.execute(delete(evaluation_saved_cases).filter_by(saved_id=saved_id))
            else:
                saved_id = new_id()
                sql.execute(
                    insert(evaluation_saved).values(id=saved_id, owner_id=owner_id, name=name, **fields)
                )
            add = insert(evaluation_saved_cases).values(saved_id=saved_id)
            for position, (key, value, document_ids) in enumerate(questions):
                if put_text(sql, key, value, document_ids=document_ids):
                    sql.execute(add.values(position=position, question_key=key))
            drop_unused(sql, [])
        self._database.erase_deleted()
        return str(saved_id)

    def where(self, **values: Any) -> list[SavedRecord]:
        columns = (evaluation_saved.c[name] for name in SavedRecord._fields[:-2])
        size = select(func.count()).where(evaluation_saved_cases.c.saved_id == evaluation_saved.c.id)
        query = (
            select(*columns, name_for(evaluation_saved.c.owner_id), size.scalar_subquery())
            .join_from(evaluation_saved, collections)
            .where(*(evaluation_saved.c[name] == value for name, value in values.items()))
            .order_by(evaluation_saved.c.name)
        )
        with self._database.read() as sql:
            return [SavedRecord._make(row) for row in sql.execute(query)]

    def questions(self, saved_id: str) -> list[Any]:
        query = select(evaluation_texts.c.value).join(evaluation_saved_cases).filter_by(saved_id=saved_id)
        with self._database.read() as sql:
            return list(sql.scalars(query.order_by(evaluation_saved_cases.c.position)))

    def change(self, saved_id: str, **fields: Any) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(update(evaluation_saved).filter_by(id=saved_id).values(fields))
        if "webhook" in fields:
            self._database.erase_deleted()

    def delete(self, saved_id: str) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(delete(evaluation_saved).filter_by(id=saved_id))
            drop_unused(sql, [])
        self._database.erase_deleted()


class DecisionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, owner_id: str, entry: dict[str, Any], undoes: int | None = None) -> DecisionRecord:
        add = insert(evaluation_decisions).values(
            owner_id=owner_id, created_at=now(), undone=False, entry=entry
        )
        with self._database.write(lists=False) as sql:
            if undoes is not None:
                sql.execute(update(evaluation_decisions).filter_by(id=undoes).values(undone=True))
            return DecisionRecord._make(sql.execute(add.returning(evaluation_decisions)).one())

    def of(self, owner_id: str) -> list[DecisionRecord]:
        """Newest first."""
        query = select(evaluation_decisions).filter_by(owner_id=owner_id)
        with self._database.read() as sql:
            return [
                DecisionRecord(*row) for row in sql.execute(query.order_by(evaluation_decisions.c.id.desc()))
            ]


class MarkStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, message_id: str, is_right: bool, correction: str | None, answer_hash: str) -> None:
        values = {"is_right": is_right, "correction": correction, "answer_hash": answer_hash}
        with self._database.write(lists=False) as sql:
            sql.execute(delete(evaluation_marks).filter_by(message_id=message_id))
            if sql.scalar(select(messages.c.id).filter_by(id=message_id)):
                sql.execute(insert(evaluation_marks).values(message_id=message_id, **values))

    def delete(self, message_id: str) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(delete(evaluation_marks).filter_by(message_id=message_id))

    def where(self, **conversation: str) -> list[MarkRecord]:
        """In the conversations with these values, oldest first."""
        query = (
            select(evaluation_marks, messages.c.conversation_id)
            .join_from(evaluation_marks, messages)
            .join(conversations)
            .where(*(conversations.c[name] == value for name, value in conversation.items()))
            .order_by(messages.c.created_at)
        )
        with self._database.read() as sql:
            return [MarkRecord(*row) for row in sql.execute(query)]
