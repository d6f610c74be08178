"""The regions of a page: its columns, and the margins with their page numbers and running headers."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from rag.reading.pdf.lines import Line, Row, TextPage, group_rows, is_right_to_left

_GUTTERS_TRIED = 5
_NARROWEST_COLUMN = 50  # points
_MOST_CUTS = 8
_FEWEST_ROWS = 6

_DEPTH = 3  # rows looked at from each edge
_NEAR_EDGE = 0.14  # of the page's height
_MARGIN = 0.07
_PAGE_NUMBER = re.compile(
    r"[-–—(\[ ]*(?:(?:page|p\.|seite|página|pagina|第) ?|[A-Z]{1,2} ?-)?(\d{1,5}|[ivx]{1,6})"
    r"(?: ?(?:of|/|von|de|sur|di) ?\d+| ?页)?[-–—)\] ]*",
    re.I,
)
_NUMBER = re.compile(r"\d{1,5}|\b[ivx]{1,6}\b")
_LABELLED_NUMBER = re.compile(r"(?:\b(?:page|seite|página|pagina|p\.)|[|•·–—]) ?$", re.I)
_ROMAN = {"i": 1, "v": 5, "x": 10}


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
    gutters = [left - 5.0 for left, letters in starts.most_common(_GUTTERS_TRIED) if letters > 40]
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


@dataclass(slots=True)
class _EdgeRow:
    row: Row
    page: int
    keys: list[Hashable]  # what it must share with rows of other pages
    is_number: bool
    set_apart: bool  # from the next row inwards
    marginal: bool  # by its place or its small type


def strip_margins(pages: list[TextPage], rows_of: list[list[Row]], body_size: float) -> None:
    """Takes them out of `rows_of`. A repeated row that might be content stays where each run of it begins."""
    edges = [
        (rows, list(_candidates(page, inwards, at_top, body_size)))
        for page, rows in zip(pages, rows_of, strict=True)
        for at_top, inwards in ((True, rows[: _DEPTH + 2]), (False, rows[: -_DEPTH - 3 : -1]))
    ]
    seen: dict[Hashable, list[int]] = defaultdict(list)
    for _, candidates in edges:
        for candidate in candidates:
            for key in candidate.keys:
                if seen[key][-1:] != [candidate.page]:
                    seen[key].append(candidate.page)

    needed = 2 if len(pages) < 4 else 3
    for rows, candidates in edges:
        dropped: list[Row] = []
        pending: list[Row] = []
        for candidate in candidates:
            found_on = max((seen[key] for key in candidate.keys), key=len, default=[])
            if candidate.is_number:
                own_number = ("number", 0) in candidate.keys and candidate.marginal
                if len(found_on) < needed and not own_number:
                    break
            elif len(found_on) < needed or (len(pages) < 3 and not candidate.marginal):
                break
            numbered = len(found_on) > len(seen[candidate.keys[0]])  # it repeats but for the page's number
            widespread = len(found_on) >= 0.3 * len(pages)
            certain = candidate.is_number or (candidate.marginal and (numbered or widespread))
            if certain or _continues_run(candidate, found_on, len(pages)):
                pending.append(candidate.row)
            if candidate.set_apart or candidate.is_number:
                dropped += pending
                pending = []
        if len(dropped) < len(rows) or all(candidate.is_number for candidate in candidates):
            gone = {id(row) for row in dropped}
            rows[:] = [row for row in rows if id(row) not in gone]


def _candidates(page: TextPage, inwards: list[Row], at_top: bool, body_size: float) -> Iterator[_EdgeRow]:
    for depth, row in enumerate(inwards[:_DEPTH]):
        line = row[0]
        text = " ".join([cell.text for cell in row])
        distance = (line.top if at_top else page.height - line.bottom) / max(page.height, 1)
        marginal = distance < _MARGIN or line.size < 0.92 * body_size or (not at_top and distance < 0.1)
        following = inwards[depth + 1 : depth + 3]
        gap = _gap(row, following[0]) if following else page.height
        if len(row) == 1 and gap > 0.3 * line.size and (number := _PAGE_NUMBER.fullmatch(text)):
            yield _EdgeRow(
                row, page.number, [("number", _value(number[1]) - page.number)], True, True, marginal
            )
            continue
        in_table = len(row) > 1 and bool(following) and len(following[0]) >= len(row) and gap < 2 * line.size
        if distance > _NEAR_EDGE or in_table or (line.size > 1.15 * body_size and distance > _MARGIN):
            return
        place = (at_top, round(line.size))
        keys: list[Hashable] = [(place, text)]
        for match in _NUMBER.finditer(text):
            before, after = text[: match.start()], text[match.end() :]
            # "Invoice 7" on page 7 is content. A page number is labelled, alone or in small print.
            alone = len(row) > 1 and match[0] in (row[0].text, row[-1].text)
            if alone or _LABELLED_NUMBER.search(before) or (marginal and line.size < 0.92 * body_size):
                keys.append((place, before, _value(match[0]) - page.number, after))
        set_apart = gap > (0.5 if marginal else 1.2) * body_size
        yield _EdgeRow(row, page.number, keys, False, set_apart, marginal)


def _continues_run(candidate: _EdgeRow, found_on: list[int], pages: int) -> bool:
    """A heading may top a few nearby pages by chance, so bold type needs a longer run."""
    page = candidate.page
    at = bisect_left(found_on, page)
    nearby = bisect_left(found_on, page + 9) - bisect_left(found_on, page - 8)
    return at > 0 and page - found_on[at - 1] <= 2 and nearby >= min(5 if candidate.row[0].bold else 3, pages)


def _gap(one: Row, other: Row) -> float:
    return max(other[0].top - one[0].bottom, one[0].top - other[0].bottom)


def _value(numeral: str) -> int:
    if numeral.isdecimal():
        return int(numeral)
    digits = [_ROMAN.get(letter, 1) for letter in numeral.lower()]
    return sum(
        -digit if digit < after else digit for digit, after in zip(digits, [*digits[1:], 0], strict=True)
    )
