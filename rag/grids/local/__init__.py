"""Fills cells with the small local models alone."""

from rag.grids.types import Cell, CellQuote
from rag.tools.base import ToolContext
from rag.tools.quotes.finding import finding_in
from rag.types import Column, Passage
from storage.documents import DocumentRecord


class LocalReading:
    """Of one document. What its columns have in common is worked out once."""

    def __init__(self, context: ToolContext, record: DocumentRecord) -> None:
        self._context, self._record = context, record

    def cell(self, column: Column) -> Cell:
        finding = finding_in(self._context, self._record, column.question)
        if (quote := finding.quote) is None:
            return Cell(state="not_found", coverage=f"Read {finding.read} of {finding.passages} passages.")
        return Cell(
            state="filled",
            value="yes" if column.type == "yes_no" else finding.value or quote.text[:80],
            sources=[Passage(**dict(quote.source))],
            quote=CellQuote(text=quote.text, start=quote.start, end=quote.end),
        )
