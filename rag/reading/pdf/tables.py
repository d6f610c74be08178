"""Finds tables among a flow's rows, and gives their rows and column headers."""

import re
from dataclasses import dataclass
from itertools import pairwise

from rag.reading.pdf.cells import is_figure, is_year
from rag.reading.pdf.grid import Span, find_columns, group_wraps, name_columns, place
from rag.reading.pdf.lines import Line, Row
from rag.reading.pdf.scripts import is_right_to_left

_UNITS = re.compile(r"(?:\bin|[$€£]) ?(?:thousands?|millions?|billions?)\b|\b000s\b|[$€£]['’]?000\b", re.I)
_CLOSING_BRACKETS = re.compile(r"(\([^()]+\))[.:]$")
_MOST_HEADER_ROWS = 8
_MOST_LABEL_ROWS = 4  # in a run, with nothing beside them


@dataclass(slots=True)
class Table:
    head: list[str]  # the header's rows as they are printed
    header: str  # one name for each column
    rows: list[str]
    columns: list[Span]
    guessed: bool  # the header is only units, or a first row that nothing but its place marks


def find_tables(rows: list[Row]) -> list[tuple[int, int]]:
    """The start and stop of each. A table may be one row long."""
    found: list[tuple[int, int]] = []
    has_figures = False
    for at, row in enumerate(rows):
        if len(row) == 1:
            continue
        floor = found[-1][1] if found else 0
        if found and _continues(rows, floor, at) and not (has_figures and _heads_anew(rows, at)):
            found[-1] = (found[-1][0], at + 1)
        else:
            start = at
            while start > max(floor, at - 3) and _heads_columns(
                rows[start - 1][0], rows[start], rows[at : at + 6]
            ):
                start -= 1
            if start == at > floor and _has_figures(row) and _names_columns(rows[at - 1][0], row):
                start -= 1
            found.append((start, at + 1))
            has_figures = False
        has_figures = has_figures or _has_figures(row)
    limits = [start for start, _ in found[1:]] + [len(rows)]
    return [
        (start, _with_wraps(rows, stop, limit)) for (start, stop), limit in zip(found, limits, strict=False)
    ]


def _has_figures(row: Row) -> bool:
    return 4 * sum([is_figure(cell.text) for cell in row[1:]]) >= len(row)


def _continues(rows: list[Row], stop: int, at: int) -> bool:
    if any(
        below[0].top - above[0].bottom > 3 * below[0].size
        for above, below in pairwise(rows[stop - 1 : at + 1])
    ):
        return False
    second = max(rows[stop - 1][1].left, rows[at][1].left)
    first = min(rows[stop - 1][0].right, rows[at][0].right)
    labels = [row[0] for row in rows[stop:at] if row[0].left < first]
    largest = 1.15 * max(rows[at][0].size, rows[stop - 1][0].size)
    return len(labels) <= _MOST_LABEL_ROWS and all(
        line.right < second and line.size < largest for line in labels
    )


def _heads_anew(rows: list[Row], at: int) -> bool:
    """After rows of figures, a row of years or of names that is set apart begins another table."""
    row, above = rows[at], rows[at - 1]
    if _has_figures(row) or is_figure(row[0].text):
        return False
    if all(is_year(cell.text) for cell in row[1:]) and len(row) > 2:
        return True
    return all(cell.bold for cell in row[1:]) and (
        len(above) == 1 or row[0].top - above[0].bottom > 0.6 * row[0].size
    )


def _heads_columns(line: Line, below: Row, rows: list[Row]) -> bool:
    """Such as "Year ended 31 December", over some columns only."""
    widest = max(rows, key=len)
    left = min(row[0].left for row in rows)
    centred = abs(line.left + line.right - left - widest[-1].right) < 2 * line.size
    close = below[0].top - line.bottom < 1.2 * line.size and line.size < 1.15 * below[0].size
    second = min([row[1].left for row in rows if len(row) == len(widest)])
    over_columns = line.left > min(widest[0].right, left + 150) and line.left + line.right > 2 * second
    return close and over_columns and not centred and len(line.text) < 70


