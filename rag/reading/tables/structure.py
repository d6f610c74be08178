"""Works out what a table's author meant by its layout, and writes that out so that nobody need guess again.

A table is written as one line that names each column, and then its rows at full width. A label that stands
once for several rows is in each, and a sub-heading ends in a colon. Labels with values are "Label: value".
"""

import re
from collections.abc import Iterable, Sequence

from rag.reading.parts import Part
from rag.reading.tables.rows import EMPTY_OR_DASH, FIGURES, Stored, join_cells, kind_of
from rag.reading.tables.totals import is_a_balance, is_named_a_total

Row = list[str]

MAX_HEADER_ROWS = 3
MAX_FIELDS = 20  # more rows than this are a list, unless their values are of different kinds
MAX_LABEL_CHARS = 80
SAMPLE_ROWS = 200

_PIVOT_CAPTION = "Column Labels"  # Excel's, and no part of a name
_DIGITS = re.compile(r"\d+")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def table_rows(
    header: Sequence[Row], body: Sequence[Row], *, is_marked: bool = False, continues: bool = False
) -> list[Part]:
    """The cells have been through `one_line`. `is_marked` says that the author set the header apart.

    If it `continues` a table, the header's own line has been given already.
    """
    width = max(map(len, [*header, *body]), default=0)
    header, body = _padded(header, width), _padded(body, width)
    if not continues and not is_marked and len(header) < 2 and _are_pairs([*header, *body[:MAX_FIELDS]]):
        pairs = (row[at : at + 2] for row in (*header, *body) for at in range(0, width, 2))
        return [Part(field) for pair in pairs for field in _fields(pair)]
    if not continues and _is_a_form(header, body, is_marked):
        return [Part(field) for row in (*header, *body) for field in _fields(row)]
    line = join_cells(column_names(header)) if any(map(any, header)) else ""
    for place in _sub_headings(line, body):
        body[place] = [f"{body[place][0].rstrip(': ')}:", *body[place][1:]]
    _carry_labels_down(body)
    parts = [Part(line, "row", header=line)] if line and not continues else []
    return parts + [_part(row, line) for row in body]


def column_names(header: Sequence[Row]) -> Row:
    """A name in an upper row also stands over the empty cells to its right."""
    *upper, last = map(list, header)
    for row in upper:
        if _PIVOT_CAPTION in row:
            row[row.index(_PIVOT_CAPTION)] = ""
            continue
        for place in range(1 if last[0] not in ("", row[0]) else 2, len(row)):
            row[place] = row[place] or (row[place - 1] if last[place] else "")
    # In a row of units, a dash stands for none.
    last = ["" if upper and name in EMPTY_OR_DASH else name for name in last]
    return [" ".join(dict.fromkeys(filter(None, names))) for names in zip(*upper, last, strict=True)]


def _padded(rows: Iterable[Row], width: int) -> list[Row]:
    return [row if len(row) == width else row + [""] * (width - len(row)) for row in rows]


def _part(row: Row, header: str) -> Part:
    part = Part(join_cells(row), "row", header=header)
    if Stored in map(type, row):
        values = tuple([cell.value if type(cell) is Stored else "" for cell in row])
        part.values = values if any(values) else ()
        part.is_summary = any(type(cell) is Stored and cell.is_summary for cell in row)
    return part


def _is_a_form(header: Sequence[Row], body: Sequence[Row], is_marked: bool) -> bool:
    """Taking a header for a label and its value says nothing false. The reverse gives "Tenant: Landlord"."""
    rows = [*header, *body[:SAMPLE_ROWS]]
    if not rows or len(rows[0]) < 2:
        return False
    filled = [cells for row in rows if len(cells := list(filter(None, row))) > 1]
    if filled and all(cells[0].endswith(":") for cells in filled):
        return True
    if len(rows[0]) > 2 or len(header) > 1:
        return False
    labels, values = [row[0] for row in rows], [row[1] for row in rows if row[1]]
    if not all(kind_of(label) == "text" and len(label) <= MAX_LABEL_CHARS for label in labels):
        return False
    shapes = [_shape(value) for value in values[len(header) :] if kind_of(value)]
    commonest = max(shapes, key=shapes.count, default="text")
    is_uniform = shapes.count(commonest) >= 0.8 * len(shapes)
    is_a_column = is_uniform and commonest != "text" and (len(shapes) > 1 or is_marked or not header)
    if len(set(labels)) < len(labels) or is_a_column:
        return False
    if not header:
        return True
    if not is_uniform:
        return len(body) <= 3 * MAX_FIELDS
    return not is_marked and len(body) <= MAX_FIELDS and len(set(values)) == len(values)


