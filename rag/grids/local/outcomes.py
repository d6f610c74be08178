"""What was found, or not, as a cell."""

from collections.abc import Sequence

from rag.grids.answers import doubted
from rag.grids.local.document import NEAR, Document, Match
from rag.grids.local.statements import Statement
from rag.grids.types import Cell, CellQuote
from rag.grids.unread import unread
from rag.tools.quotes.clauses import with_its_list
from rag.tools.quotes.quote import Quote
from rag.types import Passage

MOST_SOURCES = 3
LONGEST_VALUE = 80  # characters

NEARLY = "Nothing plainly says so, but this comes near."


def filled(value: str, statements: Sequence[Statement], doubt: str | None = None) -> Cell:
    """The first statement is its quote."""
    return Cell(
        state="filled",
        value=shortened(value),
        sources=passages_of(statements),
        quote=_quoted(statements[0]),
        verdict="unchecked" if doubt else "supported",
        unsure=bool(doubt),
        reason=doubt,
    )


def not_found(
    document: Document, nearest: Sequence[Statement] = (), doubt: str | None = None, value: str | None = None
) -> Cell:
    """What comes nearest is shown only with a doubt, or it would pass for a finding."""
    nearest, partly = nearest if doubt else (), unread(document.record)
    cell = Cell(
        state="not_found",
        value=None if partly else value,
        sources=passages_of(nearest),
        quote=_quoted(nearest[0]) if nearest else None,
        coverage=partly or document.coverage,
    )
    return doubted(cell, doubt, *document.record.warnings[:1])  # such as that a part could not be read


def no_clause(document: Document, matches: Sequence[Match], value: str | None = None) -> Cell:
    """None of the matches counts as found. One that comes near makes the cell unsure."""
    near = [each.statement for each in matches if each.odds > NEAR]
    return not_found(document, near, NEARLY if near else None, value)


def passages_of(statements: Sequence[Statement]) -> list[Passage]:
    quotes = (quote for each in statements for quote in (each.quote, each.rest, each.lead_in) if quote)
    sources = {quote.source.id: quote.source for quote in quotes}
    return [Passage(**dict(each)) for each in sources.values()][:MOST_SOURCES]


def shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_VALUE else text[: LONGEST_VALUE - 1].rsplit(" ", 1)[0] + "…"


def _quoted(statement: Statement) -> CellQuote:
    """With as much of its lead-in and its end as stands next to it in the same passage."""
    quote, lead_in, rest = with_its_list(statement.quote), statement.lead_in, statement.rest
    start, end = quote.start, quote.end
    if (
        lead_in
        and lead_in.source.id == quote.source.id
        and not quote.source.text[lead_in.end : start].strip()
    ):
        start = lead_in.start
    if rest and rest.source.id == quote.source.id:
        end = max(end, rest.end)
    return CellQuote(text=quote.said or Quote(quote.source, start, end).text, start=start, end=end)
