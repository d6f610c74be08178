"""A stored cell: what Footnote found, and over it what a person has set."""

import json
from typing import Any

from pydantic import TypeAdapter

from rag.grids.columns import wording
from rag.grids.types import Cell
from rag.types import Column, Passage
from storage.grids import WAITING, CellRecord, RowRecord

_SOURCES = TypeAdapter(list[Passage])
_PENDING = Cell().model_dump_json()
_NOT_OF_A_RESULT = {"waiting", "reviewed", "corrected", "found"}


def with_result(stored: CellRecord, cell: Cell, version: str) -> tuple[CellRecord, str]:
    """And its sources, which are stored without the document's name, since that may change."""
    page = next(iter(cell.sources[0].pages), None) if cell.sources else None
    time = cell.sources[0].time if cell.sources else None
    result = cell.model_copy(update={"sources": [], "page": page, "time": time}).model_dump_json(
        exclude=_NOT_OF_A_RESULT
    )
    stays = stored.correction or stored.reviewed == mark(cell)
    record = stored._replace(
        state=cell.state, result=result, version=version, reviewed=stored.reviewed if stays else None
    )
    nameless = [source.model_copy(update={"document": ""}) for source in cell.sources]
    return record, _SOURCES.dump_json(nameless).decode()


def correction(value: str | None, row: RowRecord, column: Column) -> dict[str, Any]:
    """With what it is an answer to. None says that the document has no value."""
    return {"value": value, "version": row.version, "wording": wording(column)}


def mark(cell: Cell) -> str:
    """What a review vouches for."""
    return json.dumps([cell.state, cell.value])


def shown(stored: CellRecord, row: RowRecord, column: Column, sources: str | None = None) -> Cell:
    cell = Cell.model_validate_json(stored.result or _PENDING)
    cell.waiting = stored.state in WAITING
    if sources:
        cell.sources = _SOURCES.validate_json(sources)
        for source in cell.sources:
            source.document = row.name
    if given := stored.correction:
        cell.corrected, cell.found, cell.value = True, cell.value, given["value"]
        cell.state = "not_found" if cell.value is None else "filled"
        cell.verdict, cell.coverage, cell.reason = "unchecked", None, None
        if given["version"] != row.version:
            cell.reason = "The document has changed since this was corrected."
        elif given["wording"] != wording(column):
            cell.reason = "The question has changed since this was corrected."
        cell.unsure = cell.reason is not None
    if stored.reviewed and not (cell.corrected and cell.unsure):
        cell.reviewed = stored.reviewed == mark(cell)
    return cell
