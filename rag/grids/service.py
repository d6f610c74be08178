"""`services.grids`: everything that the page, the API and the command line do with stored grids.

A document or a column is given by its id or its name. Bad input raises `InvalidInput`, what is unknown or
not the user's to see `NotFound`, a reader's change `Forbidden`, and a wrong moment `Conflict`. Every method
blocks, and those that fill or estimate may ask a provider for its list of models.

A method that makes cells pending fills those cells and no others. With `start=False` they wait for `resume`,
and `estimate_pending` prices them. Without a `provider`, it is the one that this user last chose for the
grid, or else the user's usual one. The grid that a change gives back has no `sources`.
"""

from __future__ import annotations

import builtins
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rag.characters import storable
from rag.errors import Conflict, Forbidden, InvalidInput, NotFound
from rag.grids import cells, editing, estimating, showing, values
from rag.grids.columns import checked_columns, column_called, wording
from rag.grids.editing import Change, View, columns_of, may_change
from rag.grids.job import is_archive
from rag.grids.runs import Choice, Runs
from rag.grids.types import Cell, Estimate, Grid, GridChanges, GridSummary
from rag.jobs import JobRunner
from rag.library.documents import holders
from rag.models.providers.registry import Providers
from rag.text import names
from rag.tools.base import Toolkit
from rag.types import Column, User
from storage.database import new_id
from storage.documents import DocumentRecord
from storage.grids import WAITING, GridEdit, GridRecord, GridStore, GridView, Key

MOST_ROWS = 2000
POLL_SECONDS = 0.1


