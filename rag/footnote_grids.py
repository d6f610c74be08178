"""Review grids for Python programs: `Footnote.grids`."""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rag.errors import InvalidInput
from rag.grids import export
from rag.grids.column_files import column_from, read_column_file
from rag.grids.types import Cell, Estimate, Grid, GridSummary
from rag.services import Services
from rag.types import LOCAL_USER, Column

# A column set's name, a file of columns, or the columns. A string among those is a question.
Columns = str | Path | Sequence[Column | Mapping[str, Any] | str]


class FootnoteGrids:
    """`grid` is a grid or its id. What fills cells waits for them, and Ctrl-C stops it.

    The `options` are `provider` and `model`. A document or a column is given by its name or its id.
    """

    def __init__(self, services: Services) -> None:
        self._grids, self._sets = services.grids, services.column_sets

    def estimate(
        self,
        columns: Columns,
        *,
        collection: str | None = None,
        documents: Sequence[str] | None = None,
        **options: Any,
    ) -> Estimate:
        asked = self._columns(columns)
        return self._grids.estimate(LOCAL_USER, asked, collection=collection, documents=documents, **options)

    def create(
        self,
        columns: Columns,
        *,
        name: str | None = None,
        collection: str | None = None,
        documents: Sequence[str] | None = None,
        provider: str | None = None,
        model: str | None = None,
    ) -> Grid:
        made = self._grids.create(
            LOCAL_USER,
            self._columns(columns),
            name=name,
            collection=collection,
            documents=documents,
            provider=provider,
            model=model,
        )
        return self._filled(made)

    def list(self, collection: str | None = None) -> builtins.list[GridSummary]:
        return self._grids.list(LOCAL_USER, collection)

    def get(self, grid: GridSummary | str) -> Grid:
        return self._grids.get(LOCAL_USER, _id(grid))

    def add_columns(self, grid: GridSummary | str, columns: Columns, **options: Any) -> Grid:
        return self._filled(self._grids.add_columns(LOCAL_USER, _id(grid), self._columns(columns), **options))

    def add_documents(
        self, grid: GridSummary | str, documents: Sequence[str] | None = None, **options: Any
    ) -> Grid:
        """Without `documents`, all of the collection's that it lacks."""
        return self._filled(self._grids.add_documents(LOCAL_USER, _id(grid), documents, **options))

    def resume(self, grid: GridSummary | str, **options: Any) -> Grid:
        return self._filled(self._grids.resume(LOCAL_USER, _id(grid), **options))

    def retry(self, grid: GridSummary | str, **options: Any) -> Grid:
        return self._filled(self._grids.retry(LOCAL_USER, _id(grid), **options))

    def refresh(self, grid: GridSummary | str, **options: Any) -> Grid:
        return self._filled(self._grids.refresh(LOCAL_USER, _id(grid), **options))

    def correct(self, grid: GridSummary | str, document: str, column: str, value: object) -> Cell:
        """Text, a number, a date or a bool. None says that the document has no such value."""
        text = None if value is None else str(value)
        return self._grids.correct(LOCAL_USER, _id(grid), document, column, text)

    def review(self, grid: GridSummary | str, document: str, column: str, reviewed: bool = True) -> Cell:
        return self._grids.review(LOCAL_USER, _id(grid), document, column, reviewed)

    def export(self, grid: GridSummary | str, path: Path | str) -> None:
        """As it is stored now. The file's ending picks XLSX or CSV."""
        data = export.to_file(self.get(grid), export.format_of(str(path)))
        try:
            Path(path).expanduser().write_bytes(data)
        except OSError as error:
            raise InvalidInput(f"“{path}” cannot be written: {error.strerror}.") from None

    def delete(self, grid: GridSummary | str) -> None:
        self._grids.delete(LOCAL_USER, _id(grid))

    def _columns(self, given: Columns) -> builtins.list[Column]:
        if isinstance(given, str):
            return self._sets.get(LOCAL_USER, given).columns
        if isinstance(given, Path):
            return read_column_file(given)
        fields = ({"question": each} if isinstance(each, str) else dict(each) for each in given)
        return list(map(column_from, fields))

    def _filled(self, grid: Grid) -> Grid:
        try:
            return self._grids.wait(LOCAL_USER, grid.id)
        except KeyboardInterrupt:
            self._grids.stop(LOCAL_USER, grid.id)
            raise


def _id(grid: GridSummary | str) -> str:
    return grid if isinstance(grid, str) else grid.id
