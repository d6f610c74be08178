"""Parts a page into flows: runs of rows that are each read from top to bottom."""

from bisect import bisect_left
from collections import Counter
from itertools import groupby, pairwise

from rag.reading.pdf.cells import is_figure
from rag.reading.pdf.lines import Line, Row, group_rows, is_right_to_left

_GUTTERS_TRIED = 5
_NARROWEST_COLUMN = 50  # points
_DEEPEST_INDENT = 25
_MOST_CUTS = 8
_FEWEST_ROWS = 6


def split_flows(rows: list[Row], cuts: int = 0) -> list[list[Row]]:
    if cuts < _MOST_CUTS and any(len(row) > 1 for row in rows):
        for gutter in _gutters(rows):
            for start, stop in _bands(rows, gutter):
                if columns := _columns(rows[start:stop], gutter):
                    parts = [rows[:start], *map(group_rows, columns), rows[stop:]]
                    return [flow for part in parts for flow in split_flows(part, cuts + 1)]
    return [rows] if rows else []


def _gutters(rows: list[Row]) -> list[float]:
    """A little left of the places where much text begins, as quotation marks may hang out."""
    margin = min([row[0].left for row in rows]) + _NARROWEST_COLUMN
    starts: Counter[int] = Counter()
    for row in rows:
        for line in row:
            if line.left > margin and len(line.text) > 12:
                starts[int(line.left)] += len(line.text)
    common = [left for left, letters in starts.most_common(_GUTTERS_TRIED) if letters > 40]
    # In a list of references most lines are indented, and the column begins where each entry does.
    outdented = [x for x in common[1:] if 5 < common[0] - x <= _DEEPEST_INDENT]
    gutters = [left - 5.0 for left in dict.fromkeys([*outdented, *common])]
    # Right-to-left columns line up at their other edge.
    ends = Counter(int(row[0].right) for row in rows if len(row) > 1 and is_right_to_left(row[0].text))
    return gutters + [right + 3.0 for right, _ in ends.most_common(1)]


def _bands(rows: list[Row], gutter: float) -> list[tuple[int, int]]:
    """The runs of rows that leave the gutter free."""
    bands = []
    start = 0
    for free, run in groupby(not any(line.left < gutter < line.right - 3 for line in row) for row in rows):
        stop = start + len(list(run))
        if free and stop - start > 1:
            # A table or a header above or below the columns gives itself away by being drawn across them.
            own = [at for at in range(start, stop) if not _drawn_across(rows[at], gutter)]
            if len(own) > (stop - start) / 3:
                bands.append((own[0], own[-1] + 1))
            if (start, stop) not in bands:
                bands.append((start, stop))
            # So does one that lies between them, or that has a caption.
            runs = [
                [at for _, at in run] for _, run in groupby(enumerate(own), lambda pair: pair[1] - pair[0])
            ]
            bands += [(run[0], run[-1] + 1) for run in runs if len(runs) > 1 and len(run) >= _FEWEST_ROWS]
        start = stop
    return bands


def _drawn_across(row: Row, gutter: float) -> bool:
    return any(
        one.left < gutter < other.left and other.order == one.order + 1 for one, other in pairwise(row)
    )


def _columns(rows: list[Row], gutter: float) -> tuple[list[Line], list[Line]] | None:
    """The two sides in reading order, unless they are the columns of a table."""
    lines = [line for row in rows for line in row]
    left = [line for line in lines if line.left < gutter]
    right = [line for line in lines if line.left >= gutter]
    if len(left) < 2 or len(right) < 2 or left[-1].bottom < right[0].top or right[-1].bottom < left[0].top:
        return None
    amounts = [line for line in right if is_figure(line.text)]
    if len(amounts) > 0.8 * len(right) and _share_baselines(amounts[: len(left) - 1], left):
        return None
    sides = [line.left < gutter for line in sorted(lines, key=lambda line: line.order)]
    crossings = sum(one != other for one, other in pairwise(sides))
    fewer = min(len(left), len(right))
    if not any(line.order for line in lines):
        apart = fewer > 3 and _look_like_columns(left, right)
    elif crossings <= max(1, fewer // 6):  # drawn one after the other
        apart = (_is_prose(left) and _is_prose(right)) or not _share_baselines(left, right)
    elif crossings >= 1.5 * fewer:  # drawn line by line across the page
        apart = fewer > 3 and all(_is_prose(side) and _runs_on(side) for side in (left, right))
    else:
        apart = crossings <= fewer // 2 and not _share_baselines(left, right, 0.3)
    if not apart:
        return None
    return (right, left) if is_right_to_left(" ".join([line.text for line in lines[:8]])) else (left, right)


def _look_like_columns(left: list[Line], right: list[Line]) -> bool:
    """For OCR, which knows no order of drawing. One side may hold a figure or a list."""
    flowing = [side for side in (left, right) if _is_prose(side) and _runs_on(side)]
    if len(flowing) == 1 and not _share_baselines(left, right):
        return flowing[0] is left or len(left) > len(right) / 2  # a few labels may be centred on their text
    return len(flowing) == 2


def _is_prose(lines: list[Line]) -> bool:
    """Most of its text is in long lines that have their row to themselves."""
    letters = sum([len(line.text) for line in lines])
    rows = group_rows(lines)
    return sum([len(row[0].text) for row in rows if len(row) == 1 and len(row[0].text) > 20]) > 0.5 * letters


def _runs_on(lines: list[Line]) -> bool:
    """Its lines go on from each other, as the cells of a table's column do not."""
    return sum(not line.text[0].isupper() and line.text[0].isalpha() for line in lines) > 0.4 * len(lines)


def _share_baselines(left: list[Line], right: list[Line], share: float = 0.8) -> bool:
    fewer, more = sorted((left, right), key=len)
    baselines = sorted(line.bottom for line in more)
    shared = 0
    for line in fewer:
        at = bisect_left(baselines, line.bottom - 0.2 * line.size)
        shared += at < len(baselines) and baselines[at] < line.bottom + 0.2 * line.size
    return shared >= share * len(fewer)
