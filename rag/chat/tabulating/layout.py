"""Cells as an answer's table, and back. Their quotes are kept in its sentences and sources alone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from rag.grids.types import Cell, CellQuote
from rag.grids.values import shown_as
from rag.grounding.citations import Grounded
from rag.text.markdown import escape
from rag.tools.base import EvidenceList, ToolResult
from rag.types import (
    Answer,
    Column,
    Evidence,
    Origin,
    Passage,
    Sentence,
    Table,
    TableCell,
    TableGrid,
    TableRow,
)
from storage.documents import DocumentRecord

UNSURE = " (unsure)"
ROOM, LEAST_ROOM = 2400, 240  # characters: for all the quotes of a table, and for one


@dataclass(frozen=True)
class Line:
    """A document's row. It has no cells until the document has been read."""

    origin: Origin
    cells: Sequence[Cell] = ()
    matches: bool | None = None


def stands(cell: Cell) -> bool:
    """Whether its value may be counted or compared. One without a quote, or against it, is only shown."""
    return cell.state == "filled" and cell.quote is not None and cell.verdict != "contradicted"


def as_table(
    columns: Sequence[Column],
    lines: Sequence[Line],
    evidence: EvidenceList,
    quoted: Collection[int] = (),
    unchecked: str | None = None,
    is_filtered: bool = False,
) -> ToolResult:
    """The `quoted` columns show each value's quote too. Lines that lack cells are only in `table.grid`."""
    names = ["Document", *(each.name for each in columns)]
    text = f"| {' | '.join(map(_markdown, names))} |\n{'| --- ' * len(names)}|"
    room = max(ROOM // max(len(lines) * len(quoted), 1), LEAST_ROOM)
    sentences, rows, stored, unread = list[Sentence](), list[list[str]](), list[TableRow](), list[TableRow]()
    for line in lines:
        if len(line.cells) < len(columns):
            unread.append(TableRow(**dict(line.origin), cells=[]))
            continue
        text += f"\n| {_markdown(line.origin.document)} |"
        row, cells = [line.origin.document], []
        for place, (column, cell) in enumerate(zip(columns, line.cells, strict=True)):
            sentence = _sentence(column, cell, evidence, unchecked)
            marks = "".join(f" [{n}]" for n in sentence.citations)
            shown = sentence.text + UNSURE * cell.unsure
            excerpt = _excerpt(cell, room) if place in quoted else ""
            written = f"**{_markdown(shown)}**: {_markdown(excerpt)}" if excerpt else _markdown(shown)
            sentence.start, sentence.end = len(text) + 1, len(text) + 1 + len(written + marks)
            text += f" {written}{marks} |"
            row.append(f"{shown}: {excerpt}{marks}" if excerpt else shown + marks)
            kept = cell.model_dump(include={"state", "value", "unsure", "coverage"})
            cells.append(TableCell(**kept, sentence=len(sentences)))
            sentences.append(sentence)
        rows.append(row)
        stored.append(TableRow(**dict(line.origin), cells=cells, matches=line.matches))
    grid = TableGrid(columns=list(columns), rows=stored + unread, is_filtered=is_filtered)
    table = Table(columns=names, rows=rows, grid=grid)
    return ToolResult(list(evidence), Grounded(text, sentences), table=table)


def with_lead(result: ToolResult, lead: str, is_first: bool = True) -> ToolResult:
    """Footnote's own words, which are no sentence to be checked or counted."""
    text, sentences = result.answer.text, result.answer.sentences
    if not is_first:
        return replace(result, answer=Grounded(f"{text}\n\n{_markdown(lead)}", sentences))
    opening = f"{_markdown(lead)}\n\n"
    shift = len(opening)
    moved = [x.model_copy(update={"start": x.start + shift, "end": x.end + shift}) for x in sentences]
    return replace(result, answer=Grounded(opening + text, moved))


def origin_of(record: DocumentRecord) -> Origin:
    return Origin(document_id=record.id, document=record.name, version=record.sha256)


def grid_of(answer: Answer) -> TableGrid | None:
    return answer.table.grid if answer.table else None


def lines_of(answer: Answer, grid: TableGrid) -> list[Line]:
    held = {each.n: Passage(**dict(each)) for each in (*answer.sources, *answer.nearest)}

    def restored(stored: TableCell) -> Cell:
        sentence = answer.sentences[stored.sentence]
        cell = Cell(**stored.model_dump(exclude={"sentence"}), reason=sentence.reason)
        cell.sources = [held[n] for n in sentence.citations or [each.n for each in sentence.evidence]]
        if stored.state == "filled":
            cell.verdict = sentence.verdict
            cell.quote = next((CellQuote(**dict(each)) for each in sentence.evidence), None)
        return cell

    return [Line(Origin(**dict(row)), list(map(restored, row.cells)), row.matches) for row in grid.rows]


def _sentence(column: Column, cell: Cell, evidence: EvidenceList, unchecked: str | None) -> Sentence:
    if cell.state != "filled":
        # The nearest passage is worth keeping only where it has raised a doubt.
        near = [evidence.add(each) for each in cell.sources[:1] if cell.unsure]
        return Sentence(
            text=shown_as(column, cell),
            verdict="no_claim",
            reason=cell.reason,
            evidence=[Evidence(n=each.n, start=0, end=len(each.text), text=each.text) for each in near],
        )
    cited = [evidence.add(each).n for each in cell.sources[: 2 if cell.unsure else 1]]  # with its rival
    # A quote may bear out a value that is in doubt all the same, which must not count as confirmed.
    is_open = unchecked or (cell.unsure and cell.verdict == "supported")
    return Sentence(
        text=" ".join(shown_as(column, cell).split()),
        citations=cited,
        verdict="unchecked" if is_open else cell.verdict,
        reason=unchecked or cell.reason,
        evidence=[Evidence(n=n, **dict(cell.quote)) for n in cited[:1] if cell.quote],
    )


def _excerpt(cell: Cell, room: int) -> str:
    """From the quote's start, unless the value would then be left out. Empty if it adds nothing."""
    if cell.state != "filled" or cell.quote is None:
        return ""
    text, value = " ".join(cell.quote.text.split()), cell.value or ""
    if text.rstrip(".") == value.rstrip("."):
        return ""
    end = max(room, 0 if value in ("yes", "no") else text.find(value) + len(value))
    end = len(text) if (space := text.find(" ", end)) < 0 else space
    start = text.find(" ", end - room) + 1 if end > room * 1.2 else 0
    return ("… " if start else "") + text[start:end] + (" …" if end < len(text) else "")


def _markdown(text: str) -> str:
    return escape(" ".join(text.split()))
