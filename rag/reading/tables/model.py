"""The one model of a table. It comes whole from a document's blocks, and in part from a passage's text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from rag.reading.blocks import SECTION_SEPARATOR, Block, Reading, placed
from rag.reading.tables.captions import find_scale, holds_for, scale_of, split_unit
from rag.reading.tables.rows import cell_spans, has_cells, kind_of, split_cells, sub_heading
from rag.reading.tables.structure import column_names
from rag.reading.tables.totals import is_named_a_total

SAMPLE_ROWS = 300
MOST_WORDS_IN_NEED = 2  # a label such as "Basic" or "Other" says little without its sub-heading
# A statement's results follow from all that is above them, and belong to no sub-heading.
_RESULT = re.compile(
    r"(?:net|gross|operating) \(?(?:income|loss|earnings|profit)\b"
    r"|(?:income|loss|earnings|profit)\b[^|]{0,40} before ",
    re.IGNORECASE,
)


@dataclass(slots=True, eq=False)
class TableRow:
    start: int  # in the text that it was taken from
    text: str
    group: str = ""  # the sub-heading above it
    page: int | None = None
    values: tuple[str, ...] = ()  # stored numbers, as in `Block`
    is_summary: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def cells(self) -> list[str]:
        return split_cells(self.text)

    def span(self, column: int) -> tuple[int, int]:
        start, end = cell_spans(self.text)[column]
        return self.start + start, self.start + end


@dataclass(eq=False)
class DocumentTable:
    header: TableRow | None  # None if its columns have no names
    columns: list[str]
    unit: str = ""  # of all its figures, such as "in millions, except per share"
    caption: str = ""
    section: tuple[str, ...] = ()  # a workbook's begins with the sheet
    rows: list[TableRow] = field(default_factory=list)
    sub_headings: list[TableRow] = field(default_factory=list)

    @property
    def start(self) -> int:
        return min(row.start for row in (self.header, *self.rows[:1], *self.sub_headings[:1]) if row)

    @property
    def title(self) -> str:
        return SECTION_SEPARATOR.join(filter(None, [*self.section, self.caption.rstrip(":")]))

    @property
    def pages(self) -> list[int]:
        return sorted({row.page for row in self.rows if row.page})

    @property
    def scale(self) -> str:
        return scale_of(self.unit)

    def named_cells(self, row: TableRow) -> list[tuple[str, str]]:
        """Each cell after its column's name. A row that does not fit the header gets no names."""
        cells = row.cells
        names = [""] * (len(cells) == len(self.columns) + 1) + self.columns  # a corner may have been lost
        names = names if len(names) == len(cells) else [""] * len(cells)
        return list(zip(names, cells, strict=True))

    def say(self, row: TableRow, column: int | None = None) -> str:
        """The row, or one cell of it, as a sentence that stands alone."""
        (_, label), *rest = cells = self.named_cells(row)
        if not any(name for name, _ in cells):
            return (
                f"{label.rstrip(':')}: {rest[0][1]}"
                if len(rest) == 1 and label
                else " ".join(row.text.split())
            )
        if row.group and label and len(label.split()) <= MOST_WORDS_IN_NEED:
            label = f"{row.group}{SECTION_SEPARATOR}{label}"
        has_unit = self.unit and (not column or holds_for(self.unit, cells[column][0]))
        unit = f" ({self.unit})" if has_unit else ""
        filled = [pair for pair in rest if pair[1]]
        kinds = [kind_of(cell) for _, cell in filled]
        if not label and kinds == ["text", "number"] and not (column and cells[column] == filled[0]):
            label, rest = filled[0][1], filled[1:]  # as "Amount due" stands beside its figure
        has_one_name = label[:1].isalpha() and not any(char.isalpha() for _, cell in rest for char in cell)
        if column or has_one_name:
            return f"{label}{unit} — {_pairs([cells[column]] if column else rest)}"
        figures = {
            name: holds_for(self.unit, name) for name, cell in cells if unit and kind_of(cell) == "number"
        }
        if all(figures.values()):
            return _pairs(cells) + unit
        return _pairs((name, cell + unit * figures.get(name, False)) for name, cell in cells)

    def add(self, row: TableRow) -> None:
        if sub_heading(row.text):
            self.sub_headings.append(row)
            return
        last = self.rows[-1] if self.rows else None
        if self.sub_headings and (last is None or last.start < self.sub_headings[-1].start):
            row.group = sub_heading(self.sub_headings[-1].text)
        elif last and last.group and not (ends_group(last.text) or is_a_result(row.text)):
            row.group = last.group
        self.rows.append(row)


def ends_group(row: str) -> bool:
    return is_named_a_total(row.partition(" |")[0]) or row.lower().startswith("net cash")


def is_a_result(row: str) -> bool:
    return bool(_RESULT.match(row))


