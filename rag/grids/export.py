"""A grid as a file: each value, and beside it its unit, quote, page and status."""

import io
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any, Literal, NamedTuple

from rag.errors import InvalidInput
from rag.grids.types import Cell, Grid, Row
from rag.grids.values import SILENT_NO, Amount, Day, is_silent_no, typed
from rag.text.csv_text import to_csv
from rag.text.wording import cite_pages, page_word
from rag.types import Column

Format = Literal["xlsx", "csv"]

LONGEST = 32_000  # UTF-16 units; a spreadsheet's cell holds 32,767
CUT = " … [cut]"
ROW_POINTS = 46  # three lines, or one long quote would fill the screen
VERDICTS = {"supported": "confirmed", "unsupported": "not confirmed", "contradicted": "contradicted"}

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?* ]+')
_DATE_FORMS = {3: "yyyy-mm-dd", 2: "yyyy-mm", 1: "yyyy"}

Value = Day | Amount | int | str


class Entry(NamedTuple):
    value: Value
    needs_a_look: bool = False


@dataclass(frozen=True)
class Field:
    """One column of the file."""

    title: str
    entries: list[Entry]
    widest: int  # characters
    is_beside: bool = False  # it tells of the value to its left


def to_file(grid: Grid, format: Format) -> bytes:
    fields = _fields(grid)
    if format == "xlsx":
        return _workbook(grid, fields)
    columns = [[_text(each.title), *(_plain(entry.value) for entry in each.entries)] for each in fields]
    return to_csv(zip(*columns, strict=True)).encode()


def format_of(file: str) -> Format:
    if not file.lower().endswith((".xlsx", ".csv")):
        raise InvalidInput(f"“{file}” must end in .xlsx or .csv.")
    return "csv" if file.lower().endswith(".csv") else "xlsx"


def file_name(grid: Grid, format: Format) -> str:
    return f"{_NOT_IN_A_NAME.sub(' ', grid.name)[:80].strip(' .') or 'Review'}.{format}"


def status(cell: Cell, is_stale: bool = False) -> str:
    """All that a reader should know before relying on the value."""
    if cell.corrected:
        said = [f"corrected (found: {cell.found or 'nothing'})"]
    elif cell.state == "filled":
        said = [VERDICTS.get(cell.verdict, "not checked")]
    elif cell.state == "not_found":
        said = [_with("not found", cell.coverage)]
    else:
        said = [_with(cell.state, cell.reason)]
    if cell.reviewed:
        said.append("reviewed")
    elif cell.unsure and cell.state != "failed":
        said = [_with("unsure", cell.reason), *(each for each in said if each != "confirmed")]
    return "; ".join(["stale (the document has changed)"] * is_stale + said)


def _with(word: str, why: str | None) -> str:
    return f"{word} ({why.rstrip('.')})" if why else word


def _fields(grid: Grid) -> list[Field]:
    fields = [Field("Document", [Entry(row.document) for row in grid.rows], 40)]
    for index, column in enumerate(grid.columns):
        cells = [row.cells[index] for row in grid.rows]
        values = [_value(column, row, cell) for row, cell in zip(grid.rows, cells, strict=True)]
        fields.append(Field(column.name, values, 36))
        beside: list[tuple[str, int, list[Value]]] = [
            ("unit", 20, [_unit(each.value) for each in values]),
            ("quote", 60, [" ".join(cell.quote.text.split()) if cell.quote else "" for cell in cells]),
            ("page", 20, [_page(cell) for cell in cells]),
            ("status", 30, [_status(*each) for each in zip(grid.rows, cells, values, strict=True)]),
        ]
        fields += [
            Field(f"{column.name}: {part}", list(map(Entry, entries)), widest, is_beside=True)
            for part, widest, entries in beside
            if part != "unit" or column.type in ("number", "money")
        ]
    return fields


def _value(column: Column, row: Row, cell: Cell) -> Entry:
    is_doubtful = (cell.unsure or cell.state == "failed") and not cell.reviewed
    value = SILENT_NO if is_silent_no(cell) else cell.value
    return Entry(typed(column, value) if value else "", is_doubtful or row.stale)


def _unit(value: Value) -> str:
    if not isinstance(value, Amount):
        return ""
    return f"{value.unit} {value.terms}".strip()


