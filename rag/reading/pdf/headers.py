"""Finds a table's header rows, and gives each column its whole name."""

import re
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from rag.reading.pdf.cells import has_figures, is_year, line_up
from rag.reading.pdf.grid import Grid, Span, is_ruled_off
from rag.reading.pdf.lines import Line, Row, Rules
from rag.reading.pdf.paragraphs import join_texts
from rag.reading.tables.captions import find_scale, split_unit

_PERIOD = re.compile(r"\bend(?:ed|ing)\b|^as (?:of|at)\b|[a-z] \d\d?,$", re.I)
_MOST_HEADER_ROWS = 8


def count_header_rows(rows: list[Row], rules: Rules) -> tuple[int, bool]:
    """And whether that is a guess: a first row that little but its place marks."""
    first = next(at for at, row in enumerate(rows) if len(row) > 1)
    figures = next((at for at, row in enumerate(rows[: _MOST_HEADER_ROWS + 4]) if has_figures(row)), None)
    if figures == first and _are_numbered_names(rows[first], rows[first + 1 :]):
        return first + 1, True
    if figures is not None:
        margin, second = min(row[0].right for row in rows[figures:] if len(row) > 1), rows[figures][1].left
        # Labels such as "Assets" between the header and the first figures belong to the body.
        while figures and len(rows[figures - 1]) == 1:
            line = rows[figures - 1][0]
            is_label = line.left < margin or line.right < second
            if not is_label or find_scale(line.text) or (figures == 1 and names_columns(line, rows[1])):
                break
            figures -= 1
        labelled = [at for at, row in enumerate(rows[:figures]) if len(row) > 1 and row[0].left < margin]
        for above, at in pairwise(labelled):
            if not _names_go_on(rows[above], rows[at], rows[at + 1], rules):
                return next(n for n in range(at, 0, -1) if len(rows[n - 1]) > 1), not is_bold(rows[above])
        wordy = any(len(cell.text) > 60 for row in rows[:figures] for cell in row[1:])
        if figures <= _MOST_HEADER_ROWS and len(labelled) <= 3 and not wordy:
            return figures, False
    bold = next((at for at in range(first, len(rows)) if not is_bold(rows[at])), first)
    count, guessed = bold, False
    if not first < bold <= _MOST_HEADER_ROWS:
        names = all(len(cell.text) < 40 and not cell.text.endswith((":", ".")) for cell in rows[first])
        is_plain_pair = max(map(len, rows)) == 2  # as often labels and values as a table with a header
        if not names or is_plain_pair or len(rows) == first + 1:
            return 0, False
        count, guessed = first + 1, True
    if count + 1 < len(rows) and _subdivides(rows[count - 1], rows[count]):
        count += 1
    return count, guessed


def is_bold(row: Row) -> bool:
    return all(cell.bold for cell in row)


def _are_numbered_names(row: Row, below: list[Row]) -> bool:
    """Such as sizes or dates: alone in being bold, or in having no label."""
    wide = [other for other in below if len(other) > 1]
    if len(wide) < 2 or len(row) < 3 - (len(wide[0]) > 2):
        return False
    has_no_label = all(other[0].right < row[0].left for other in wide) and len(row) == len(wide[0]) - 1
    return has_no_label or (is_bold(row) and not any(other[-1].bold for other in wide[:-1]))


def _subdivides(above: Row, row: Row) -> bool:
    return (
        len(row) >= 2 * (len(above) - 1) > 2
        and all(len(cell.text) < 25 for cell in row)
        and (row[0].left > above[0].right or above[0].left > row[0].right)
    )


def _names_go_on(above: Row, row: Row, below: Row, rules: Rules) -> bool:
    """Both rows have words in the first column. The lower may be data that happens to hold no figure."""
    if len(row) > len(above) or any(is_year(cell.text) or find_scale(cell.text) for cell in row):
        return True
    if is_bold(above) != is_bold(row) or is_ruled_off(above, row, rules):
        return is_bold(row)
    is_tighter = row[0].top - above[0].top < 0.9 * (below[0].top - row[0].top)
    return is_bold(row) or is_tighter or 2 * sum(not cell.text[0].isupper() for cell in row) > len(row)


def names_columns(line: Line, first: Row) -> bool:
    """Names set so close together that they came as one line."""
    across = line.left < first[0].right and first[-1].left < line.right < first[-1].right + 3 * line.size
    brief = len(first) - 1 <= len(line.text.split()) <= 2 * len(first) and line.text[-1] not in ".:"
    return len(first) > 3 and across and brief and first[0].top - line.bottom < line.size


def name_columns(head: list[Row], grid: Grid, rules: Rules) -> list[str]:
    """A name that stands over several columns is given to each. A line of units goes into the corner."""
    units = [row for row in head if len(row) == 1 and _is_a_unit(row[0].text)]
    head = [row for row in head if row not in units]
    if head:
        head[-1] = _parted_names(head[-1], grid)
        head[:-1] = [[part for cell in row for part in _parted_groups(cell, head[-1])] for row in head[:-1]]
    names: list[list[str]] = [[] for _ in grid.columns]
    for depth, row in enumerate(head):
        for index, cell in _columns_under(row, head[depth + 1 :], head[:depth], grid, rules):
            names[index].append(cell.text)
    texts = [join_texts(parts) if parts else "" for parts in names]
    for unit in (row[0].text for row in units):
        texts[0] = f"{texts[0]} {unit if '(' in unit else f'({unit})'}".lstrip()
    return texts


