"""Review grids, and users' sets of columns. A row goes with its document, and takes its cells and quotes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, and_, bindparam, delete, func, insert, or_, select, update

from storage.collections import VISIBLE, CollectionRecord
from storage.database import Database, now
from storage.documents import SERVED_ID
from storage.schema import (
    collections,
    column_sets,
    contents,
    documents,
    grid_cells,
    grid_rows,
    grid_sources,
    grids,
)

Key = tuple[str, str]  # of a cell: the ids of its document and its column
WAITING = ("pending", "due")  # such a cell may still have its earlier result


class GridRecord(NamedTuple):
    id: str
    collection_id: str
    owner_id: str | None
    name: str
    columns: list[dict[str, Any]]
    choices: dict[str, list[Any]]
    chooser: str
    run: str | None = None
    seen_at: datetime | None = None
    activity: str | None = None
    error: dict[str, str] | None = None
    revision: int = 0
    updated_at: datetime = datetime.min


class RowRecord(NamedTuple):
    document_id: str
    name: str
    version: str  # of the file that is searched now


class CellRecord(NamedTuple):
    document_id: str
    column_id: str
    state: str = "pending"
    result: str | None = None
    version: str | None = None
    correction: dict[str, Any] | None = None
    reviewed: str | None = None

    @property
    def key(self) -> Key:
        return self.document_id, self.column_id


class Counts(NamedTuple):
    cells: int
    pending: int
    failed: int  # and not corrected


_cell = grid_cells.c
_SEEN = (
    VISIBLE.add_columns(grids)
    .join(grids, grids.c.collection_id == collections.c.id)
    .where(or_(grids.c.owner_id.is_(None), grids.c.owner_id == bindparam("user_id")))
)
_AS_SEEN = len(CollectionRecord._fields)


class GridView:
    """One grid at one moment, and its collection as one user sees it."""

    def __init__(self, sql: Connection, row: Sequence[Any]) -> None:
        self._sql = sql
        self.collection = CollectionRecord._make(row[:_AS_SEEN])
        self.record = GridRecord._make(row[_AS_SEEN:])

    def rows(self, document_id: str | None = None) -> list[RowRecord]:
        query = (
            select(documents.c.id, documents.c.name, contents.c.sha256)
            .join_from(grid_rows, documents)
            .join(contents, contents.c.id == SERVED_ID)
            .where(*self._within(grid_rows, document_id))
            .order_by(grid_rows.c.position)
        )
        return list(map(RowRecord._make, self._sql.execute(query).all()))

    def cells(
        self,
        document_id: str | None = None,
        column_id: str | None = None,
        *,
        states: Sequence[str] | None = None,
        after: int | None = None,
    ) -> list[CellRecord]:
        """With `after`, those that have changed since that revision."""
        query = select(*(_cell[name] for name in CellRecord._fields))
        query = query.where(*self._within(grid_cells, document_id, column_id))
        if states:
            query = query.where(_cell.state.in_(states))
        if after is not None:
            query = query.where(_cell.revision > after)
        return list(map(CellRecord._make, self._sql.execute(query).all()))

    def sources(self, document_id: str | None = None, column_id: str | None = None) -> dict[Key, str]:
        query = select(grid_sources).where(*self._within(grid_sources, document_id, column_id))
        return {(row.document_id, row.column_id): row.sources for row in self._sql.execute(query)}

    def counts(self) -> Counts:
        pending = func.count().filter(_cell.state.in_(WAITING))
        failed = func.count().filter(and_(_cell.state == "failed", _cell.correction.is_(None)))
        query = select(func.count(), pending, failed).where(*self._within(grid_cells))
        return Counts._make(self._sql.execute(query).one())

    def due(self) -> set[str]:
        """The documents that have a cell for the job to fill."""
        query = select(_cell.document_id).filter_by(grid_id=self.record.id, state="due").distinct()
        return set(self._sql.scalars(query))

    def stale(self) -> set[str]:
        """The documents that have changed since one of their cells got its result."""
        query = (
            select(_cell.document_id)
            .join(documents, documents.c.id == _cell.document_id)
            .join(contents, contents.c.id == SERVED_ID)
            .where(*self._within(grid_cells), _cell.version != contents.c.sha256)
        )
        return set(self._sql.scalars(query.distinct()))

    def _within(
        self, table: Table, document_id: str | None = None, column_id: str | None = None
    ) -> list[Any]:
        wanted = {"grid_id": self.record.id, "document_id": document_id, "column_id": column_id}
        return [table.c[name] == value for name, value in wanted.items() if value is not None]


class GridEdit(GridView):
    """One transaction, and one revision."""

    def __init__(self, sql: Connection, row: Sequence[Any]) -> None:
        super().__init__(sql, row)
        self._revision = self.record.revision + 1
        self.has_deleted = False

    def change(self, **fields: Any) -> None:
        fields |= {"revision": self._revision, "updated_at": now()}
        self._sql.execute(update(grids).filter_by(id=self.record.id).values(fields))
        self.record = self.record._replace(**fields)

    def set_columns(self, columns: list[dict[str, Any]]) -> list[Key]:
        """Gives the cells that are new."""
        old, new = {each["id"] for each in self.record.columns}, {each["id"] for each in columns}
        self._delete(grid_cells, _cell.column_id, old - new)
        self.change(columns=columns)
        return self._add_cells([row.document_id for row in self.rows()], new - old)

    def add_rows(self, document_ids: Sequence[str]) -> list[Key]:
        """Gives the cells that are new. A document that it has, or that is gone, is passed over."""
        held = select(grid_rows.c.document_id).filter_by(grid_id=self.record.id)
        free = select(documents.c.id).filter_by(collection_id=self.record.collection_id).except_(held)
        allowed = set(self._sql.scalars(free))
        last = self._sql.scalar(select(func.max(grid_rows.c.position)).filter_by(grid_id=self.record.id))
        if new := [each for each in document_ids if each in allowed]:
            rows = [{"document_id": each, "position": n} for n, each in enumerate(new, (last or 0) + 1)]
            self._sql.execute(insert(grid_rows).values(grid_id=self.record.id), rows)
            self.change()
        return self._add_cells(new, [each["id"] for each in self.record.columns])

    def remove_rows(self, document_ids: Collection[str]) -> None:
        self._delete(grid_rows, grid_rows.c.document_id, document_ids)
        self.change()

    def set(self, keys: Collection[Key], **fields: Any) -> None:
        """The same fields for each of these cells."""
        if keys:
            change = update(grid_cells).where(*self._at(grid_cells))
            self._sql.execute(change.values(revision=self._revision, **fields), _bound(keys))
            self.change()

    def put(self, results: Sequence[tuple[CellRecord, str]]) -> None:
        """Each with its sources."""
        if not results:
            return
        fields = ("state", "result", "version", "reviewed")
        values = [
            _bound([cell.key])[0] | {name: getattr(cell, name) for name in fields} for cell, _ in results
        ]
        change = update(grid_cells).where(*self._at(grid_cells)).values(revision=self._revision)
        self._sql.execute(change, values)
        self._drop_sources([cell.key for cell, _ in results])
        sources = [
            {"document_id": cell.document_id, "column_id": cell.column_id, "sources": text}
            for cell, text in results
        ]
        self._sql.execute(insert(grid_sources).values(grid_id=self.record.id), sources)
        self.change()

    def clear(self, keys: Collection[Key]) -> None:
        """They lose their results, and keep what people have set."""
        if keys:
            self._drop_sources(keys)
            self.set(keys, state="pending", result=None, version=None)
            self.has_deleted = True

    def end_run(self, error: dict[str, str] | None = None) -> None:
        undone = update(grid_cells).filter_by(grid_id=self.record.id, state="due")
        self._sql.execute(undone.values(state="pending"))
        self.change(run=None, seen_at=None, activity=None, error=error)

    def delete(self) -> None:
        self._sql.execute(delete(grids).filter_by(id=self.record.id))
        self.has_deleted = True

    def _add_cells(self, document_ids: Collection[str], column_ids: Collection[str]) -> list[Key]:
        if keys := [(document, column) for document in document_ids for column in column_ids]:
            add = insert(grid_cells).values(grid_id=self.record.id, state="pending", revision=self._revision)
            self._sql.execute(
                add, [{"document_id": document, "column_id": column} for document, column in keys]
            )
        return keys

    def _drop_sources(self, keys: Collection[Key]) -> None:
        self._sql.execute(delete(grid_sources).where(*self._at(grid_sources)), _bound(keys))

    def _delete(self, table: Table, column: Any, ids: Collection[str]) -> None:
        if ids:
            self._sql.execute(delete(table).where(*self._within(table), column.in_(ids)))
            self.has_deleted = True

    def _at(self, table: Table) -> list[Any]:
        at = table.c.document_id == bindparam("document"), table.c.column_id == bindparam("column")
        return [*self._within(table), *at]


def _bound(keys: Collection[Key]) -> list[dict[str, Any]]:
    return [{"document": document, "column": column} for document, column in keys]


class GridStore:
    """A grid that a user may not see is given as None."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.shared = database.shared

    @contextmanager
    def create(self, user_id: str, record: GridRecord) -> Iterator[GridEdit | None]:
        with self._database.write(lists=False) as sql:
            if sql.execute(
                VISIBLE.where(collections.c.id == record.collection_id), {"user_id": user_id}
            ).first():
                sql.execute(insert(grids).values(record._replace(updated_at=now())._asdict()))
            row = _find(sql, user_id, record.id)
            yield GridEdit(sql, row) if row else None

    @contextmanager
    def all(self, user_id: str) -> Iterator[list[GridView]]:
        """The one that changed last comes first."""
        with self._database.read() as sql:
            rows = sql.execute(_SEEN.order_by(grids.c.updated_at.desc()), {"user_id": user_id}).all()
            yield [GridView(sql, row) for row in rows]

    @contextmanager
    def view(self, user_id: str, grid_id: str) -> Iterator[GridView | None]:
        with self._database.read() as sql:
            row = _find(sql, user_id, grid_id)
            yield GridView(sql, row) if row else None

    @contextmanager
    def edit(self, user_id: str, grid_id: str) -> Iterator[GridEdit | None]:
        with self._database.write(lists=False) as sql:
            row = _find(sql, user_id, grid_id)
            yield (edit := GridEdit(sql, row) if row else None)
        if edit and edit.has_deleted:
            self._database.erase_deleted()

    def tell(self, grid_id: str, run: str, **fields: Any) -> None:
        """For a job, whose user may have lost the grid. It does nothing once the run is another's."""
        with self._database.write(lists=False) as sql:
            sql.execute(update(grids).filter_by(id=grid_id, run=run).values(fields))

    def end_run(self, grid_id: str, run: str, error: dict[str, str] | None) -> None:
        """Its cells stay `due`, which means nothing without a run."""
        with self._database.write(lists=False) as sql:
            ended = {"run": None, "seen_at": None, "activity": None, "error": error}
            sql.execute(update(grids).filter_by(id=grid_id, run=run).values(ended))


def _find(sql: Connection, user_id: str, grid_id: str) -> Sequence[Any] | None:
    return sql.execute(_SEEN.where(grids.c.id == grid_id), {"user_id": user_id}).first()


class ColumnSetStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, owner_id: str) -> dict[str, list[dict[str, Any]]]:
        """The columns, by the set's name."""
        with self._database.read() as sql:
            rows = sql.execute(select(column_sets).filter_by(owner_id=owner_id))
            return {name: columns for _, name, columns in sorted(rows, key=lambda row: row.name.casefold())}

    def put(self, owner_id: str, name: str, columns: list[dict[str, Any]]) -> None:
        """It replaces one of that name."""
        with self._database.write(lists=False) as sql:
            sql.execute(delete(column_sets).filter_by(owner_id=owner_id, name=name))
            sql.execute(insert(column_sets).values(owner_id=owner_id, name=name, columns=columns))

    def delete(self, owner_id: str, name: str) -> bool:
        """False if there is none."""
        with self._database.write(lists=False) as sql:
            return sql.execute(delete(column_sets).filter_by(owner_id=owner_id, name=name)).rowcount > 0