def _page(cell: Cell) -> Value:
    """Or the time or section, in a format without pages."""
    if not (cell.sources and (cell.quote or cell.state == "filled")):
        return ""
    if not (pages := cell.sources[0].pages):
        time = cell.sources[0].time
        return f"at {time}" if time else cell.sources[0].section  # alone, it would be a time of day
    if page_word(name := cell.sources[0].document) == "slide":
        return cite_pages(name, pages[0], pages[-1])
    return pages[0] if len(pages) == 1 else f"{pages[0]}–{pages[-1]}"  # with a hyphen it would be a date


def _status(row: Row, cell: Cell, entry: Entry) -> str:
    said = status(cell, row.stale)
    if isinstance(entry.value, Day) and entry.value.known < 3:
        return f"{said}; only the {'month' if entry.value.known == 2 else 'year'} is known"
    return said


def _text(text: str) -> str:
    units = _CONTROLS.sub(" ", text.replace("\r\n", "\n")).encode("utf-16-le", "replace")
    return units[: 2 * LONGEST].decode("utf-16-le", "ignore") + CUT * (len(units) > 2 * LONGEST)


def _plain(value: Value) -> str:
    if isinstance(value, Day):
        return value.date.isoformat()[: 1 + 3 * value.known]
    return f"{value.number:f}" if isinstance(value, Amount) else _text(str(value))


def _workbook(grid: Grid, fields: list[Field]) -> bytes:
    import xlsxwriter  # these would slow every start

    from rag.results.xlsx import MOST_DIGITS, write_text

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:  # or it would put the text in /tmp

        @cache
        def style(form: str = "@", **more: object) -> Any:
            return book.add_format({"num_format": form, "valign": "top", "text_wrap": True, **more})

        sheet, heading = book.add_worksheet("Review"), style(bold=True, bg_color="#E4E8EE", bottom=1)
        for x, field in enumerate(fields):
            look = {"font_color": "#555555", "indent": 1, "align": "left"} if field.is_beside else {"left": 1}
            write_text(sheet, 0, x, _text(field.title), heading)
            for y, (value, needs_a_look) in enumerate(field.entries, 1):
                marked = look | {"bg_color": "#FFF1C2"} if needs_a_look else look
                if isinstance(value, Day) and value.date.year > 1900:
                    sheet.write_datetime(y, x, value.date, style(_DATE_FORMS[value.known], **marked))
                elif isinstance(value, Amount) and _digits(value.number) <= MOST_DIGITS:
                    number = value.number / 100 if value.unit == "%" else value.number
                    sheet.write_number(y, x, float(number), style(_number_form(value), **marked))
                elif isinstance(value, int):
                    sheet.write_number(y, x, value, style("0", **marked))
                elif text := _plain(value):
                    write_text(sheet, y, x, text, style(**marked))
                else:
                    sheet.write_blank(y, x, None, style(**marked))
            shown = [str(x.value) if isinstance(x.value, Amount) else _plain(x.value) for x in field.entries]
            longest = max(map(len, [*field.title.split(), *shown]), default=0)
            width = min(max(longest + 4, 12), field.widest)
            sheet.set_column(x, x, width, None, {"level": int(field.is_beside)})
        for y in range(len(grid.rows) + 1):
            sheet.set_row(y, ROW_POINTS)
        sheet.outline_settings(symbols_right=False)  # a value's button folds away what is beside it
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(grid.rows), len(fields) - 1)

        sheet = book.add_worksheet("Questions")
        asked = [(each.name, each.question, each.type, ", ".join(each.choices)) for each in grid.columns]
        for y, texts in enumerate([("Column", "Question", "Type", "Choices"), *asked]):
            for x, text in enumerate(texts):
                write_text(sheet, y, x, _text(text), style() if y else heading)
        for x, width in enumerate((28, 80, 10, 40)):
            sheet.set_column(x, x, width)
    return file.getvalue()


def _digits(number: Decimal) -> int:
    return len(f"{number:f}".replace(".", "").strip("-0"))


def _number_form(amount: Amount) -> str:
    decimals, unit = len(f"{amount.number:f}".partition(".")[2]), re.sub(r'["\\]', "", amount.unit)
    digits = ("#,##0" if "," in str(amount) else "0") + ("." + "0" * min(decimals, 20) if decimals else "")
    if amount.currency:
        return f'"{unit}{" " * unit.isalpha()}"{digits}'
    return digits + unit if unit in ("", "%") else f'{digits}" {unit}"'