def tables_of(reading: Reading) -> list[DocumentTable]:
    """One that goes on over a page break is joined."""
    tables: list[DocumentTable] = []
    before: Block | None = None  # the last row so far
    between = 0
    for _, run in groupby(placed(reading.blocks), lambda pair: _table_key(pair[1])):
        blocks = list(run)
        start, first = blocks[0]
        if first.kind != "row":
            titles = before.section if before else ()  # which may be printed on every page
            between += sum(
                3 if each.kind == "heading" else 1 for _, each in blocks if each.text not in titles
            )
            continue
        lines = first.header.splitlines()  # several in what earlier releases stored
        if not (before and between < 3 and _goes_on(before, first)):
            names = column_names(_rectangle(map(split_cells, lines))) if lines else []
            body = next((block.text for _, block in blocks if block.text not in lines), "")
            tables.append(_table(TableRow(start, first.header) if lines else None, names, body))
            tables[-1].caption, tables[-1].section = first.caption, first.section
        for start, block in blocks:
            if block.text not in lines:
                tables[-1].add(TableRow(start, block.text, "", block.page, block.values, block.is_summary))
        before, between = blocks[-1][1], 0
    return [table for table in tables if table.rows]


def first_rows(blocks: Sequence[Block], decimal_comma: bool) -> Reading:
    """The tables alone, each cut short. It tells what they are about, and nothing may be computed from it."""
    runs = (run for key, run in groupby(blocks, _table_key) if key)
    return Reading([row for run in runs for row in islice(run, SAMPLE_ROWS + 1)], decimal_comma=decimal_comma)


def tables_in(text: str) -> list[DocumentTable]:
    """Of a passage, or of any text with bars between its cells."""
    tables = []
    for is_table, run in groupby(_lines(text), lambda row: has_cells(row.text)):
        if not is_table:
            continue
        rows = list(run)
        if all(row.text.startswith("|") and row.text.endswith("|") for row in rows):  # as Markdown has them
            rows = [_trimmed(row.start + 1, row.text[1:-1]) for row in rows]
        rows = [row for row in rows if row.text.strip("|-: ")]
        while rows:
            height = _header_height(rows)
            names = column_names(_rectangle(row.cells for row in rows[:height])) if height else []
            header = TableRow(rows[0].start, text[rows[0].start : rows[height - 1].end]) if height else None
            tables.append(_table(header, names, rows[height].text))
            end = next((at for at in range(height + 1, len(rows) - 1) if _begins_anew(rows, at)), len(rows))
            for row in rows[height:end]:
                tables[-1].add(row)
            rows = rows[end:]
    return tables


def _table_key(block: Block) -> object:
    return block.kind == "row" and (block.section, block.header, block.page)


def _goes_on(before: Block, first: Block) -> bool:
    is_next_page = before.page is not None and first.page == before.page + 1
    same_width = first.header or len(split_cells(before.text)) == len(split_cells(first.text))
    return (
        is_next_page and bool(same_width) and (before.header, before.section) == (first.header, first.section)
    )


def _table(header: TableRow | None, names: list[str], first_row: str) -> DocumentTable:
    """A unit in the corner is the table's, unless the first column holds amounts itself."""
    unit = ""
    if names and kind_of(split_cells(first_row)[0]) != "number":
        names[0], unit = split_unit(names[0])
    return DocumentTable(header, names, unit)


def _lines(text: str) -> Iterator[TableRow]:
    start = 0
    for line in text.split("\n"):
        yield _trimmed(start, line)
        start += len(line) + 1


def _trimmed(start: int, line: str) -> TableRow:
    return TableRow(start + len(line) - len(line.lstrip()), line.strip())


def _rectangle(rows: Iterable[list[str]]) -> list[list[str]]:
    """An empty corner may have been lost with the border."""
    rows = list(rows)
    return [[""] * (max(map(len, rows)) - len(row)) + row for row in rows]


def _header_height(rows: Sequence[TableRow]) -> int:
    """Footnote writes one line or none. Other text may have a second, of years or units."""
    if len(rows) < 2 or sub_heading(rows[0].text) or _are_alike(rows[0].cells, rows[1].cells):
        return 0
    corner, *second = rows[1].cells
    has_years = len(second) > 1 and all(kind_of(cell) == "year" for cell in second)
    return 2 if len(rows) > 2 and has_years and (not corner or find_scale(corner)) else 1


def _are_alike(row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a column holds the same kind of amount in both, as "70 m" and "75 m". A header does not."""
    shapes = [(_amount(one), _amount(other)) for one, other in zip(row[1:], below[1:], strict=False)]
    names_figures = any(
        own is None and kind_of(cell) == "number" for (own, _), cell in zip(shapes, below[1:], strict=False)
    )
    return not names_figures and any(own is not None and own == other for own, other in shapes)


def _amount(cell: str) -> str | None:
    """The unit after a figure, or nothing. None for a cell that is no amount."""
    figure, _, unit = cell.rpartition(" ")
    return "" if kind_of(cell) == "number" else unit if kind_of(figure) == "number" else None


def _begins_anew(rows: Sequence[TableRow], at: int) -> bool:
    """Two tables may follow each other with no line between."""
    above, own, below = (row.cells for row in rows[at - 1 : at + 2])
    if not len(above) == len(own) == len(below):
        return len(own) == len(below)
    headed = 0  # columns of figures
    for place in reversed(range(1, len(own))):  # most rows are ruled out by their last figure
        if kind_of(above[place]) == "number" and kind_of(below[place]) == "number":
            if kind_of(own[place]) not in ("text", "date"):
                return False
            headed += 1
    return headed > 1 and any(char.isdigit() for char in "".join(own[1:]))


def _pairs(cells: Iterable[tuple[str, str]]) -> str:
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)
