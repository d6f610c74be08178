"""Fills the cells of a stored grid that are due, row by row, and stores each as it comes."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress
from operator import attrgetter

from rag.errors import Forbidden, NotFound, ProviderError, Unavailable
from rag.events import to_failure
from rag.grids import cells, filling
from rag.grids.columns import wording
from rag.grids.editing import View, columns_of, may_change
from rag.grids.failing import NOT_THE_CELLS
from rag.grids.planning import rows_at_once
from rag.grids.types import Cell
from rag.jobs import STOPPED, BackgroundJob
from rag.models.providers.base import ChatModel
from rag.text.wording import count
from rag.tools.base import Progress, ToolContext, Toolkit
from rag.types import Column, Failure, User
from storage.database import now
from storage.documents import DocumentRecord
from storage.errors import StorageError
from storage.grids import GridStore

WAIT_SECONDS = 0.2
BEAT_SECONDS = 5.0
# After these every other cell would fail too, so the cells stay pending.
STOPPING = {"rate_limited", "auth", "missing_key", "model_not_found", "unreachable"}
_reading_of = attrgetter("served_id", "reader_version", "chunker_version", "passages")


def is_archive(record: DocumentRecord) -> bool:
    """Its own text only lists its files."""
    return record.name.lower().endswith(".zip")


class GridJob(BackgroundJob):
    """Its id is the grid's `run`. It can store nothing once that is another's, or nobody's."""

    unit = "document"
    jobs_at_once = 4  # so that a small grid does not wait for hours behind a large one

    def __init__(
        self,
        run: str,
        grid_id: str,
        store: GridStore,
        tools: Toolkit,
        user: User,
        model: ChatModel | None,
        lost: set[str],
    ) -> None:
        """It adds its id to `lost` if its ending cannot be stored."""
        super().__init__(run)
        self._lost = lost
        self._grid_id = grid_id
        self._store = store
        self._tools = tools
        self._user = user
        self._model = model
        self._beat = time.monotonic()

    def check(self) -> None:
        with self._store.view(self._user.id, self._grid_id) as found:
            self._ours(found)
        if self._store.shared and time.monotonic() - self._beat > BEAT_SECONDS:
            self._store.tell(self._grid_id, self.id, seen_at=now())
            self._beat = time.monotonic()

    def save(self) -> None:
        if self.status == "running":
            self._store.tell(self._grid_id, self.id, activity=self.activity)
            return
        error = to_failure(self.error).model_dump() if self.error else None
        try:
            self._store.end_run(self._grid_id, self.id, error)
        except StorageError:
            self._lost.add(self.id)
            raise

    async def run(self) -> None:
        while due := self._due():
            if read := [each for each in due if each.status in ("ready", "failed")]:
                await self.each(read, self._fill_row, self.finished, rows_at_once(self._model))
                continue
            if problem := self._tools.library.describe(due[0]).error:
                raise Unavailable(problem)
            self.say(f"Waiting for {count(len(due), 'document')} to be read")
            await asyncio.sleep(WAIT_SECONDS + len(due) / 2000)

    def _ours(self, grid: View | None) -> View:
        if grid is None or not may_change(grid):
            raise Forbidden("Whoever started it may no longer change it.")
        if grid.record.run != self.id:
            raise Unavailable(STOPPED)
        return grid

    def _due(self) -> list[DocumentRecord]:
        """With nothing due the run ends, in the same transaction, so that no new cell is left behind."""
        while True:
            with self._store.edit(self._user.id, self._grid_id) as found:
                grid = self._ours(found)
                if not (due := grid.due()):
                    grid.end_run()
                    return []
                ids = [row.document_id for row in grid.rows() if row.document_id in due]
            with suppress(NotFound):  # the collection was renamed just now
                known = {
                    each.id: each for each in self._tools.library.scope(self._user, grid.collection.name)
                }
                if records := [known[each] for each in ids if each in known]:
                    return records

    def _current(self, record: DocumentRecord) -> DocumentRecord | None:
        try:
            return self._tools.library.access.document(self._user, record.id, "read")
        except NotFound:
            return None

    async def _fill_row(self, listed: DocumentRecord) -> Failure | None:
        with self._store.view(self._user.id, self._grid_id) as found:
            grid = self._ours(found)
            due = {cell.column_id for cell in grid.cells(listed.id, states=["due"])}
        record = self._current(listed)
        if not due or record is None or record.status not in ("ready", "failed"):
            return None
        columns = [column for column in columns_of(grid) if column.id in due]
        if not record.passages:
            why = f"It could not be read. {record.error}" if record.error else "The document has no text."
        elif is_archive(record):  # it had not been unpacked when it got its row
            why = "This is an archive. Add its files to the grid in its place."
        else:
            return await self._fill(record, columns)
        for column in columns:
            self._put(record, column, Cell(state="failed", reason=why))
        return None

    async def _fill(self, record: DocumentRecord, columns: Sequence[Column]) -> Failure | None:
        """Gives a provider's failure, since several in a row show that it is no use going on."""
        progress, left = Progress(self.say_waiting), dict(enumerate(columns))
        context = ToolContext(
            self._tools, self._user, record.collection, [record], self._model, progress=progress
        )
        try:
            async with aclosing(filling.fill(context, record, columns)) as results:
                async for index, cell in results:
                    if not self._put(record, left.pop(index), cell):
                        return None
            if left:
                raise RuntimeError("A column got no cell")
        except NOT_THE_CELLS:
            raise
        except Exception as error:
            failure = to_failure(error)
            if failure.type in STOPPING:
                raise
            for column in left.values():
                self._put(record, column, Cell(state="failed", reason=failure.message))
            return failure if isinstance(error, ProviderError) else None
        return None

    def _put(self, record: DocumentRecord, column: Column, cell: Cell) -> bool:
        """False if the document is gone, or was read again meanwhile. Its cells then stay due."""
        current = self._current(record)
        if current is None or _reading_of(current) != _reading_of(record):
            return False
        with self._store.edit(self._user.id, self._grid_id) as found:
            grid = self._ours(found)
            asked = {each.id: wording(each) for each in columns_of(grid)}
            if asked.get(column.id) == wording(column):
                due = grid.cells(record.id, column.id, states=["due"])
                grid.put([cells.with_result(stored, cell, record.sha256) for stored in due])
        return True
