"""Cells from the chat's own way of answering without a model, which knows tables and statements."""

from contextlib import suppress
from dataclasses import replace

from rag.errors import InvalidInput
from rag.grids.local.document import Document
from rag.grids.local.outcomes import filled, not_found
from rag.grids.local.picking import pick
from rag.grids.local.statements import Statement
from rag.grids.types import Cell
from rag.grids.values import normalised
from rag.tools import quotes
from rag.tools.base import EvidenceList, ToolResult
from rag.tools.quotes import Quote
from rag.tools.search import find
from rag.types import Column

NO_VALUE = "This seems to be on the point, but no value could be taken from it."
NEAREST = "Nothing plainly answers it, but this comes near."


def by_answer(document: Document, column: Column) -> Cell:
    context = replace(document.context, evidence=EvidenceList())
    found = find(context, column.question)
    sources = [context.evidence.add(passage) for passage in (*found.passages, *found.further)]
    result = quotes.answer(quotes.Asked(context, column.question, (), found, sources))
    if not (statements := _quoted(result)):
        near = [each.statement for each in document.nearest(column.question)[:1]] if result.nearest else []
        return not_found(document, near, NEAREST if near else None)
    if result.value and column.type != "choice":
        with suppress(InvalidInput):
            return filled(normalised(column, result.value), statements)
    if picked := pick(document, column, column.question, statements):
        return filled(picked.value, [picked.statement, *statements], picked.doubt)
    if column.type == "text":
        return filled(statements[0].own, statements)
    return not_found(document, statements, NO_VALUE)


def _quoted(result: ToolResult) -> list[Statement]:
    sources = {source.n: source for source in result.sources}
    return [
        Statement(Quote(sources[each.n], each.start, each.end, sentence.text))
        for sentence in result.answer.sentences
        for each in sentence.evidence[:1]
    ]
