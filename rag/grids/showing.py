"""A stored grid in the shapes that the ways in are given."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC

from rag.grids import cells
from rag.grids.editing import columns_of, may_change
from rag.grids.types import ChangedCell, Grid, GridChanges, GridStatus, GridSummary, Row
from rag.jobs import CLOSED
from rag.types import Failure
from storage.grids import GridView, RowRecord


def summary(grid: GridView, is_running: bool) -> GridSummary:
    record, counts = grid.record, grid.counts()
    status: GridStatus = "running" if is_running else "stopped" if counts.pending else "done"
    error = {"type": "unavailable", "message": CLOSED} if record.run else record.error
    provider, model = record.choices[record.chooser]
    return GridSummary(
        id=record.id,
        name=record.name,
        status=status,
        collection=grid.collection.name,
        provider=provider,
        model=model,
        updated_at=record.updated_at.replace(tzinfo=UTC),
        error=Failure(**error) if error and status == "stopped" else None,
        activity=record.activity if is_running else None,
        documents=counts.cells // len(record.columns),
        total=counts.cells,
        pending=counts.pending,
        failed=counts.failed,
        private=record.owner_id is not None,
        may_change=may_change(grid),
    )


def whole(grid: GridView, is_running: bool, light: bool) -> Grid:
    columns, rows, stale = columns_of(grid), grid.rows(), grid.stale()
    stored, sources = {cell.key: cell for cell in grid.cells()}, {} if light else grid.sources()

    def shown(row: RowRecord) -> Row:
        keyed = (((row.document_id, column.id), column) for column in columns)
        its = [cells.shown(stored[key], row, column, sources.get(key)) for key, column in keyed]
        return Row(document=row.name, document_id=row.document_id, cells=its, stale=row.document_id in stale)

    about = dict(summary(grid, is_running))
    return Grid(**about, columns=columns, rows=list(map(shown, rows)), revision=_revision(grid, rows))


def changes(grid: GridView, is_running: bool, since: str) -> GridChanges:
    rows = grid.rows()
    found = GridChanges(
        **dict(summary(grid, is_running)), revision=_revision(grid, rows), stale=sorted(grid.stale())
    )
    number, _, layout = since.partition("-")
    is_known = number.isdecimal() and len(number) < 12 and int(number) <= grid.record.revision
    if not is_known or layout != found.revision.partition("-")[2]:
        found.grid = whole(grid, is_running, light=True)
    elif since != found.revision:
        row_of = {row.document_id: row for row in rows}
        column_of = {column.id: column for column in columns_of(grid)}
        found.cells = [
            ChangedCell(
                document_id=each.document_id,
                column_id=each.column_id,
                cell=cells.shown(each, row_of[each.document_id], column_of[each.column_id]),
            )
            for each in grid.cells(after=int(number))
        ]
    return found


def _revision(grid: GridView, rows: Sequence[RowRecord]) -> str:
    """The library renames, replaces and deletes documents without a word to the grid. The hash shows it."""
    layout = hashlib.sha256(json.dumps([grid.record.columns, rows]).encode()).hexdigest()[:16]
    return f"{grid.record.revision}-{layout}"
