"""Finds the tables in a grid of cells, each with its title, header and rows."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, groupby, islice, zip_longest

from rag.reading.parts import Part, one_line
from rag.reading.tables.rows import EMPTY_OR_DASH, FIGURES, Stored, kind_of
from rag.reading.tables.structure import MAX_HEADER_ROWS, Row, table_rows
from rag.reading.tables.totals import is_named_a_total

LOOKAHEAD_ROWS = 30
SAMPLE_ROWS = 8
PIECE_ROWS = 20_000
MOST_SIDE_BY_SIDE = 5_000  # rows; a longer sheet is one list
MAX_LABEL_CHARS = 300
MAX_TITLE_CHARS = 120


@dataclass(slots=True)
class GridTable:
    """Header and rows are all of one width. Columns that are empty in both are left out."""

    title: list[str] = field(default_factory=list)  # the lines above it
    header: list[Row] = field(default_factory=list)  # none, or several with groups of columns first
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # the lines below it
    continues: bool = False  # more rows of the table before, since a long one comes in pieces


def find_tables(grid: Iterable[Sequence[str]]) -> Iterator[GridTable]:
    """The tables from top to bottom. Every cell that has text is in exactly one of them."""
    lines = _lines(grid)
    ahead = deque(islice(lines, LOOKAHEAD_ROWS))
    table: GridTable | None = None
    columns: set[int] = set()  # that earlier pieces of the table have
    loose = 0  # how many of its last rows are single cells under an empty row
    while ahead:
        follows_gap, row = ahead[0]
        opening = _opening(list(ahead), table) if table is None or follows_gap else None
        if opening:
            if table:
                yield _finished(table, loose, columns)
            table, loose, columns = opening, 0, set()
        assert table
        taken = len(table.title) + len(table.header) if opening else 0
        if not taken:
            if len(table.rows) >= PIECE_ROWS:
                yield _finished(table, 0, columns)
                table, loose = GridTable(header=table.header, continues=True), 0
            table.rows.append(row)
            loose = loose + 1 if (follows_gap or loose) and _filled(row) == 1 else 0
        for _ in range(taken or 1):
            ahead.popleft()
            ahead.extend(islice(lines, 1))
    if table:
        yield _finished(table, loose, columns)


def grid_parts(grid: Iterable[Sequence[str]], level: int, is_marked: bool = True) -> Iterator[Part]:
    """A table's title becomes a heading of `level`, so that it goes with each of the table's passages.

    `is_marked` says that a first row is a header by the format's custom, or by its style.
    """
    rows = iter(grid)
    top = list(islice(rows, MOST_SIDE_BY_SIDE))
    regions = [chain(top, rows)] if len(top) == MOST_SIDE_BY_SIDE else _regions(top)
    for table in (table for region in regions for table in find_tables(region)):
        if not table.continues:
            fitting = sum(end <= MAX_TITLE_CHARS for end in accumulate(map(len, table.title)))
            yield Part(" – ".join(table.title[:fitting]), "heading", level)
            yield from map(Part, table.title[fitting:])
        yield from table_rows(table.header, table.rows, is_marked=is_marked, continues=table.continues)
        yield from map(Part, table.notes)


def _regions(grid: list[Sequence[str]]) -> list[Iterable[Sequence[str]]]:
    """Tables that stand side by side are set apart, in the whole grid or between its empty rows."""
    if len(sides := _sides(grid)) > 1:
        return [region for side in sides for region in _regions(side)]
    regions: list[list[Sequence[str]]] = [[]]
    for _, band in groupby(grid, any):
        sides = _sides(list(band))
        if len(sides) > 1:
            regions += [*sides, []]
        else:
            regions[-1] += sides[0]
    return list(regions)


def _sides(rows: list[Sequence[str]]) -> list[list[Sequence[str]]]:
    """An empty column may also be a mere spacer inside one table."""
    used = _columns(rows)
    for gap in (used[at] + 1 for at in range(1, len(used) - 2) if used[at + 1] > used[at] + 1):
        left, right = [row[:gap] for row in rows], [row[gap:] for row in rows]
        start = min(column for column in used if column > gap)
        labels = [kind_of(row[start]) for row in rows if start < len(row) and row[start]]
        has_no_body = any(sum(_filled(row) > 1 for row in side) < 2 for side in (left, right))
        if has_no_body or 2 * labels.count("number") >= len(labels):
            continue
        filled = [[at for at, row in enumerate(side) if any(row)] for side in (left, right)]
        names = [next((row for row in side if _filled(row) > 1), []) for side in (left, right)]
        has_titles = all(
            _filled(side[places[0]]) == 1 for side, places in zip((left, right), filled, strict=True)
        )
        is_uneven = filled[0] != filled[1] and all(len(each) > each[-1] - each[0] > 1 for each in filled)
        has_own_totals = all(
            any(is_named_a_total(cell) for row in side[1:] for cell in row[: start + 1])
            for side in (left, right)
        )
        if has_titles or is_uneven or has_own_totals or set(filter(None, names[0])) & set(names[1]):
            return [left, *_sides(right)]
    return [rows]


def _lines(grid: Iterable[Sequence[str]]) -> Iterator[tuple[bool, Row]]:
    """Each row that has text, and whether an empty one lies above it."""
    follows_gap = False
    for cells in grid:
        whole = "".join(cells)
        tidy = str.strip if whole.isprintable() and "  " not in whole else one_line  # much quicker
        if Stored in map(type, cells):
            row = [cell if type(cell) is Stored else tidy(cell) for cell in cells]
        else:
            row = list(map(tidy, cells))
        if any(row):
            yield follows_gap, row
        follows_gap = not any(row)


def _filled(row: Sequence[str]) -> int:
    return len(row) - row.count("")


def _columns(rows: Iterable[Sequence[str]]) -> list[int]:
    return [index for index, cells in enumerate(zip_longest(*rows)) if any(cells)]


def _kinds_over(row: Row, below: list[Row]) -> list[tuple[str, str]]:
    """For each column, the kind of value in `row`, and the commonest kind in the rows `below`."""
    pairs = []
    for cell, *cells in zip_longest(row, *below, fillvalue=""):
        kinds = Counter(filter(None, map(kind_of, cells)))
        pairs.append((kind_of(cell), max(kinds, key=kinds.__getitem__, default="")))
    return pairs


def _labels_figures(row: Row, below: list[Row]) -> bool:
    """Whether the row names columns of figures, instead of being one more row of them."""
    over = [
        own == usual or own == "number" for own, usual in _kinds_over(row, below) if own and usual in FIGURES
    ]
    return over.count(False) > over.count(True)


def _could_be_header(row: Row, below: list[Row]) -> bool:
    if not below or max(map(len, row)) > MAX_LABEL_CHARS:
        return False
    pairs = _kinds_over(row, below)
    is_like_data = any(own in FIGURES and own == usual for own, usual in pairs)
    return not is_like_data or any(own == "text" and usual in FIGURES for own, usual in pairs)


def _band(lines: list[tuple[bool, Row]], start: int) -> list[Row]:
    """Some rows from `start` on, stopping at an empty row once there are two."""
    rows: list[Row] = []
    for follows_gap, row in lines[start : start + SAMPLE_ROWS]:
        if follows_gap and len(rows) > 1:
            break
        rows.append(row)
    return rows


def _is_title(lines: list[tuple[bool, Row]], index: int) -> bool:
    row = lines[index][1]
    if _filled(row) > 2:
        return False
    later = [row for _, row in lines[index + 1 :]]
    columns = _columns([row])
    if len(columns) == 1:
        # Over two columns, the first of which holds the rows' names, one cell is a whole header.
        is_header = _columns(later[:SAMPLE_ROWS])[1:] == columns and _filled(later[0]) == 2
        return any(_filled(other) > 1 for other in later) and not is_header
    # A name and its value, such as "Exported: | 1 May", above a wider table.
    wide_at = next((at for at, other in enumerate(later[:SAMPLE_ROWS]) if _filled(other) > 2), None)
    if wide_at is None or columns[1] != columns[0] + 1:
        return False
    wide, below = later[wide_at], _band(lines, index + wide_at + 2)
    name, value = filter(None, row)
    if wide_at > 1 and _labels_figures(row, later[:wide_at]):
        return False  # the header of a table of two columns
    if lines[index + wide_at + 1][0] or name.endswith(":"):
        return _could_be_header(wide, below)
    return (wide_at > 0 or kind_of(value) in FIGURES) and _labels_figures(wide, below)


def _opening(lines: list[tuple[bool, Row]], current: GridTable | None) -> GridTable | None:
    """The title and header of a table that begins here, or None if the `current` one goes on."""
    start = 0
    while _is_title(lines, start):
        start += 1
    end = start + _header_height(lines, start)
    rows = [row for _, row in lines[:end]]
    if current and (end == start or not _is_new(rows[start:], _band(lines, end), current, bool(start))):
        return None
    return GridTable([" ".join(filter(None, row)) for row in rows[:start]], rows[start:])


def _header_height(lines: list[tuple[bool, Row]], start: int) -> int:
    if not _could_be_header(lines[start][1], _band(lines, start + 1)):
        return 0
    end = start + 1
    while end - start < MAX_HEADER_ROWS and end + 1 < len(lines) and not lines[end][0]:
        above, row = lines[end - 1][1], lines[end][1]
        fills_gaps = not set(_columns([row])) <= set(_columns([above]))
        below = _band(lines, end + 1)
        has_only_units = all(usual in FIGURES for own, usual in _kinds_over(row, below) if own)
        if not ((fills_gaps or (has_only_units and row[0] in EMPTY_OR_DASH)) and _labels_figures(row, below)):
            break
        end += 1
    return end - start


def _is_new(header: list[Row], below: list[Row], current: GridTable, has_title: bool) -> bool:
    """People leave empty rows inside a table too, so one alone does not end it."""
    if _filled(header[-1]) < 2:
        return False
    if header == current.header or _labels_figures(header[-1], below):
        return True
    own = set(_columns([*header, *below]))
    before = set(_columns([*current.header, *current.rows[-SAMPLE_ROWS:]]))
    is_whole = own == set(_columns(header)) and not any(kind_of(cell) in FIGURES for cell in header[-1])
    return is_whole and (not own <= before or (has_title and own != before))


def _finished(table: GridTable, loose: int, columns: set[int]) -> GridTable:
    """Adds the table's columns to `columns`."""
    last = len(table.rows) - loose
    columns.update(_columns([*table.header, *table.rows[:last]]))
    if len(columns) < 2:
        last = len(table.rows)
        columns.update(_columns(table.rows))
    kept = sorted(columns)

    def shaped(row: Row) -> Row:
        if len(row) == len(kept) == kept[-1] + 1:
            return row
        return [row[column] if column < len(row) else "" for column in kept]

    header, rows = list(map(shaped, table.header)), list(map(shaped, table.rows[:last]))
    return GridTable(table.title, header, rows, ["".join(row) for row in table.rows[last:]], table.continues)
