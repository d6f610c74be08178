"""Answers a grid's columns for one document. Stored grids and the chat both come here."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from rag.grids.answers import doubted
from rag.grids.failing import alone
from rag.grids.local import LocalReading
from rag.grids.model_reading import ModelReading
from rag.grids.types import Cell
from rag.grids.values import with_terms
from rag.grounding.hearsay import HEARSAY
from rag.library.origins import is_model_written
from rag.tools.base import EvidenceList, ToolContext
from rag.types import Column
from storage.documents import DocumentRecord


async def fill(
    context: ToolContext, record: DocumentRecord, columns: Sequence[Column]
) -> AsyncGenerator[tuple[int, Cell], None]:
    """Each column's index with its cell, as it is finished. An error leaves the others to the caller."""
    context = replace(context, scope=[record], focus=(), ticked=(), named_as=(), evidence=EvidenceList())
    if context.model:
        by_model = await asyncio.to_thread(ModelReading, context, context.model, record)
        async with aclosing(by_model.cells(columns)) as cells:
            async for index, cell in cells:
                yield index, _discounted(_whole(columns[index], cell), record)
        return
    reading = LocalReading(context, record)
    for index, column in enumerate(columns):
        yield index, _discounted(_whole(column, await alone(reading.cell, column)), record)


def _whole(column: Column, cell: Cell) -> Cell:
    """Whoever picked a text's words may have stopped at its figure."""
    if column.type != "text" or not (cell.value and cell.quote):
        return cell
    return cell.model_copy(update={"value": with_terms(cell.value, cell.quote.text)})


def _discounted(cell: Cell, record: DocumentRecord) -> Cell:
    if cell.state != "filled" or not is_model_written(record):
        return cell
    cell.verdict = "unsupported"
    return doubted(cell, HEARSAY)
