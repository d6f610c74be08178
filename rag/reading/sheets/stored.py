"""What lies behind a workbook's cells: the numbers that are stored, and the formulas that sum up rows."""

import re
from collections.abc import Collection, Sequence
from datetime import timedelta

from rag.reading.parts import one_line
from rag.reading.tables.rows import Stored
from rag.reading.tables.values import number

_FORMULA = re.compile(
    rb'<(?:\w{1,9}:)?c r="([A-Z]{1,3})(\d{1,7})"[^<>]{0,200}><(?:\w{1,9}:)?f[^<>]{0,200}>([^<]+)'
)
_REFERENCE = re.compile(rb"(?<![\w$])\$?([A-Z]{1,3})\$?(\d{1,7})(?::\$?([A-Z]{1,3})\$?(\d{1,7}))?(?![\w(])")
_AGGREGATE = re.compile(rb"\b(?:SUM|SUBTOTAL|AGGREGATE|AVERAGE|MEDIAN|MIN|MAX|COUNT)[A-Z]{0,7}\(")
_TABLE_COLUMN = re.compile(rb"SUBTOTAL\(\d{1,3},\w{0,200}\[[^@]")  # the totals row of an Excel table
_CODE = re.compile(r"^0\d|\d-\d")  # 00042 and 555-0142 are no amounts


def summary_rows(sheet_xml: bytes) -> set[int]:
    """From 0: those that sum up their own column, and those that are worked out from such rows alone.

    A running balance takes in its own row, and a forecast only the row above, so neither is one.
    """
    found: set[int] = set()
    for column, row, formula in (
        _FORMULA.findall(sheet_xml) if b"</f>" in sheet_xml or b":f>" in sheet_xml else ()
    ):
        references = [] if b"!" in formula else _REFERENCE.findall(formula)
        spans = [range(int(top) - 1, int(bottom or top)) for _, top, _, bottom in references]
        if any(int(row) - 1 in span for span in spans):
            continue
        own = [span for span, each in zip(spans, references, strict=True) if each[0] == column]
        only_adds = len(own) > 1 and not _REFERENCE.sub(b"", formula).strip(b"+() ")
        follows = own and all(len(span) == 1 and span[0] in found for span in own)
        if (own and _AGGREGATE.search(formula)) or only_adds or follows or _TABLE_COLUMN.search(formula):
            found.add(int(row) - 1)
    return found


def add_stored(
    shown: list[list[str]], stored: Sequence[Sequence[object]], summaries: Collection[int]
) -> None:
    """`shown` begins at the first cell that shows something. `summaries` are places in `stored`."""
    down, right = _offset(shown, stored)
    for place, (row, values) in enumerate(zip(shown, stored[down:], strict=False), down):
        for column, (text, value) in enumerate(zip(row, values[right:], strict=False)):
            if text and type(value) in (float, int, timedelta) and not _says_it_all(text, value):
                row[column] = _with_value(one_line(text), value)
        if (
            place in summaries
            and (first := next((at for at, text in enumerate(row) if text), None)) is not None
        ):
            cell = row[first] if type(row[first]) is Stored else Stored(one_line(row[first]))
            assert isinstance(cell, Stored)
            cell.is_summary, row[first] = True, cell


def _says_it_all(text: str, value: object) -> bool:
    """As most cells do. "1.250" could be taken for a thousand beside figures typed with a decimal comma."""
    try:
        if text[-3:-2] == ".":
            return float(text.lstrip("$£€").replace(",", "")) == value
        return text[-4:-3] != "." and float(text) == value
    except ValueError:
        return False


def _offset(shown: list[list[str]], stored: Sequence[Sequence[object]]) -> tuple[int, int]:
    """Found by the first text that both hold, since a cell at the edge may hold what it does not show."""
    texts = ((top, left, cell) for top, row in enumerate(stored[:50]) for left, cell in enumerate(row))
    for top, left, text in (each for each in texts if isinstance(each[2], str) and each[2].strip()):
        for place, row in enumerate(shown[: top + 1]):
            if text in row[: left + 1]:
                return top - place, left - row.index(str(text))
    return 0, 0


def _with_value(text: str, value: object) -> str:
    if isinstance(value, timedelta):
        cell = Stored(text)
        cell.value = f"{value / timedelta(hours=1):.15g} h"
        return cell
    assert isinstance(value, float | int)
    if _CODE.search(text):
        return text
    if value < 0 and not set(text) & set("-−–(") and text.strip("0.,%$€£¥ "):
        text = f"-{text}"  # its sign was only a colour
    if text.endswith(("%", "%)")):
        seen = float(number(text, comma=False) or 0)
        value = min(value * 100, value, key=lambda each: abs(each - seen))  # the sign may be mere text
    cell = Stored(text)
    cell.value = f"{value:.15g}"
    return cell