def _parted_names(row: Row, grid: Grid) -> Row:
    """Names that stand so close that they came as one line, among others that each have a column."""
    reach = [_overlapped(cell, grid.columns) for cell in row]
    is_a_row_of_names = 2 * sum(len(own) == 1 for own in reach) > len(row) > 2
    cells = []
    for cell, own in zip(row, reach, strict=True):
        words = cell.text.split()
        has_a_word_each = len(words) == len(own) > 2
        if not (has_a_word_each or (is_a_row_of_names and 1 < len(own) <= len(words))) or grid.is_ruled:
            cells.append(cell)
            continue
        pitch = (cell.right - cell.left) / len(cell.text)
        ends = [cell.left + pitch * (end - 1) for end in accumulate(len(word) + 1 for word in words)]
        pieces = [
            replace(cell, text=w, left=e - pitch * len(w), right=e) for w, e in zip(words, ends, strict=True)
        ]
        places = own if has_a_word_each else list(map(grid.index, pieces))
        for index, run in groupby(zip(places, pieces, strict=True), lambda pair: pair[0]):
            left, right = grid.columns[index]
            cells.append(replace(cell, text=" ".join(piece.text for _, piece in run), left=left, right=right))
    return cells


def _parted_groups(cell: Line, below: Row) -> list[Line]:
    """Names that fill their width run into each other. They end alike, and the names under them repeat."""
    words = cell.text.split()
    ends = [at + 1 for at, word in enumerate(words) if word == words[-1]]
    under = [name.text for name in below if name.right > cell.left and name.left < cell.right + cell.size]
    if len(ends) < 2 or not under or under.count(under[-1]) != len(ends):
        return [cell]
    width = (cell.right - cell.left) / len(ends)
    return [
        replace(
            cell,
            text=" ".join(words[start:end]),
            left=cell.left + n * width,
            right=cell.left + (n + 1) * width - 1,
        )
        for n, (start, end) in enumerate(pairwise([0, *ends]))
    ]


def _is_a_unit(text: str) -> bool:
    return bool(find_scale(text)) and not split_unit(text)[0]


def _columns_under(
    row: Row, lower: list[Row], upper: list[Row], grid: Grid, rules: Rules
) -> list[tuple[int, Line]]:
    columns = grid.columns
    placed = list(zip(_in_order(row, grid), row, strict=True))
    over = [cell for index, cell in placed if index]
    if not over or len(over) == len(columns) - 1:
        return placed
    corner = [(index, cell) for index, cell in placed if not index]
    if ruled := _between_rules(over, lower, grid, rules):
        return corner + ruled
    below = max((sum(map(bool, grid.indexes(other))) for other in lower), default=0)
    # The first line of a long name ends where the next one does.
    are_few = 2 <= len(over) <= below / 3 and not all(
        any(abs(cell.right - other.right) < 1 for other in lower[0]) for cell in over
    )
    spanning = 2 * len(over) <= below and (
        (not upper and are_few) or any(_spans(cell, columns, lower) for cell in over)
    )
    # A last line such as "(unaudited)", or a year over pairs of an amount and its share.
    shared = not lower and all(len(_overlapped(cell, columns)) != 1 for cell in over)
    if spanning or (shared and len(columns) > 2 * len(over)):
        return corner + _spread(over, [(left + right) / 2 for left, right in columns])
    if not lower:
        return placed
    # Among names of single columns, one may still stand over a pair.
    spans = [(cell.left, cell.right) for cell in lower[0]]
    indexes = _in_order(lower[0], grid)
    return [
        (each, cell)
        for index, cell in placed
        for under in [sorted({indexes[at] for at in _overlapped(cell, spans)})]
        for each in (under if index and len(under) > 1 and 0 not in under else [index])
    ]


def _in_order(row: Row, grid: Grid) -> list[int]:
    """A name that is set left may stand nearer to the figures of the column before."""
    indexes = grid.indexes(row)
    has_corner = row[0].left < grid.columns[0][1]
    if len(row) == len(grid.columns) - 1 and not has_corner and not grid.is_ruled:
        return list(range(1, len(row) + 1))
    return indexes


def _overlapped(cell: Line, columns: list[Span]) -> list[int]:
    return [index for index, (left, right) in enumerate(columns) if left < cell.right and cell.left < right]


def _between_rules(cells: list[Line], lower: list[Row], grid: Grid, rules: Rules) -> list[tuple[int, Line]]:
    """The rules on either side of a name, or the one under it, show how far it reaches."""
    middles = [(left + right) / 2 for left, right in grid.columns]
    found = []
    for cell in cells:
        walls = [wall.at for wall in rules.down if wall.start < cell.middle < wall.stop]
        centre = (cell.left + cell.right) / 2
        floor = lower[0][0].middle if lower else cell.bottom + cell.size / 2
        under = [r for r in rules.across_between(cell.middle, floor) if r.start < centre < r.stop]
        if grid.is_ruled and any(middles[0] < at < middles[-1] for at in walls):
            start = max((at for at in walls if at < centre), default=middles[0])
            stop = min((at for at in walls if at > centre), default=float("inf"))
        elif under and under[0].stop - under[0].start > cell.right - cell.left + cell.size:
            start, stop = under[0].start, under[0].stop
        else:
            found.append((grid.index(cell), cell))
            continue
        own = [index for index, middle in enumerate(middles) if start < middle < stop]
        if not own or 0 in own or sum(start < other.left < stop for other in cells) > 1:
            return []
        found += [(index, cell) for index in own]
    return found if len(found) > len(cells) or grid.is_ruled else []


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
