"""Evaluation runs, saved evaluations, decisions on runs, and marks on chat answers."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from storage.collections import name_for
from storage.database import Database, new_id, now
from storage.evaluations_cache import drop_unused, put_text, register
from storage.schema import (
    collections,
    conversations,
    evaluation_cases,
    evaluation_decisions,
    evaluation_documents,
    evaluation_marks,
    evaluation_runs,
    evaluation_saved,
    evaluation_saved_cases,
    evaluation_texts,
    messages,
)


class RunRecord(NamedTuple):
    id: str
    owner_id: str
    saved_id: str | None
    status: str
    activity: str | None
    error: str | None
    setup: dict[str, Any]
    created_at: datetime
    collection_id: str | None
    collection: str | None
    documents: int  # that the library has not dropped


class CaseRecord(NamedTuple):
    position: int
    fingerprint: str
    question_key: str | None
    retrieval_key: str | None
    answer_key: str | None
    grade: dict[str, Any] | None


class Held(NamedTuple):
    sha256: str
    member: bool  # of an archive or a mail


class Quoting(NamedTuple):
    """A value that may quote these contents."""

    key: str
    value: Any
    hashes: Collection[str]


class NewRuns(NamedTuple):
    """One for each setup. Each question comes after its fingerprint."""

    owner_id: str
    collection_id: str | None
    setups: Sequence[dict[str, Any]]
    documents: Mapping[str, Held]
    questions: Sequence[tuple[str, Quoting]]


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, runs: NewRuns, saved_id: str | None) -> list[str]:
        owner_id, collection_id, setups, documents, questions = runs
        ids = [new_id() for _ in setups]
        add = insert(evaluation_runs).values(
            owner_id=owner_id, collection_id=collection_id, saved_id=saved_id, status="queued"
        )
        with self._database.write(lists=False) as sql:
            for run_id, setup in zip(ids, setups, strict=True):
                sql.execute(add.values(id=run_id, setup=setup, created_at=now()))
                _add_documents(sql, run_id, documents)
            cases = [
                {"position": position, "fingerprint": fingerprint, "question_key": put_text(sql, *question)}
                for position, (fingerprint, question) in enumerate(questions)
            ]
            sql.execute(insert(evaluation_cases), [case | {"run_id": each} for each in ids for case in cases])
        return ids

    def of(self, owner_id: str, id_start: str = "") -> list[RunRecord]:
        """Oldest first."""
        runs = evaluation_runs.c
        columns = (runs[name] for name in RunRecord._fields[:-2])
        size = select(func.count()).where(evaluation_documents.c.run_id == runs.id)
        query = (
            select(*columns, name_for(runs.owner_id), size.scalar_subquery())
            .outerjoin_from(evaluation_runs, collections)
            .where(runs.owner_id == owner_id, runs.id.startswith(id_start, autoescape=True))
            .order_by(runs.created_at)
        )
        with self._database.read() as sql:
            return [RunRecord._make(row) for row in sql.execute(query)]

    def change(self, run_id: str, was: Sequence[str], **fields: Any) -> bool:
        """False unless its status is one of `was`."""
        change = update(evaluation_runs).filter_by(id=run_id).where(evaluation_runs.c.status.in_(was))
        with self._database.write(lists=False) as sql:
            return sql.execute(change.values(fields)).rowcount > 0

    def interrupt_all(self, why: str) -> None:
        unfinished = update(evaluation_runs).where(evaluation_runs.c.status.in_(["queued", "running"]))
        with self._database.write(lists=False) as sql:
            sql.execute(unfinished.values(status="interrupted", activity=None, error=why))

    def documents(self, run_id: str) -> dict[str, Held]:
        """By name, without those that the library has dropped since."""
        with self._database.read() as sql:
            rows = sql.execute(select(evaluation_documents).filter_by(run_id=run_id))
            return {row.name: Held(row.sha256, row.member) for row in rows}

    def add_documents(self, run_id: str, documents: Mapping[str, Held], setup: dict[str, Any]) -> None:
        with self._database.write(lists=False) as sql:
            _add_documents(sql, run_id, documents)
            sql.execute(update(evaluation_runs).filter_by(id=run_id).values(setup=setup))

    def cases(self, run_id: str, position: int | None = None) -> list[CaseRecord]:
        columns = (evaluation_cases.c[name] for name in CaseRecord._fields)
        query = select(*columns).filter_by(run_id=run_id).order_by(evaluation_cases.c.position)
        if position is not None:
            query = query.filter_by(position=position)
        with self._database.read() as sql:
            return [CaseRecord(*row) for row in sql.execute(query)]

    def finish_case(
        self, run_id: str, position: int, retrieval: Quoting, answer: Quoting, grade: dict[str, Any]
    ) -> None:
        change = update(evaluation_cases).filter_by(run_id=run_id, position=position)
        with self._database.write(lists=False) as sql:
            if sql.scalar(select(evaluation_runs.c.id).filter_by(id=run_id)):
                keys = {"retrieval_key": put_text(sql, *retrieval), "answer_key": put_text(sql, *answer)}
                sql.execute(change.values(grade=grade, **keys))

    def delete(self, run_id: str) -> None:
        with self._database.write(lists=False) as sql:
            hashes = sql.scalars(select(evaluation_documents.c.sha256).filter_by(run_id=run_id)).all()
            sql.execute(delete(evaluation_runs).filter_by(id=run_id))
            drop_unused(sql, hashes)
        self._database.erase_deleted()


def _add_documents(sql: Connection, run_id: str, documents: Mapping[str, Held]) -> None:
    if documents:
        register(sql, {held.sha256 for held in documents.values()})
        rows = [{"run_id": run_id, "name": name, **held._asdict()} for name, held in documents.items()]
        sql.execute(insert(evaluation_documents), rows)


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