def _with_wraps(rows: list[Row], stop: int, limit: int) -> int:
    """Takes in the further lines of the last row's cells."""
    last = rows[stop - 1]
    while stop < limit:
        line = rows[stop][0]
        inside = line.left > last[0].right or (line.right < last[1].left and line.text[0].islower())
        if not inside or line.top - rows[stop - 1][0].bottom > 0.5 * line.size:
            break
        stop += 1
    return stop


def read_table(rows: list[Row], lines_above: list[str]) -> Table:
    count, guessed = _count_header_rows(rows)
    head, body = rows[:count], rows[count:]
    columns = find_columns(body if any(len(row) > 1 for row in body) else rows, head)
    backwards = is_right_to_left(" ".join([cell.text for row in rows[:3] for cell in row]))
    unit_rows = [row for row in head if len(row) == 1 and _UNITS.search(row[0].text)]
    header = _format(name_columns([row for row in head if row not in unit_rows], columns), backwards)
    lines_above = lines_above + [row[0].text for row in unit_rows]
    if not _UNITS.search(header):
        guessed = guessed or not header
        header = f"{_units(lines_above)} {header}".strip()
    return Table(
        head=[_format([cell.text for cell in row], backwards) for row in head],
        header=header,
        rows=[_format(place(group, columns), backwards) for group in group_wraps(head, body, columns)],
        columns=columns,
        guessed=guessed,
    )


def _units(lines_above: list[str]) -> str:
    """From a line of its own, or from the brackets that end the sentence which introduces the table."""
    for text in reversed(lines_above):
        if len(text) < 120 and text[-1] not in ".:" and _UNITS.search(text):
            return text
        if (closing := _CLOSING_BRACKETS.search(text)) and _UNITS.search(closing[1]):
            return closing[1]
    return ""


def _names_columns(line: Line, first: Row) -> bool:
    """Names set so close together that they came as one line."""
    across = line.left < first[0].right and first[-1].left < line.right < first[-1].right + 3 * line.size
    brief = len(first) - 1 <= len(line.text.split()) <= 2 * len(first) and line.text[-1] not in ".:"
    return len(first) > 3 and across and brief and first[0].top - line.bottom < line.size


def same_columns(one: list[Span], other: list[Span]) -> bool:
    return len(one) == len(other) and all(
        a[0] < b[1] + 6 and b[0] < a[1] + 6 for a, b in zip(one, other, strict=True)
    )


def _format(cells: list[str], backwards: bool) -> str:
    return " | ".join(cells[::-1] if backwards else cells).rstrip(" |").lstrip() or "".join(cells)


def _count_header_rows(rows: list[Row]) -> tuple[int, bool]:
    first = next(at for at, row in enumerate(rows) if len(row) > 1)
    figures = next((at for at, row in enumerate(rows[: _MOST_HEADER_ROWS + 4]) if _has_figures(row)), None)
    if figures is not None:
        margin, second = rows[figures][0].right, rows[figures][1].left
        # Labels such as "Assets" between the header and the first figures belong to the body.
        while (
            figures
            and len(rows[figures - 1]) == 1
            and (rows[figures - 1][0].left < margin or rows[figures - 1][0].right < second)
        ):
            line = rows[figures - 1][0]
            if _UNITS.search(line.text) or (figures == 1 and _names_columns(line, rows[1])):
                break
            figures -= 1
        labelled = sum(len(row) > 1 and row[0].left < margin for row in rows[:figures])
        wordy = any(len(cell.text) > 60 for row in rows[:figures] for cell in row[1:])
        if figures <= _MOST_HEADER_ROWS and labelled <= 3 and not wordy:
            return figures, False
    bold = next((at for at in range(first, len(rows)) if not all(cell.bold for cell in rows[at])), first)
    if first < bold <= _MOST_HEADER_ROWS:
        return bold, False
    # Two plain columns are as often labels and values as they are a table with a header.
    names = all(len(cell.text) < 40 and not cell.text.endswith((":", ".")) for cell in rows[first])
    return (first + 1, True) if names and len(rows[first]) > 2 and len(rows) > first + 1 else (0, False)
