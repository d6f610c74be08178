"""Tables whose cells span others and hold paragraphs, as in HTML, Word and slides."""

from dataclasses import dataclass, field
from itertools import groupby, pairwise

from rag.reading.parts import Part, one_line
from rag.reading.tables.rows import kind_of
from rag.reading.tables.structure import MAX_HEADER_ROWS, Row, table_rows

MAX_REPEATED_CELL_CHARS = 200
MAX_CELL_CHARS = 1500
MAX_NAME_CHARS = 100

_SIGNS, _CLOSINGS = ("$", "€", "£", "¥", "US$"), (")", "%", ")%", "%)")


@dataclass(slots=True)
class Cell:
    parts: list[Part] = field(default_factory=list)
    columns: int = 1
    rows: int = 1

    @property
    def text(self) -> str:
        return one_line(" ".join(part.text for part in self.parts))


def table_parts(rows: list[list[Cell]], header_rows: int, is_marked: bool = True) -> list[Part]:
    """A row for each row of data. Rows that only lay out a page give their content as it is.

    As in HTML, `rows` leave out the places that another cell spans. `header_rows` is 0 if none is known,
    and `is_marked` says that the author set them apart.
    """
    parts: list[Part] = []
    while len(rows) > 1 and (len(rows[0]) == 1 or not any(cell.text for cell in rows[0])):  # a title
        if any(cell.rows > 1 for cell in rows[0]):
            break
        parts += [part for cell in rows[0] for part in cell.parts]
        rows, header_rows = rows[1:], max(0, header_rows - 1)
    is_marked = is_marked and 0 < header_rows < len(rows)
    height = _header_height(rows, header_rows)
    grid = _with_whole_figures(_grid(rows, height), height)
    header, has_begun = grid[:height], False
    body = zip(rows[height:], grid[height:], strict=True)
    for is_layout, run in groupby(body, lambda pair: len(pair[1]) < 2 or any(map(_is_layout, pair[0]))):
        if is_layout:
            if header and not has_begun:
                parts += table_rows([], header) if len(grid[0]) > 1 else [Part(row[0]) for row in header]
            parts += [part for row, _ in run for cell in row for part in cell.parts]
        else:
            texts = [row for _, row in run if any(row)]
            parts += table_rows(header, texts, is_marked=is_marked, continues=has_begun)
        has_begun = True
    return parts


def _header_height(rows: list[list[Cell]], known: int) -> int:
    """Few authors mark their header, and fewer its second row."""
    height = known if known < len(rows) else 0
    if not height and len(rows) > 1 and _could_be_header(rows[0]):
        height = 1
    while 0 < height < min(MAX_HEADER_ROWS, len(rows) - 1):
        has_groups = any(cell.columns > 1 and cell.text for cell in rows[height - 1])
        if not (has_groups and _could_be_header(rows[height])):
            break
        height += 1
    return 0 if any(_is_layout(cell) for row in rows[:height] for cell in row) else height


def _could_be_header(row: list[Cell]) -> bool:
    texts = [cell.text for cell in row]
    if len(texts) < 2 or not any(texts[1:]):
        return False
    return "number" not in map(kind_of, texts) and max(map(len, texts)) <= MAX_NAME_CHARS


def _grid(rows: list[list[Cell]], header_rows: int) -> list[Row]:
    """Each row's text by column. A cell is repeated in the rows that it spans, so each stands alone."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for index, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[index]:
                column += 1
            text = cell.text
            repeated = text if len(text) <= MAX_REPEATED_CELL_CHARS else ""
            for spanned in grid[index : index + cell.rows]:
                spanned[column] = repeated
                for extra in range(1, cell.columns):
                    spanned[column + extra] = repeated if index < header_rows else ""
            grid[index][column] = text
            column += cell.columns
    used = sorted({column for row in grid for column, text in row.items() if text})
    return [[row.get(column, "") for column in used] for row in grid]


def _with_whole_figures(grid: list[Row], height: int) -> list[Row]:
    """Accounts line their digits up by giving a currency sign and a closing bracket cells of their own."""
    is_split = False
    for row in grid[height:]:
        for at, after in pairwise([at for at, text in enumerate(row) if text]):
            if row[at] in _SIGNS and kind_of(row[after]) in ("number", "year", ""):
                row[at], row[after], is_split = "", row[at] + row[after], True
            elif row[after] in _CLOSINGS and kind_of(row[at]) in ("number", "year"):
                row[at], row[after], is_split = row[at] + row[after], "", True
    if not is_split:
        return grid
    columns: list[Row] = []
    for column in map(list, zip(*grid, strict=True)):
        last = columns[-1] if columns else column
        is_free = not any(one and other for one, other in zip(last[height:], column[height:], strict=True))
        if (
            columns
            and is_free
            and (not any(column) or (any(last[:height]) and last[:height] == column[:height]))
        ):
            columns[-1] = [one or other for one, other in zip(last, column, strict=True)]
        else:
            columns.append(column)
    return list(map(list, zip(*columns, strict=True)))


def _is_layout(cell: Cell) -> bool:
    if len(cell.parts) < 2:
        return any(part.kind == "code" and "\n" in part.text.strip() for part in cell.parts)
    has_structure = any(part.kind in {"heading", "row"} for part in cell.parts)
    return has_structure or sum(len(part.text) for part in cell.parts) > MAX_CELL_CHARS
