"""The row of a report's statements that gives a line such as revenue, for all of its periods."""

import re

from rag.library.documents import to_passage
from rag.reading.tables.model import DocumentTable, TableRow, tables_in
from rag.reading.tables.rows import kind_of
from rag.retrieval.glossary import Line, holds, phrase_of
from rag.tools.base import ToolContext
from rag.tools.figures import statements_of
from rag.tools.quotes.quote import Quote
from rag.types import Source
from storage.documents import DocumentRecord

# Stems that leave a label meaning the whole line. Any other makes it a part, as in "Subscription revenue".
_WHOLE = frozenset(
    phrase_of("total net consolidated loss income expenses customers cash provided used operating")
)
_OWN, _OTHERS = (
    phrase_of("attributable")[0],
    frozenset(phrase_of("noncontrolling controlling minority basic")),
)
_RATE = re.compile(r"%|percent|change|increase", re.IGNORECASE)
_SPAN = re.compile(r"\b\w{3,6} (?:quarter|months|weeks)\b", re.IGNORECASE)
_DILUTED = phrase_of("diluted")[0]


def row_of(context: ToolContext, record: DocumentRecord, line: Line) -> Quote | None:
    """None rather than a part of the line."""
    statement = statements_of(context, record).get(line.statement)
    found: list[tuple[tuple[bool, ...], Quote]] = []
    for passage in statement.passages if statement else ():
        source = Source(**dict(to_passage(passage, record)), n=0)
        for table in tables_in(source.text):
            for row in table.rows:
                if said := _as_line(table, row, line):
                    label = phrase_of(said.rpartition(" — ")[0])
                    rank = "continu" not in label, _OWN in label, "total" in label
                    found.append((rank, Quote(source, row.start, row.end, said)))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _as_line(table: DocumentTable, row: TableRow, line: Line) -> str:
    """With its unit and each figure's period. Empty if the row is another line, or a period is missing."""
    group = row.group.rstrip(":")
    name = row.cells[0] or (group and f"Total {group}")
    label = phrase_of(name)
    figures = [
        (period, cell)
        for period, cell in table.named_cells(row)[1:]
        if kind_of(cell) == "number" and not _RATE.search(period)
    ]
    if not (figures and all(period for period, _ in figures) and _OTHERS.isdisjoint(label)):
        return ""
    if (_DILUTED,) in line.labels:
        name = name if "share" in label else f"{group}, {name}"
        are_cents = all("." in cell and "," not in cell for _, cell in figures)
        if not (are_cents and _DILUTED in phrase_of(name)) or "weight" in phrase_of(name):
            return ""
    else:
        head = set(label[: label.index(_OWN)] if _OWN in label else label)
        if "share" in label or not any(holds(label, x) and head - set(x) <= _WHOLE for x in line.labels):
            return ""
        name += f" ({table.unit})" if table.unit else ""
    # "Fourth quarter", centred above all the columns, is read as one's. The others would pass for years.
    spans = [_SPAN.search(period) for period, _ in figures]
    if not all(spans) and len(shared := {each[0] for each in spans if each}) == 1:
        span = shared.pop()
        figures = [(period if span in period else f"{span} {period}", cell) for period, cell in figures]
    return f"{name} — " + "; ".join(f"{period}: {cell}" for period, cell in figures)