def _are_pairs(rows: Sequence[Row]) -> bool:
    """Several labels to a row, each beside its value. Unlike a table's, those columns hold mixed things."""
    if not 1 < len(rows) < MAX_FIELDS or len(rows[0]) not in (4, 6):
        return False
    columns = list(zip(*rows, strict=True))
    labels = [label for column in columns[::2] for label in column if label]
    if len(set(labels)) < len(labels) or any(_shape(each) != "text" or len(each) > 30 for each in labels):
        return False
    if any(value and not label for row in rows for label, value in zip(row[::2], row[1::2], strict=True)):
        return False
    has_no_header = any(kind_of(value) in ("date", "number") for value in rows[0][1::2])
    shapes = [
        {_shape(value) for value in column[not has_no_header :] if kind_of(value)} for column in columns[1::2]
    ]
    return (any if has_no_header else all)(len(each) > 1 for each in shapes)


def _shape(value: str) -> str:
    """The same for "70 m" and "1,200 m", and another for "1 May 2025"."""
    if (kind := kind_of(value)) in FIGURES:
        return "date" if kind == "date" else "number"
    return "words with figures" if _DIGITS.search(value) and len(value) <= MAX_LABEL_CHARS // 2 else "text"


def _fields(row: Row) -> list[str]:
    """A row of a form may hold several, each after a label that ends in a colon."""
    fields: list[Row] = []
    for cell in filter(None, row):
        if not fields or (cell.endswith(":") and len(fields[-1]) > 1):
            fields.append([])
        fields[-1].append(cell)
    return [f"{label.rstrip(': ')}: {' '.join(rest)}" if rest else label for label, *rest in fields]


def _sub_headings(header: str, body: Sequence[Row]) -> list[int]:
    """A label alone in its row may as well be an item whose figures are missing."""
    alone = [at for at, row in enumerate(body[:-1]) if not row[-1] and row[0] and not any(row[1:])]
    others = [row for row in body[:SAMPLE_ROWS] if any(row[1:])]
    if not alone or not any(kind_of(cell) in FIGURES for row in others for cell in row[1:]):
        return []
    patterns = {_DIGITS.sub("0", row[0]) for row in others if _DIGITS.search(row[0])}
    alone = [at for at in alone if _DIGITS.sub("0", body[at][0]) not in patterns]
    if _YEAR.search(header) or (len(alone) > 1 and alone[0] == 0):
        return alone
    return [at for at in alone if body[at][0].endswith(":") or (at and is_named_a_total(body[at - 1][0]))]


def _carry_labels_down(body: list[Row]) -> None:
    """In the first columns, if most labels stand over empty cells and every row names something further."""
    for column in range(len(body[0]) - 2 if body else 0):
        first = int(len(body) > 1 and is_a_balance(body[0]))  # an opening balance has no date
        if not body[first][column] or kind_of(body[first][column]) == "number":
            return
        gaps = [at for at, row in enumerate(body) if not row[column] and at > first]
        gaps = [at for at in gaps if _names_an_item(body[at][column + 1 : -1])]
        if not gaps:
            return
        labels = [row[column] for row in body if row[column] and not is_named_a_total(row[column])]
        heads = sum(bool(body[at - 1][column]) for at in gaps)
        if 2 * heads < len(labels) and 3 * len(gaps) < len(body):
            return
        for at in gaps:
            above = body[at - 1]
            if body[at][:column] == above[:column] and not is_named_a_total(above[column]):
                label = above[column] if any(above[1:]) else ""  # a sub-heading is not a label
                body[at] = [*body[at][:column], str(label), *body[at][column + 1 :]]


def _names_an_item(cells: Row) -> bool:
    name = next(filter(None, cells), "")
    return kind_of(name) not in ("", "number") and not is_named_a_total(name)
