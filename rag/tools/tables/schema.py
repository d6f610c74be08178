"""A table as a model's query sees it, and as the model is told of it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rag.reading.parts import one_line
from rag.reading.tables.rows import AFTER_FIGURE, BLANK, join_cells
from rag.tools.prompts import as_data
from rag.tools.tables.sheets import MOST_NAMED, Column, Sheet
from rag.tools.tables.tagging import tag

RAW = "__raw"  # ends the name of a table or a column that holds the cells as they are written
TEXT = "VARCHAR COLLATE NOCASE"
LONGEST_EXAMPLE, LONGEST_ROW = 60, 400  # characters

Stored = list[tuple[str, str, list[str | None]]]

_MARKED = re.compile(rf"{AFTER_FIGURE}$")


def loaded(sheet: Sheet) -> Stored:
    """Its typed columns, and the text of those of which typing has lost something."""
    typed = [(each.name, each.cells.sql_type, each.cells.values) for each in sheet.columns]
    return typed + [(each.name + RAW, TEXT, cells) for each, cells in _lossy(sheet).items()]


def as_written(sheet: Sheet) -> Stored:
    """Every row as text, summary rows too."""
    rows = [row.cells for row in sheet.table.rows]
    return [(each.name, TEXT, _cells(rows, at)) for at, each in enumerate(_own_columns(sheet, rows))]


def describe(
    name: str,
    sheet: Sheet,
    question: str,
    examples: int,
    origin: str = "",
    with_rows: bool = False,
    has_raw: bool = False,
) -> str:
    """As quoted data. `examples` is how many values of a column are shown at most."""
    named = [each.values for each in tag(question, sheet, "")]
    lossy, lines = _lossy(sheet), []
    for column in sheet.columns:
        asked = [value for each in named for value in each.get(column, [])[:3]]
        lines.append(_column(column, [] if with_rows else _examples(column, asked, examples)))
        if column in lossy:
            odd = dict.fromkeys(_lost(column, lossy[column]))
            shown = ", ".join(map(_quoted, list(odd)[: max(1, min(examples, 4))]))
            lines.append(f'  "{column.name}{RAW}" VARCHAR, -- as written, also {shown}')
    head = f'CREATE TABLE "{name}" ( -- {sheet.rows} rows' + (f" from {origin}" if origin else "")
    rows = [join_cells(sheet.table.rows[at].cells)[:LONGEST_ROW] for at in sheet.kept] if with_rows else []
    remarks = [
        *([f'"{name}{RAW}" has every row, with summary rows, as text.'] if has_raw and sheet.totals else []),
        *_remarks(sheet, examples if with_rows else min(examples, MOST_NAMED)),
        *(["All rows:"] if rows else []),
    ]
    body = "\n".join([one_line(head), *lines, ");", *(f"-- {one_line(each)}" for each in remarks), *rows])
    return f"<source>\n{as_data(body)}\n</source>\n\n"


def _remarks(sheet: Sheet, examples: int) -> Iterator[str]:
    if sheet.table.unit:
        yield f"The table's unit: {sheet.table.unit}"
    if sheet.totals:
        kept = set(sheet.kept)
        rows = [row.text[:LONGEST_ROW] for at, row in enumerate(sheet.table.rows) if at not in kept]
        yield f"Summary rows are left out ({len(rows)})" + (", such as:" if examples else ".")
        yield from rows[-examples:] if examples else ()
    for at, label in list(sheet.doubtful.items())[:MOST_NAMED]:
        yield f"rowid {at} (“{label[:LONGEST_EXAMPLE]}”) may be a summary row."


def _column(column: Column, values: Sequence[str]) -> str:
    cells = column.cells
    shown = ", ".join(values if cells.kind == "number" else map(_quoted, values))
    unit = " ".join(filter(None, [cells.unit, column.scale]))
    is_spelled = column.title.lower().replace(" ", "_") == column.name
    is_complete = cells.kind == "text" and {*values, None} >= set(cells.values)
    empty = cells.values.count(None)
    remarks = [
        "" if is_spelled else f"“{column.title[: 2 * LONGEST_EXAMPLE]}”",
        f"in {unit}" if unit else "",
        f"{'one of' if is_complete else 'such as'} {shown}" if shown else "",
        f"{empty} NULL" if empty and values else "",
    ]
    remark = one_line(", ".join(filter(None, remarks)))
    return f"  {column.sql} {cells.sql_type.split()[0]}," + (f" -- {remark}" if remark else "")


def _examples(column: Column, named: Sequence[str], most: int) -> list[str]:
    """The values that the question names come first, so that the model spells them as the sheet does."""
    counts = Counter(filter(None, column.cells.values))
    is_category = column.cells.kind == "text" and len(counts) <= most
    common = [value for value, _ in counts.most_common(most if is_category else min(most, 3))]
    if column.cells.kind == "date" and common:
        common = [min(counts), max(counts)]
    return list(dict.fromkeys([*named, *common]))


def _quoted(value: str) -> str:
    return f"'{one_line(value[:LONGEST_EXAMPLE])}'"


def _lossy(sheet: Sheet) -> dict[Column, list[str | None]]:
    rows = [sheet.table.rows[at].cells for at in sheet.kept]
    typed = [(at, each) for at, each in enumerate(_own_columns(sheet, rows)) if each.cells.kind != "text"]
    written = {column: _cells(rows, at) for at, column in typed}
    return {column: cells for column, cells in written.items() if any(_lost(column, cells))}


def _lost(column: Column, cells: Sequence[str | None]) -> Iterator[str]:
    """Words among figures, and figures with a footnote's mark."""
    for cell, value in zip(cells, column.cells.values, strict=True):
        if cell and (_MARKED.search(cell[-8:]) if value else cell[0].isalpha() or not BLANK.fullmatch(cell)):
            yield cell


def _own_columns(sheet: Sheet, rows: Sequence[Sequence[str]]) -> list[Column]:
    """Without the column that is made of sub-headings."""
    return sheet.columns[: max(len(sheet.table.columns), *map(len, rows))]


def _cells(rows: Sequence[Sequence[str]], at: int) -> list[str | None]:
    return [row[at] or None if at < len(row) else None for row in rows]
