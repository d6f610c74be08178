"""Cells from the chat's own way of answering without a model, which knows tables and statements."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rag.errors import InvalidInput
from rag.grids.local import reports
from rag.grids.local.document import LONGEST_READ, Document
from rag.grids.local.outcomes import filled, not_found
from rag.grids.local.picking import Picked, is_plainly_chosen, pick
from rag.grids.local.statements import Statement
from rag.grids.types import Cell
from rag.grids.values import normalised, values_in
from rag.text.keywords import terms
from rag.tools import quotes
from rag.tools.base import EvidenceList, ToolResult
from rag.tools.quotes import Quote, cells
from rag.tools.quotes.parts import asks_for_a_span
from rag.tools.search import find
from rag.types import Column

SURE_MARGIN = 3.0  # the reader's
LONGEST_HEADING = 6  # words

NO_VALUE = "This seems to be on the point, but no value could be taken from it."
NEAREST = "Nothing plainly answers it, but this comes near."
CHECK = "Check that the quote answers it."
ONE_ROW = "It is from one row of a table. Check that it is the right one."
NOT_STATED = "It is not from the financial statements, and may be that of a part or of another period."


def by_answer(document: Document, column: Column) -> Cell:
    question = _as_a_question(document, column)
    dated = question if column.type in ("date", "choice") else reports.of_its_period(document, question)
    if reports.is_a_report(document) and (cell := reports.computed(document, column, dated)):
        return cell
    context = replace(document.context, evidence=EvidenceList())
    found = find(context, question)
    sources = [context.evidence.add(passage) for passage in (*found.passages, *found.further)]
    asked = quotes.Asked(context, question, (), found, sources)
    if (row := cells.looked_up(replace(asked, question=dated))) and row.value and (rows := _quoted(row)):
        with suppress(InvalidInput):
            return filled(reports.as_a_size(normalised(column, row.value), rows[0]), rows)
    result = quotes.answer(asked)
    statements = [each for each in _quoted(result) if reports.is_current(document, question, each)]
    if not (is_answered := bool(statements)):
        if not (result.nearest or _quoted(result) or column.type == "choice"):
            return not_found(document)
        near = [x for x in document.nearest(question) if reports.is_current(document, question, x.statement)]
        statements = [each.statement for each in near[:3] if each.fit > 0 or column.type == "choice"]
        if not statements:
            return not_found(document, [each.statement for each in near[:1]], NEAREST)
    picked = _given(column, result, statements) if is_answered else None
    if picked := picked or pick(document, column, question, statements):
        is_weighed = is_answered or column.type == "choice"
        doubt = picked.doubt or (_doubt(document, column, question, picked) if is_weighed else CHECK)
        return filled(picked.value, [picked.statement, *statements], doubt)
    if column.type == "text" and is_answered:
        return filled(statements[0].own, statements, CHECK)
    return not_found(document, statements, NO_VALUE if is_answered else NEAREST)


def _as_a_question(document: Document, column: Column) -> str:
    words = column.question.rstrip("?:").split()
    if asks_for_a_span(column.question) or len(words) > LONGEST_HEADING or column.question.endswith("?"):
        return column.question
    topic = " ".join(word if word.isupper() else word.lower() for word in words)
    return (
        f"What {'was' if reports.is_a_report(document) else 'is'} the {topic}?"
        if document.is_english
        else topic
    )


def _given(column: Column, result: ToolResult, statements: Sequence[Statement]) -> Picked | None:
    with suppress(InvalidInput):
        if result.value and column.type != "choice":
            return Picked(normalised(column, result.value), statements[0])
    return None


def _doubt(document: Document, column: Column, question: str, picked: Picked) -> str | None:
    """The chat shows its sentence with an answer, but a cell's value stands alone."""
    text = picked.statement.text[: 2 * LONGEST_READ]
    spans = [(each.start, each.end) for each in values_in(column, text) if each.value == picked.value]
    if column.type == "choice":
        return None if is_plainly_chosen(document, column, picked) else CHECK
    if reports.is_a_report(document) and any(sign in picked.value for sign in "$€£%"):
        return NOT_STATED
    if "|" in picked.statement.quote.raw:
        return ONE_ROW
    if document.about.kind == "paper" and "abstract" not in picked.statement.quote.source.section.lower():
        return CHECK  # it may be of an example, or of another's work
    if set(terms(question)).isdisjoint(terms(text)):
        return CHECK  # the reader finds a span in any sentence that it is given
    if column.type == "text" and picked.value in text:
        initials = "".join(word[0] for word in picked.value.split() if word[0].isupper())
        if not set(terms(picked.value)) - set(terms(question)) or (initials[1:] and initials in question):
            return CHECK
        spans = [(start := text.index(picked.value), start + len(picked.value))]
    reader = document.context.kit.encoders.reader() if document.is_english else None
    margins = reader.margins(question, text, spans) if reader and spans else []
    return None if max(margins, default=0) >= SURE_MARGIN else CHECK


def _quoted(result: ToolResult) -> list[Statement]:
    sources = {source.n: source for source in result.sources}
    return [
        Statement(Quote(sources[each.n], each.start, each.end, sentence.text))
        for sentence in result.answer.sentences
        for each in sentence.evidence[:1]
    ]
