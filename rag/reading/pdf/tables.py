"""Finds tables among a flow's rows, and reads them."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from rag.reading.parts import Part
from rag.reading.pdf.cells import has_figures, is_figure, is_year
from rag.reading.pdf.grid import Grid, body_cells, find_grid
from rag.reading.pdf.headers import count_header_rows, is_bold, name_columns, names_columns
from rag.reading.pdf.lines import Line, Row, Rules, is_right_to_left
from rag.reading.tables.captions import find_scale
from rag.reading.tables.rows import join_cells
from rag.reading.tables.structure import table_rows

_MOST_LABEL_ROWS = 4  # in a run, with nothing beside them
_MOST_STATEMENT_LABEL_ROWS = 8  # between rows whose figures line up
_REMEMBERED_ROWS = 300
_CLOSING_BRACKETS = re.compile(r"(\([^()]+\))[.:]?$")
_NO_LABEL = re.compile(r"[a-z]+ [a-z].*[^:]$|\(.*\)$")
_SENTENCE_END = re.compile(r"[a-z)]\.$|\b(?:follows|following|below)\b.{0,120}:$")


@dataclass(slots=True)
class PrintedTable:
    parts: list[Part]
    names: list[str]  # of its columns; none if it has no header
    grid: Grid
    last_rows: list[list[str]] = field(default_factory=list)


def find_tables(rows: list[Row], rules: Rules) -> list[tuple[int, int]]:
    """The start and stop of each. A table may be one row long."""
    found: list[tuple[int, int]] = []
    is_numeric = False
    for at, row in enumerate(rows):
        if len(row) == 1:
            continue
        floor = found[-1][1] if found else 0
        goes_on = found and (
            _continues(rows, floor, at)
            or _figures_go_on(rows, floor, at)
            or _share_a_wall(rows[floor - 1], row[0], rules)
        )
        if goes_on and not (_heads_anew(rows, at) if is_numeric else _stands_apart(row, rows[at - 1])):
            found[-1] = (found[-1][0], at + 1)
        else:
            start = at
            while start > max(floor, at - 3) and (
                _heads_columns(rows[start - 1][0], rows[start], rows[at : at + 6])
                or _share_a_wall(row, rows[start - 1][0], rules)
            ):
                start -= 1
            if start == at > floor and has_figures(row) and names_columns(rows[at - 1][0], row):
                start -= 1
            found.append((start, at + 1))
            is_numeric = False
        is_numeric = is_numeric or has_figures(row)
    limits = [start for start, _ in found[1:]] + [len(rows)]
    return [
        (start, _with_wraps(rows, stop, limit, rules))
        for (start, stop), limit in zip(found, limits, strict=False)
    ]


def _share_a_wall(row: Row, line: Line, rules: Rules) -> bool:
    walls = rules.down_between(row[0].right - 1, row[-1].right, row[0].middle)
    return any(wall.start < line.middle < wall.stop for wall in walls)


def _figures_go_on(rows: list[Row], stop: int, at: int) -> bool:
    """A statement's sub-headings may be long, large or set apart, but its figures stay in their columns."""
    above, row, between = rows[stop - 1], rows[at], [other[0] for other in rows[stop:at]]
    if len(between) > _MOST_STATEMENT_LABEL_ROWS or not has_figures(row):
        return False
    if any(b[0].top - a[0].bottom > 4 * b[0].size for a, b in pairwise(rows[stop - 1 : at + 1])):
        return False
    if any(_SENTENCE_END.search(line.text) or line.size > 1.3 * row[0].size for line in between):
        return False
    if not has_figures(above):  # a header
        return len(between) < 4 and len(row) - len(above) in (0, 1) and row[-1].left < above[-1].right + 20
    ends = [cell.right for other in rows[max(stop - 4, 0) : stop] for cell in other[1:]]
    return all(any(abs(cell.right - end) < cell.size for end in ends) for cell in row[1:])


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
    if has_figures(row) or is_figure(row[0].text):
        return False
    if all(is_year(cell.text) for cell in row[1:]) and len(row) > 2:
        return True
    return all(cell.bold for cell in row[1:]) and (
        len(above) == 1 or row[0].top - above[0].bottom > 0.6 * row[0].size
    )


def _stands_apart(row: Row, above: Row) -> bool:
    """A bold header after a gap has nothing to do with the addresses above it."""
    is_wider = len(row) > len(above) > 1
    return (
        is_wider and is_bold(row) and not is_bold(above) and row[0].top - above[0].bottom > 1.5 * row[0].size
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


def _with_wraps(rows: list[Row], stop: int, limit: int, rules: Rules) -> int:
    """Takes in the further lines of the last row's cells."""
    last = rows[stop - 1]
    while stop < limit:
        line = rows[stop][0]
        inside = line.left > last[0].right or (line.right < last[1].left and line.text[0].islower())
        is_remark = is_figure(last[-1].text) and line.left > last[0].right and len(line.text) > 30
        is_close = line.top - rows[stop - 1][0].bottom <= 0.5 * line.size
        if not (inside and is_close and not is_remark) and not _share_a_wall(last, line, rules):
            break
        stop += 1
    return stop


def read_table(
    rows: list[Row], rules: Rules, before: PrintedTable | None, line_above: str, *, tops_page: bool
) -> PrintedTable:
    """It may go on from the table `before`, after a page break or a line of text, with no header."""
    count, guessed = count_header_rows(rows, rules)
    head, body = rows[:count], rows[count:]
    grid = find_grid(body if any(len(row) > 1 for row in body) else rows, head, rules)
    names = name_columns(head, grid, rules)
    continues = False
    if before and before.names:
        if len(names) == len(before.names) and names[1:] == before.names[1:]:
            if tops_page and before.names[0].startswith(names[0]):
                names, continues = before.names, True
        elif (guessed or not any(names[1:])) and before.grid.holds(rows):
            head, body, names, continues = [], rows, before.names, True
            grid = find_grid(rows, [], rules)
            grid = grid if len(grid.columns) == len(names) else before.grid
    cells = body_cells(head, body, grid, rules)
    if not any(names[1:]) and not find_scale(names[0]):
        cells, names = [names] * bool(names[0]) + cells, []
        if (closing := _CLOSING_BRACKETS.search(line_above[-150:])) and find_scale(closing[1]):
            names = [closing[1]] + [""] * (len(grid.columns) - 1)  # a header only to hold the unit
    step = -1 if is_right_to_left(" ".join([cell.text for row in rows[:3] for cell in row])) else 1
    # Two columns may as well be prose side by side, or values over their captions.
    if not names and len(cells[0]) == 2 and any(_NO_LABEL.match(label) for label, _ in cells):
        return PrintedTable([Part(join_cells(row[::step]), "row") for row in cells], [], grid)
    # A group's label may stand on the page before.
    earlier = before.last_rows if before and continues else []
    parts = table_rows(
        [names[::step]] if names else [],
        [row[::step] for row in earlier + cells],
        is_marked=len(head) > 1 or not all(names) or any(map(is_bold, head)),
        continues=continues,
    )[len(earlier) :]
    return PrintedTable(
        parts, names if parts and parts[-1].header else [], grid, (earlier + cells)[-_REMEMBERED_ROWS:]
    )
