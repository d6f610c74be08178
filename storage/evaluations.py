"""Evaluation runs, with their documents and questions. The table of runs is their queue."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from storage.collections import name_for
from storage.database import Database, new_id, now
from storage.evaluations_cache import drop_unused, put_text, register
from storage.schema import collections, evaluation_cases, evaluation_documents, evaluation_runs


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


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self,
        owner_id: str,
        collection_id: str | None,
        saved_id: str | None,
        setups: Sequence[dict[str, Any]],
        documents: Mapping[str, Held],
        questions: Sequence[tuple[str, Quoting]],
    ) -> list[str]:
        """A queued run for each setup. Each question comes after its fingerprint."""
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
        mine = evaluation_runs.c.owner_id == owner_id
        return self._select(mine, evaluation_runs.c.id.startswith(id_start, autoescape=True))

    def next(self) -> RunRecord | None:
        return next(iter(self._select(evaluation_runs.c.status == "queued")), None)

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

    def _select(self, *conditions: ColumnElement[bool]) -> list[RunRecord]:
        columns = (evaluation_runs.c[name] for name in RunRecord._fields[:-1])
        query = (
            select(*columns, name_for(evaluation_runs.c.owner_id))
            .outerjoin_from(evaluation_runs, collections)
            .where(*conditions)
            .order_by(evaluation_runs.c.created_at)
        )
        with self._database.read() as sql:
            return [RunRecord._make(row) for row in sql.execute(query)]


def _add_documents(sql: Connection, run_id: str, documents: Mapping[str, Held]) -> None:
    if documents:
        register(sql, {held.sha256 for held in documents.values()})
        rows = [{"run_id": run_id, "name": name, **held._asdict()} for name, held in documents.items()]
        sql.execute(insert(evaluation_documents), rows)
