"""The main rows of a text's tables, which its sentences seldom repeat."""

from collections.abc import Sequence

from rag.reading.tables.model import DocumentTable, TableRow, ends_group, is_a_result, tables_in
from rag.reading.tables.rows import kind_of
from rag.tools.quotes import Quote
from rag.tools.summaries.parts import SummaryPart
from rag.types import Source

MOST_TABLES, MOST_ROWS = 3, 4  # of the whole summary, and of a table


def with_main_rows(parts: Sequence[SummaryPart], picked: Sequence[Sequence[Quote]]) -> list[list[Quote]]:
    """Each part's quotes and the main rows of the first tables, in reading order."""
    left, joined = MOST_TABLES, []
    for part, quotes in zip(parts, picked, strict=True):
        found = {(each.source.start, each.start): each for each in quotes}
        for source in (Source(**dict(each), n=0) for each in part.passages):
            for table in tables_in(source.text):
                rows = _main_rows(table) if left else []
                left -= bool(rows)
                found |= {(source.start, x.start): Quote(source, x.start, x.end, table.say(x)) for x in rows}
        joined.append([found[place] for place in sorted(found)])
    return joined


def _main_rows(table: DocumentTable) -> list[TableRow]:
    """All of a short table of figures. Of a long one, the first and the last totals, if it has any."""
    rows = [row for row in table.rows if any(kind_of(cell) == "number" for cell in row.cells[1:])]
    if len(rows) <= MOST_ROWS:
        return rows
    totals = [row for row in rows[1:] if ends_group(row.text) or is_a_result(row.text)]
    return [rows[0], *totals[1 - MOST_ROWS :]] if totals else []
