"""Sorts a table's cells into its columns and rows."""

import re
from bisect import bisect_right
from collections import Counter
from itertools import pairwise

from rag.reading.pdf.cells import is_figure, line_up
from rag.reading.pdf.lines import Line, Row
from rag.reading.pdf.paragraphs import join_texts

Span = tuple[float, float]

_PERIOD = re.compile(r"\bend(?:ed|ing)\b|^as (?:of|at)\b|[a-z] \d\d?,$", re.I)


def find_columns(body: list[Row], head: list[Row]) -> list[Span]:
    """The commonest kind of row sets them out; other rows add the columns that it leaves empty."""
    kinds = Counter(len(row) for row in body if len(row) > 1)
    usual = max(kinds, key=lambda length: kinds[length] * length**2)
    typical = [row for row in body if len(row) == usual]
    columns = [
        (
            sorted(cell.left for cell in cells)[len(cells) // 4],
            sorted(cell.right for cell in cells)[-1 - len(cells) // 4],
        )
        for cells in zip(*typical, strict=True)
    ]
    for row in [row for row in body if len(row) != usual or len(kinds) > 1] + head[-1:]:
        if len(row) > 1 and len(set(_indexes(row, columns))) < len(row):
            for cell in row:
                if not any(left < cell.right and cell.left < right for left, right in columns):
                    columns.append((cell.left, cell.right))
            columns.sort()
    return columns


def _indexes(row: Row, columns: list[Span]) -> list[int]:
    """The column of each cell."""
    if len(row) == len(columns):
        return list(range(len(row)))
    borders = [(before[1] + after[0]) / 2 for before, after in pairwise(columns)]
    return [
        0 if cell.left < columns[0][1] else bisect_right(borders, (cell.left + cell.right) / 2)
        for cell in row
    ]


def place(rows: list[Row], columns: list[Span]) -> list[str]:
    if len(rows) == 1 and len(rows[0]) == len(columns):
        return [cell.text for cell in rows[0]]
    texts: list[list[str]] = [[] for _ in columns]
    for row in rows:
        for index, cell in zip(_indexes(row, columns), row, strict=True):
            texts[index].append(cell.text)
    return [join_texts(parts) if parts else "" for parts in texts]


def name_columns(head: list[Row], columns: list[Span]) -> list[str]:
    """A name that stands over several columns is given to each."""
    names: list[list[str]] = [[] for _ in columns]
    middles = [(left + right) / 2 for left, right in columns]
    for depth, row in enumerate(head):
        placed = list(zip(_indexes(row, columns), row, strict=True))
        over = [cell for index, cell in placed if index]
        below = max(
            (len([i for i in _indexes(lower, columns) if i]) for lower in head[depth + 1 :]), default=0
        )
        spanning = 0 < 2 * len(over) <= below and (
            (depth == 0 and 2 <= len(over) <= below / 3)
            or any(_spans(cell, columns, head[depth + 1 :]) for cell in over)
        )
        for index, cell in placed:
            if not (spanning and index):
                names[index].append(cell.text)
        if spanning:
            for index, cell in _spread(over, middles):
                names[index].append(cell.text)
    return [join_texts(parts) if parts else "" for parts in names]


def _spans(cell: Line, columns: list[Span], rows_below: list[Row]) -> bool:
    """A name of one column lines up with the rest of that name, below it."""
    if sum(left < cell.right and cell.left < right for left, right in columns) != 1:
        return True
    under = [other for row in rows_below for other in row]
    return bool(_PERIOD.search(cell.text)) or not any(line_up(cell, other) for other in under)


def _spread(cells: list[Line], middles: list[float]) -> list[tuple[int, Line]]:
    """The columns under each name: an equal share if that fits, or else as many on either side."""
    count = len(middles) - 1
    pitch = (middles[-1] - middles[1]) / max(count - 1, 1)
    centres = [(cell.left + cell.right) / 2 for cell in cells]
    share = max(count // len(cells), 1)
    groups = [list(range(start, start + share)) for start in range(1, count + 1, share)]
    if count != share * len(cells) or any(
        abs((middles[group[0]] + middles[group[-1]]) / 2 - centre) > 0.45 * pitch
        for group, centre in zip(groups, centres, strict=True)
    ):
        groups = [[] for _ in cells]
        for index in range(1, count + 1):
            groups[min(range(len(cells)), key=lambda at: abs(centres[at] - middles[index]))].append(index)
        for group, centre, cell in zip(groups, centres, cells, strict=True):
            reach = (cell.right - cell.left) / 2 + pitch
            group[:] = [index for index in group if abs(middles[index] - centre) < reach] or group
            while (
                len(group) > 2
                and abs(lean := middles[group[0]] + middles[group[-1]] - 2 * centre) > 0.8 * pitch
            ):
                group.pop(-1 if lean > 0 else 0)
    return [(index, cell) for group, cell in zip(groups, cells, strict=True) for index in group]


def _is_drawn_by_column(head: list[Row], body: list[Row]) -> bool:
    """The last row is then begun before the header is finished."""
    return bool(head and body) and head[-1][0].order < body[-1][0].order < head[-1][-1].order


def group_wraps(head: list[Row], rows: list[Row], columns: list[Span]) -> list[list[Row]]:
    """Gathers the printed lines of each row of the table."""
    # Most tables are drawn cell by cell, so a line drawn before the end of the row above is part of that row.
    orders = [[cell.order for cell in row] for row in rows]
    by_cell = len(rows) < 4 or any(min(below) > max(above) for above, below in pairwise(orders))
    by_cell = (
        by_cell
        and not _is_drawn_by_column(head, rows)
        and sum(
            len(row) == len(columns) and max(o) - min(o) > 60 + len(o)
            for row, o in zip(rows, orders, strict=True)
        )
        < 3
    )
    groups: list[list[Row]] = []
    drawn = -1
    filled: set[int] = set()
    for row, order in zip(rows, orders, strict=True):
        indexes = _indexes(row, columns)
        figures = {index for index, cell in zip(indexes, row, strict=True) if is_figure(cell.text)}
        above = groups[-1][-1] if groups else None
        if above and not figures & filled and row[0].top - above[0].bottom < 0.6 * row[0].size:
            wraps = (
                row[0].text[0].islower()
                and not (filled and figures)
                and (len(row) < len(columns) or len(above) == 1)
            )
            if wraps or (by_cell and min(order) < drawn) or (indexes[0] > 0 and not figures):
                groups[-1].append(row)
                drawn, filled = max(drawn, *order), filled | figures
                continue
        groups.append([row])
        drawn, filled = max(order), figures
    return groups
