"""Finds a stored grid's rows and cells, and changes them, within a transaction."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from rag.errors import Conflict, InvalidInput, NotFound
from rag.grids import cells, values
from rag.grids.columns import column_called
from rag.grids.types import Cell
from rag.text.wording import count
from rag.types import Column
from storage.grids import CellRecord, GridEdit, GridView, Key, RowRecord

View = TypeVar("View", bound=GridView)
Change = Callable[[GridEdit], Collection[Key]]  # gives the cells that it has made pending


def may_change(grid: GridView) -> bool:
    return grid.collection.may_write or grid.record.owner_id is not None


def columns_of(grid: GridView) -> list[Column]:
    return [Column.model_validate(each) for each in grid.record.columns]


def rows_called(grid: GridView, documents: Sequence[str] | None) -> list[RowRecord]:
    rows = grid.rows()
    if documents is None:
        return rows
    known = {row.name: row for row in rows} | {row.document_id: row for row in rows}
    wanted = [unicodedata.normalize("NFC", each) for each in documents]
    if missing := [each for each in wanted if each not in known]:
        raise NotFound(f"The grid has no document “{missing[0]}”.")
    return [known[each] for each in wanted]


def cell_at(grid: GridView, document: str, column: str) -> tuple[CellRecord, RowRecord, Column]:
    [row], asked = rows_called(grid, [document]), column_called(columns_of(grid), column)
    return grid.cells(row.document_id, asked.id)[0], row, asked


def results_of(grid: GridView, filled: Mapping[str, Sequence[Cell]]) -> list[tuple[CellRecord, str]]:
    """Their sources tell which version of the file they are from."""
    results = []
    for row in grid.rows():
        if given := filled.get(row.document_id):
            version = next((source.version for cell in given for source in cell.sources), row.version)
            results += [
                cells.with_result(CellRecord(row.document_id, column["id"]), cell, version)
                for column, cell in zip(grid.record.columns, given, strict=True)
                if cell.state != "pending"
            ]
    return results


def again(
    documents: Sequence[str] | None,
    columns: Sequence[str] | None,
    is_wanted: Callable[[CellRecord, RowRecord], bool],
) -> Change:
    """Makes cells pending. They keep their results meanwhile, except for failed and stale ones."""

    def change(grid: GridEdit) -> Collection[Key]:
        rows, held = {row.document_id: row for row in rows_called(grid, documents)}, columns_of(grid)
        ids = {each.id for each in (held if columns is None else [column_called(held, c) for c in columns])}
        wanted = [
            cell
            for cell in grid.cells()
            if cell.document_id in rows and cell.column_id in ids and is_wanted(cell, rows[cell.document_id])
        ]
        grid.clear([x.key for x in wanted if x.state == "failed" or x.version != rows[x.document_id].version])
        grid.set(keys := [each.key for each in wanted], state="pending")
        return keys

    return change


def ask_anew(grid: GridEdit, column: Column) -> list[Key]:
    """A correction is somebody's work, so it stays, and shows as unsure until it is looked at again."""
    stored, unfit = grid.cells(column_id=column.id), 0
    for cell in stored:
        if cell.correction and cell.correction["value"] is not None:
            try:
                value = values.normalised(column, cell.correction["value"])
                grid.set([cell.key], correction=cell.correction | {"value": value})
            except InvalidInput:
                unfit += 1
    if unfit:
        raise Conflict(
            f"That would lose {count(unfit, 'correction')}, which the changed column cannot hold. "
            "Undo them first, or add a new column."
        )
    grid.clear(keys := [cell.key for cell in stored])
    grid.set(keys, reviewed=None)
    return keys


def set_correction(grid: GridEdit, cell: CellRecord, row: RowRecord, column: Column) -> None:
    stays = cells.shown(cell, row, column).reviewed
    grid.set([cell.key], correction=cell.correction, reviewed=cell.reviewed if stays else None)