class Grids:
    def __init__(self, store: GridStore, tools: Toolkit, providers: Providers, jobs: JobRunner) -> None:
        self._store = store
        self._tools = tools
        self._runs = Runs(store, tools, providers, jobs)

    def create(
        self,
        user: User,
        columns: Sequence[Column],
        *,
        name: str | None = None,
        collection: str | None = None,
        documents: Sequence[str] | None = None,
        excluded: Collection[str] = (),
        provider: str | None = None,
        model: str | None = None,
        start: bool = True,
        filled: Mapping[str, Sequence[Cell]] | None = None,
    ) -> Grid:
        """Without `documents`, of the whole collection. One who may only read it gets a private grid.

        `excluded` are ids, which stay out even if they are in a mail or an archive that is in.
        `filled` has a cell a column, by the id of its document. Only Footnote's own results may go there.
        """
        columns = _with_ids(checked_columns(columns))
        title = names.title(name or ", ".join(each.name for each in columns)[: names.MAX_TITLE], "grid")
        records = self._documents(user, collection, documents, excluded)
        if filled is not None and documents is not None:  # a mail's row brings no rows for its attachments
            records = [each for each in records if each.id in documents or each.name in documents]
        home = self._tools.library.access.collection(user, collection, "read")
        assert home, "it has documents"
        choice, owner = self._runs.choose(user, None, provider, model), None if home.may_write else user.id
        record = GridRecord(
            new_id(), home.id, owner, title, _dumped(columns), {user.id: choice.names}, user.id
        )
        with (
            self._runs.starting(user, choice if start else None) as begin,
            self._store.create(user.id, record) as found,
        ):
            grid = _seen(found, record.id)
            keys = grid.add_rows([each.id for each in records])
            results = editing.results_of(grid, filled or {})
            grid.put(results)
            begin(grid, set(keys) - {cell.key for cell, _ in results})
        return self.get(user, record.id)

    def estimate(
        self,
        user: User,
        columns: Sequence[Column],
        *,
        collection: str | None = None,
        documents: Sequence[str] | None = None,
        excluded: Collection[str] = (),
        provider: str | None = None,
        model: str | None = None,
    ) -> Estimate:
        """What `create` would take."""
        columns = checked_columns(columns)
        work = [(record, columns) for record in self._documents(user, collection, documents, excluded)]
        return self._estimate(user, collection, work, self._runs.choose(user, None, provider, model))

    def estimate_pending(
        self, user: User, grid_id: str, *, provider: str | None = None, model: str | None = None
    ) -> Estimate:
        """What `resume` would take."""
        with self._view(user, grid_id) as grid:
            pending, columns = {cell.key for cell in grid.cells(states=WAITING)}, columns_of(grid)
        work = [
            (record, left)
            for record in self._tools.library.scope(user, grid.collection.name)
            if (left := [column for column in columns if (record.id, column.id) in pending])
        ]
        choice = self._runs.choose(user, grid.record, provider, model)
        return self._estimate(user, grid.collection.name, work, choice)

    def estimate_cells(
        self,
        user: User,
        grid_id: str,
        wanted: Mapping[str, Sequence[Column]],
        *,
        provider: str | None = None,
        model: str | None = None,
    ) -> Estimate:
        """What these columns would take, by the id of their document, before the grid is changed."""
        with self._view(user, grid_id) as grid:
            collection = grid.collection.name
        records = self._tools.library.scope(user, collection)
        work = [(each, wanted[each.id]) for each in records if wanted.get(each.id)]
        return self._estimate(user, collection, work, self._runs.choose(user, grid.record, provider, model))

    # Reading

    def list(self, user: User, collection: str | None = None) -> builtins.list[GridSummary]:
        """Of all the user's collections, unless one is named. The one that changed last comes first."""
        wanted = collection and self._tools.library.collection_id(user, collection)
        with self._store.all(user.id) as grids:
            return [
                showing.summary(grid, self._runs.is_running(grid.record))
                for grid in grids
                if not collection or grid.collection.id == wanted
            ]

    def get(self, user: User, grid_id: str, *, light: bool = False) -> Grid:
        """`light` leaves out the cells' `sources`. Their `quote` and `page` stay."""
        with self._view(user, grid_id) as grid:
            return showing.whole(grid, self._runs.is_running(grid.record), light)

    def summary(self, user: User, grid_id: str) -> GridSummary:
        with self._view(user, grid_id) as grid:
            return showing.summary(grid, self._runs.is_running(grid.record))

    def cell(self, user: User, grid_id: str, document: str, column: str) -> Cell:
        """With its sources."""
        with self._view(user, grid_id) as grid:
            stored, row, asked = editing.cell_at(grid, document, column)
            return cells.shown(stored, row, asked, grid.sources(*stored.key).get(stored.key))

    def changes(self, user: User, grid_id: str, since: str) -> GridChanges:
        """Since the `revision` of a grid, or of earlier changes. One that is not known gives all of it."""
        with self._view(user, grid_id) as grid:
            return showing.changes(grid, self._runs.is_running(grid.record), since)

    def wait(self, user: User, grid_id: str, timeout: float | None = None) -> Grid:
        """Until it is done or stopped. After `timeout` seconds it is given as it is."""
        began = time.monotonic()
        while timeout is None or time.monotonic() - began < timeout:
            with self._view(user, grid_id) as grid:
                if not self._runs.is_running(grid.record):
                    break
            time.sleep(POLL_SECONDS)
        return self.get(user, grid_id)

    def new_documents(self, user: User, grid_id: str) -> builtins.list[str]:
        """The ids of the collection's documents that it has no row for."""
        with self._view(user, grid_id) as grid:
            held = {row.document_id for row in grid.rows()}
        return [each.id for each in self._with_text(user, grid.collection.name, None) if each.id not in held]

    # The grid and its job

    def rename(self, user: User, grid_id: str, name: str) -> Grid:
        with self._edit(user, grid_id) as grid:
            grid.change(name=names.title(name, "grid"))
        return self.get(user, grid_id, light=True)

    def delete(self, user: User, grid_id: str) -> None:
        with self._edit(user, grid_id) as grid:
            grid.delete()
        self._runs.end(grid.record)

    def stop(self, user: User, grid_id: str) -> Grid:
        """It keeps what it has done."""
        with self._edit(user, grid_id) as grid:
            if (before := grid.record).run:
                grid.end_run()
        self._runs.end(before)
        return self.get(user, grid_id, light=True)

    def resume(
        self, user: User, grid_id: str, *, provider: str | None = None, model: str | None = None
    ) -> Grid:
        """Fills all that is pending. If it is running, another provider or model takes over from here."""

        def pending(grid: GridEdit) -> Collection[Key]:
            return [cell.key for cell in grid.cells(states=WAITING)]

        return self._fill(user, grid_id, pending, True, provider, model)

    def retry(
        self,
        user: User,
        grid_id: str,
        documents: Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        *,
        start: bool = True,
        provider: str | None = None,
        model: str | None = None,
    ) -> Grid:
        """Fills the failed cells again: all, or those of these documents and columns."""
        change = editing.again(
            documents, columns, lambda cell, _: cell.state == "failed" and not cell.correction
        )
        return self._fill(user, grid_id, change, start, provider, model)

    def rerun(
        self,
        user: User,
        grid_id: str,
        documents: Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        *,
        start: bool = True,
        provider: str | None = None,
        model: str | None = None,
    ) -> Grid:
        """Fills cells again, whatever their state. Each keeps its value until then, and its correction."""
        return self._fill(
            user, grid_id, editing.again(documents, columns, lambda *_: True), start, provider, model
        )

    def refresh(
        self,
        user: User,
        grid_id: str,
        documents: Sequence[str] | None = None,
        *,
        start: bool = True,
        provider: str | None = None,
        model: str | None = None,
    ) -> Grid:
        """Fills the stale rows again: all, or those of these documents."""
        change = editing.again(documents, None, lambda cell, row: cell.version not in (None, row.version))
        return self._fill(user, grid_id, change, start, provider, model)

    # Columns and rows

    def add_columns(
        self,
        user: User,
        grid_id: str,
        columns: Sequence[Column],
        *,
        start: bool = True,
        provider: str | None = None,
        model: str | None = None,
    ) -> Grid:
        if not columns:
            raise InvalidInput("Give at least one column to add.")

        def add(grid: GridEdit) -> Collection[Key]:
            return grid.set_columns(_dumped(checked_columns([*columns_of(grid), *_with_ids(columns)])))

        return self._fill(user, grid_id, add, start, provider, model)

    def change_column(
        self,
        user: User,
        grid_id: str,
        column: str,
        new: Column,
        *,
        start: bool = True,
        provider: str | None = None,
        model: str | None = None,
    ) -> Grid:
        """The fields that `new` was given replace the column's. A new name alone computes nothing."""

        def change(grid: GridEdit) -> Collection[Key]:
            columns = columns_of(grid)
            index = columns.index(old := column_called(columns, column))
            fields = new.model_dump(exclude_unset=True, exclude={"id"})
            unchosen: dict[str, object] = {"choices": []} if fields.get("type", "choice") != "choice" else {}
            columns[index] = old.model_copy(update=unchosen | fields)
            columns = checked_columns(columns)
            grid.set_columns(_dumped(columns))
            return editing.ask_anew(grid, columns[index]) if wording(columns[index]) != wording(old) else []

        return self._fill(user, grid_id, change, start, provider, model)

    def remove_column(self, user: User, grid_id: str, column: str) -> Grid:
        with self._edit(user, grid_id) as grid:
            columns = columns_of(grid)
            columns.remove(column_called(columns, column))
            grid.set_columns(_dumped(checked_columns(columns)))
        return self.get(user, grid_id, light=True)

    def reorder_columns(self, user: User, grid_id: str, order: Sequence[str]) -> Grid:
        with self._edit(user, grid_id) as grid:
            columns = columns_of(grid)
            ordered = [column_called(columns, each) for each in order]
            if sorted(each.id for each in ordered) != sorted(each.id for each in columns):
                raise InvalidInput("The new order must name each column once.")
            grid.set_columns(_dumped(ordered))
        return self.get(user, grid_id, light=True)

    def add_documents(
        self,
        user: User,
        grid_id: str,
        documents: Sequence[str] | None = None,
        *,
        start: bool = True,
        provider: str | None = None,
        model: str | None = None,
    ) -> Grid:
        """Without `documents`, all of the collection's that it lacks."""
        records = self._with_text(user, self.summary(user, grid_id).collection, documents)

        def add(grid: GridEdit) -> Collection[Key]:
            ids = [each.id for each in records]
            _check_rows(len({*ids, *(row.document_id for row in grid.rows())}))
            return grid.add_rows(ids)

        return self._fill(user, grid_id, add, start, provider, model)

    def remove_documents(self, user: User, grid_id: str, documents: Sequence[str]) -> Grid:
        """From the grid. They stay in the collection."""
        with self._edit(user, grid_id) as grid:
            grid.remove_rows([row.document_id for row in editing.rows_called(grid, documents)])
        return self.get(user, grid_id, light=True)

    # What people set

    def correct(self, user: User, grid_id: str, document: str, column: str, value: str | None) -> Cell:
        """None says "not found"."""
        with self._edit(user, grid_id) as grid:
            stored, row, asked = editing.cell_at(grid, document, column)
            value = None if value is None else values.normalised(asked, storable(value))
            editing.set_correction(
                grid, stored._replace(correction=cells.correction(value, row, asked)), row, asked
            )
        return self.cell(user, grid_id, *stored.key)

    def undo_correction(self, user: User, grid_id: str, document: str, column: str) -> Cell:
        with self._edit(user, grid_id) as grid:
            stored, row, asked = editing.cell_at(grid, document, column)
            editing.set_correction(grid, stored._replace(correction=None), row, asked)
        return self.cell(user, grid_id, *stored.key)

    def review(self, user: User, grid_id: str, document: str, column: str, reviewed: bool = True) -> Cell:
        """The mark lasts as long as the cell's value does."""
        with self._edit(user, grid_id) as grid:
            stored, row, asked = editing.cell_at(grid, document, column)
            cell = cells.shown(stored, row, asked)
            if reviewed and cell.state in ("pending", "failed"):
                raise Conflict("This cell has no result to review. Fill it or correct it first.")
            grid.set([stored.key], reviewed=cells.mark(cell) if reviewed else None)
            if reviewed and cell.corrected:  # it is now known to hold for this version and this question
                grid.set([stored.key], correction=cells.correction(cell.value, row, asked))
        return self.cell(user, grid_id, *stored.key)

    @contextmanager
    def _view(self, user: User, grid_id: str) -> Iterator[GridView]:
        with self._store.view(user.id, storable(grid_id)) as found:
            yield _seen(found, grid_id)

    @contextmanager
    def _edit(self, user: User, grid_id: str) -> Iterator[GridEdit]:
        with self._store.edit(user.id, storable(grid_id)) as found:
            if not may_change(grid := _seen(found, grid_id)):
                raise Forbidden(
                    f"“{grid.collection.name}” is shared with you for reading only. "
                    "You can export this grid, or make one of your own."
                )
            yield grid

    def _fill(
        self, user: User, grid_id: str, change: Change, start: bool, provider: str | None, model: str | None
    ) -> Grid:
        """A change that needs a model is made only once that is known to be set up."""

        def make(choice: Choice | None) -> None:
            with self._runs.starting(user, choice) as begin, self._edit(user, grid_id) as grid:
                keys = change(grid)
                if keys and start and choice is None:
                    raise _NeedsModel(grid.record)
                begin(grid, keys)

        try:
            make(None)
        except _NeedsModel as undone:  # no transaction may wait for a provider
            make(self._runs.choose(user, undone.args[0], provider, model))
        return self.get(user, grid_id, light=True)

    def _with_text(
        self, user: User, collection: str | None, documents: Sequence[str] | None
    ) -> Sequence[DocumentRecord]:
        """An archive has no row beside those of its files."""
        records = self._tools.library.scope(user, collection, documents)
        unpacked = {each for ids in holders(records).values() for each in ids}
        return [each for each in records if not (each.id in unpacked and is_archive(each))]

    def _documents(
        self, user: User, collection: str | None, documents: Sequence[str] | None, excluded: Collection[str]
    ) -> Sequence[DocumentRecord]:
        records = [each for each in self._with_text(user, collection, documents) if each.id not in excluded]
        if not records:
            raise InvalidInput("A grid needs at least one document. Add one, or pick one.")
        _check_rows(len(records))
        return records

    def _estimate(
        self,
        user: User,
        collection: str | None,
        work: Sequence[tuple[DocumentRecord, Sequence[Column]]],
        choice: Choice,
    ) -> Estimate:
        context = self._tools.context(user, collection)
        return estimating.estimate(
            replace(context, scope=[each for each, _ in work], model=choice.model), work
        )


class _NeedsModel(Exception):
    pass


def _seen(grid: View | None, grid_id: str) -> View:
    if grid is None:
        raise NotFound("There is no such grid. It may have been deleted.")
    return grid


def _check_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InvalidInput(f"A grid may have {MOST_ROWS:,} documents at most, and this has {rows:,}.")


def _with_ids(columns: Sequence[Column]) -> Sequence[Column]:
    return [each.model_copy(update={"id": new_id()[:12]}) for each in columns]


def _dumped(columns: Sequence[Column]) -> list[dict[str, object]]:
    return [each.model_dump() for each in columns]
