"""Finds cells and tables among a flow's rows, and gives the tables' rows and column headers."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from rag.reading.pdf.lines import Line, Row, in_reading_order, is_right_to_left, joined
from rag.reading.pdf.paragraphs import CLAUSE, MARKER, join_texts

_CURRENCIES = ("$", "€", "£", "¥", "₹", "($", "(", "US$")
_SUFFIXES = ("%", ")", "%)", ")%")
_FIGURE = re.compile(r"[-+−–(<>~$€£¥₹ ]*\.?\d[\d.,/:' -]*+[%)x* ]*(?:\(\w\)|bps|pts)?|[$€£ ]*[-–—]+ ?%?")
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-–/]\d\d(?:\d\d)?)?(?: ?\(\w\)|\*+)?")
_LEADER = re.compile(r"(?: ?\.){5,} ?")

Span = tuple[float, float]

_PERIOD = re.compile(r"\bend(?:ed|ing)\b|^as (?:of|at)\b|[a-z] \d\d?,$", re.I)

_UNITS = re.compile(r"(?:\bin|[$€£]) ?(?:thousands?|millions?|billions?)\b|\b000s\b|[$€£]['’]?000\b", re.I)
_CLOSING_BRACKETS = re.compile(r"(\([^()]+\))[.:]$")
_MOST_HEADER_ROWS = 8
_MOST_LABEL_ROWS = 4  # in a run, with nothing beside them


def is_figure(text: str) -> bool:
    """A number, a date or the dash that stands for none. Not a year, which may as well head a column."""
    return _FIGURE.fullmatch(text) is not None and not is_year(text)


def is_year(text: str) -> bool:
    return _YEAR.fullmatch(text) is not None


def find_cells(rows: list[Row]) -> list[Row]:
    """Each row as its cells; a row of running text comes back as one line."""
    rows = [_attach_fragments(row) if len(row) > 1 else row for row in map(_without_leaders, rows)]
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


def _attach_fragments(row: Row) -> Row:
    """Bullets, clause numbers, currency signs and closing brackets are set apart from what they belong to."""
    cells = [row[0]]
    for line in row[1:]:
        before = cells[-1]
        sign = before.text[-2:] in (" $", " €", " £") and line.text[0] in "0123456789(—–-"
        if sign:  # it stands nearer to the column before than to its own number
            line.text = f"{before.text[-1]} {line.text}"
            before.text, before.right = before.text[:-2], before.right - before.size
            cells.append(line)
        elif line.text in _SUFFIXES:
            cells[-1] = joined([before, line], "")
        elif before.text in _CURRENCIES or line.left - before.right < 0.4 * line.size:
            cells[-1] = joined(in_reading_order([before, line]))
        else:
            cells.append(line)
    numbered = MARKER.fullmatch(cells[0].text) or (len(cells) == 2 and CLAUSE.fullmatch(cells[0].text))
    if numbered and len(cells) > 1 and not is_figure(cells[1].text):
        return [joined(cells[:2]), *cells[2:]]
    return cells


def _is_tabular(row: Row, neighbours: list[Row]) -> bool:
    if any(after.left - before.right > 2.5 * after.size for before, after in pairwise(row)):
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


@dataclass(slots=True)
class PrintedTable:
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


def read_table(rows: list[Row], lines_above: list[str]) -> PrintedTable:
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
    return PrintedTable(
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
