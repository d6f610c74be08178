"""A table as a workbook, in which figures are numbers and nothing is a formula."""

import io
from decimal import Decimal
from functools import cache
from typing import Any

import xlsxwriter

from rag.reading.tables.values import CURRENCY
from rag.results.columns import ResultColumn, columns_of, moment
from rag.types import Table

MOST_DIGITS = 15  # that a spreadsheet keeps
WIDEST = 60  # characters


def to_xlsx(table: Table) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:  # or it would put the text in /tmp
        sheet, bold = book.add_worksheet("Result"), book.add_format({"bold": True})
        style = cache(lambda form: book.add_format({"num_format": form}))
        for x, column in enumerate(columns_of(table)):
            write_text(sheet, 0, x, column.title, bold)
            for y, cell in enumerate(column.cells, 1):
                value = column.figures[y - 1] if column.figures else None
                if value is not None and value.adjusted() < MOST_DIGITS:
                    number = value / 100 if column.unit == "%" else value
                    sheet.write_number(y, x, float(number), style(_number_format(column, value)))
                elif (when := moment(cell)) and when.year > 1900:
                    sheet.write_datetime(y, x, when, style("yyyy-mm-dd" + " hh:mm:ss" * (" " in cell)))
                elif cell:
                    write_text(sheet, y, x, cell, style("@"))
            sheet.set_column(x, x, min(max(map(len, [column.title, *column.cells])) + 5, WIDEST))
        sheet.freeze_panes(1, 0)
        if table.query:
            sheet = book.add_worksheet("Query")
            for y, line in enumerate(table.query.splitlines()):
                write_text(sheet, y, 0, line, style("@"))
    return file.getvalue()


def write_text(sheet: Any, y: int, x: int, text: str, style: object) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # the library would take it for its own XML
        sheet.write_rich_string(y, x, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(y, x, text, style)


def _number_format(column: ResultColumn, value: Decimal) -> str:
    decimals, unit = len(f"{value:f}".partition(".")[2]), column.unit
    if decimals > 6 and not unit:
        return "General"
    digits = ("#,##0" if column.is_measure else "0") + ("." + "0" * decimals if decimals else "")
    if unit in ("", "%"):
        return digits + unit
    return f'"{unit}"{digits}' if CURRENCY.fullmatch(unit) and not unit.isalpha() else f'{digits}" {unit}"'
