"""The row of a report's statements that gives a line such as revenue, for all of its periods."""

from rag.library.documents import to_passage
from rag.reading.tables.model import tables_in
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
_DILUTED = phrase_of("diluted")[0]


def row_of(context: ToolContext, record: DocumentRecord, line: Line) -> Quote | None:
    """None rather than a part of the line."""
    statement = statements_of(context, record).get(line.statement)
    is_per_share = (_DILUTED,) in line.labels
    found: list[tuple[tuple[bool, ...], Quote]] = []
    for passage in statement.passages if statement else ():
        source = Source(**dict(to_passage(passage, record)), n=0)
        for table in tables_in(source.text):
            for row in table.rows:
                own = row.cells[0] or (f"Total {row.group.rstrip(':')}" if row.group else "")
                label = phrase_of(own)
                figures = [
                    (name, cell) for name, cell in table.named_cells(row)[1:] if kind_of(cell) == "number"
                ]
                if not figures or not all(name for name, _ in figures) or not _OTHERS.isdisjoint(label):
                    continue
                if is_per_share:
                    own = own if "share" in label else f"{row.group.rstrip(':')}, {own.lower()}"
                    is_cents = all("." in cell and "," not in cell for _, cell in figures)
                    fits = is_cents and _DILUTED in phrase_of(own) and "weight" not in phrase_of(own)
                else:
                    head = label[: label.index(_OWN)] if _OWN in label else label
                    fits = "share" not in label and any(
                        holds(label, each) and set(head) - set(each) <= _WHOLE for each in line.labels
                    )
                if fits:
                    unit = f" ({table.unit})" if table.unit and not is_per_share else ""
                    said = f"{own}{unit} — " + "; ".join(f"{name}: {cell}" for name, cell in figures)
                    rank = "continu" not in label, _OWN in label, "total" in label
                    found.append((rank, Quote(source, row.start, row.end, said)))
    return max(found, key=lambda pair: pair[0])[1] if found else None
