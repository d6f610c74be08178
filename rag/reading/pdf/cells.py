"""Tells the cells of a table's row from words that merely stand far apart."""

import re
from dataclasses import replace
from itertools import compress, count, groupby, pairwise

from rag.reading.parts import raised
from rag.reading.pdf.lines import CURRENCIES, Line, Row, Rules, in_reading_order, joined
from rag.reading.pdf.paragraphs import CLAUSE, MARKER

BOXES = ("☐", "☒", "☑")
_SUFFIXES = ("%", ")", "%)", ")%")
_FIGURE = re.compile(
    r"[-+−–(<>~$€£¥₹ ]*\.?\d[\d.,/:' -]*+[%)x* ]*(?:\(\w\)|bps|pts|[⁰¹²³⁴-⁹,]+)?|[$€£ ]*[-–—]+ ?%?"
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-–/]\d\d(?:\d\d)?)?(?: ?\(\w\)|[*⁰¹²³⁴-⁹]+)?")
_NOTE_MARK = re.compile(r"\(\w\)")
_LEADER = re.compile(r"(?: ?\.){5,} ?")


def is_figure(text: str) -> bool:
    """A number, a date or the dash that stands for none. Not a year, which may as well head a column."""
    return _FIGURE.fullmatch(text) is not None and not is_year(text)


def is_year(text: str) -> bool:
    return _YEAR.fullmatch(text) is not None


def has_figures(row: Row) -> bool:
    return 4 * sum([is_figure(cell.text) for cell in row[1:]]) >= len(row)


def find_cells(rows: list[Row], rules: Rules) -> list[Row]:
    """Each row as its cells; a row of running text comes back as one line."""
    for row in rows if rules.down else ():
        for before, line in pairwise(row):
            line.parted = line.parted or bool(
                rules.down_between(before.right - 1, line.left + 1, line.middle)
            )
    rows = [
        _attach_fragments(_with_boxes(row)) if len(row) > 1 else row for row in map(_without_leaders, rows)
    ]
    return [
        row
        if len(row) == 1 or _is_tabular(row, rows[max(at - 2, 0) : at] + rows[at + 1 : at + 3])
        else [joined(in_reading_order(row))]
        for at, row in enumerate(rows)
    ]


def _without_leaders(row: Row) -> Row:
    """Dots that lead the eye to a number part two cells."""
    text = row[0].text
    if "....." not in text and ". . . . ." not in text:
        return row
    line = row[0]
    pitch = (line.right - line.left) / len(text)
    label, *rest = _LEADER.split(text)
    style = line.bottom, line.size, line.bold, line.order
    cells = [Line(label, line.left, line.top, line.left + len(label) * pitch, *style)] if label else []
    if value := " ".join(rest).strip():
        cells.append(Line(value, line.right - len(value) * pitch, line.top, line.right, *style))
    return cells + row[1:] or row


def _with_boxes(row: Row) -> Row:
    """Check boxes side by side become one cell, each before its label: "☐ Yes ☒ No"."""
    is_box = [cell.text in BOXES for cell in row]
    if not any(is_box) or any(a and b for a, b in pairwise(is_box)):
        return row
    step = -1 if is_box[-1] else 1
    pieces: list[Line | None] = list(row)
    for at in compress(count(), is_box):
        if 0 <= at + step < len(row):
            box, label = row[at], row[at + step]
            if (
                max(label.left - box.right, box.left - label.right) < 3 * label.size
                and label.text[-1] not in ":?"
            ):
                pieces[at], pieces[at + step] = joined([box, label]), None
    runs = groupby(filter(None, pieces), lambda cell: cell.text[0] in BOXES and len(cell.text) > 1)
    return [cell for are_options, run in runs for cell in ([joined(list(run))] if are_options else run)]


def _attach_fragments(row: Row) -> Row:
    """Bullets, clause numbers, currency signs and closing brackets are set apart from what they belong to."""
    cells = [row[0]]
    for line in row[1:]:
        before = cells[-1]
        gap = line.left - before.right
        is_raised = line.size < 0.9 * before.size and line.bottom < before.bottom - 0.2 * before.size
        if line.text.endswith(" )") and is_figure(line.text):
            line.text = f"{line.text[:-2]})"
        sign = before.text[-2:] in (" $", " €", " £") and line.text[0] in "0123456789(—–-"
        if sign:  # it stands nearer to the column before than to its own number
            line.text = f"{before.text[-1]} {line.text}"
            before.text, before.right = before.text[:-2], before.right - before.size
            cells.append(line)
        elif line.text in _SUFFIXES and (gap < line.size or is_figure(before.text)):
            cells[-1] = joined([before, line], "")
        elif is_raised and gap < 0.3 * line.size and line.text.isdecimal():  # a mark that was drawn later
            cells[-1] = joined([before, replace(line, text=raised(line.text))], "")
        elif (
            (before.text in CURRENCIES and line.text not in _SUFFIXES)
            or (gap < 0.4 * line.size and not line.parted)
            or (is_raised and gap < 2 * line.size and _NOTE_MARK.fullmatch(line.text))
        ):
            cells[-1] = joined(in_reading_order([before, line]))
        else:
            cells.append(line)
    numbered = MARKER.fullmatch(cells[0].text) or (len(cells) == 2 and CLAUSE.fullmatch(cells[0].text))
    if (
        numbered
        and len(cells) > 1
        and not is_figure(cells[1].text)
        and not (cells[1].parted and len(cells) > 2)
    ):
        return [joined(cells[:2]), *cells[2:]]
    return cells


def _is_tabular(row: Row, neighbours: list[Row]) -> bool:
    if any(after.parted or after.left - before.right > 2.5 * after.size for before, after in pairwise(row)):
        return True
    if len(row) > 2 and all(is_figure(cell.text) for cell in row[1:]):
        return True
    if len(row) > 3 and 2 * sum(cell.text[0].islower() for cell in row) > len(row):
        return False
    left, right = row[0].left, row[-1].right
    if any(len(o) == 1 and abs(o[0].left - left) < 1 and abs(o[0].right - right) < 2 for o in neighbours):
        return False  # a loose line of justified text
    if len(row) > 3 and any(len(other) == len(row) for other in neighbours):
        return True
    others = [cell for other in neighbours if len(other) > 1 for cell in other]
    lined_up = sum(any(line_up(cell, other) for other in others) for cell in row[1:])
    return 2 * lined_up >= len(row)


def line_up(one: Line, other: Line) -> bool:
    left, right = one.left - other.left, one.right - other.right
    # Justified lines all end at the same place, so right edges count for short cells only.
    return abs(left) < 1 or abs(left + right) < 2 or (abs(right) < 4 and len(one.text) < 16 > len(other.text))
