"""Sets a table's printed lines out in columns and rows."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate, pairwise

from rag.reading.pdf.cells import is_figure
from rag.reading.pdf.lines import Line, Row, Rule, Rules
from rag.reading.pdf.paragraphs import join_texts

Span = tuple[float, float]
Stack = list[tuple[Line, int]]  # cells under one another, each with the number of its row

_LEADS_ON = (",", ";", " and", " or", " of", " to", " in", " for", " from", " by", " on", " the", " at", "-")


@dataclass(slots=True)
class Grid:
    columns: list[Span]
    is_ruled: bool = False  # the columns reach from rule to rule

    def index(self, cell: Line) -> int:
        """The column that it overlaps most, or else the nearest. A long label stays in the first."""
        if cell.left < self.columns[0][1] - 1:
            return 0
        if self.is_ruled:
            return bisect_right([left for left, _ in self.columns], cell.left + cell.size / 3) - 1
        shared = [min(right, cell.right) - max(left, cell.left) for left, right in self.columns]
        return shared.index(max(shared))

    def indexes(self, row: Row) -> list[int]:
        if len(row) == len(self.columns):
            return list(range(len(row)))
        return list(map(self.index, row))

    def place(self, rows: list[Row]) -> list[str]:
        if len(rows) == 1 and len(rows[0]) == len(self.columns):
            return [cell.text for cell in rows[0]]
        texts: list[list[str]] = [[] for _ in self.columns]
        for row in rows:
            for index, cell in zip(self.indexes(row), row, strict=True):
                texts[index].append(cell.text)
        return [join_texts(parts) if parts else "" for parts in texts]

    def holds(self, rows: list[Row]) -> bool:
        """Whether these rows could be more of the same table."""
        wide = [row for row in rows if len(row) > 1]
        fitting = 0
        for row in wide:
            places = list(map(self.index, row))
            fitting += len(set(places)) == len(row) and all(map(self._fits, row, places))
        return fitting >= 0.8 * len(wide) and 2 * max(map(len, rows)) > len(self.columns)

    def _fits(self, cell: Line, index: int) -> bool:
        left, right = self.columns[index]
        if self.is_ruled:
            return left - 2 < cell.left and cell.right < right + 2
        if is_figure(cell.text):
            return left < cell.right + 6 and cell.left < right + 6
        offsets = cell.left - left, cell.right - right, (cell.left + cell.right - left - right) / 2
        return min(map(abs, offsets)) < (3 if index == 0 else 1) * cell.size


def find_grid(body: list[Row], head: list[Row], rules: Rules) -> Grid:
    """The header counts too, as it may be the only row that fills both Debit and Credit."""
    names = [row for row in head if len(row) > 1]
    names = [max(reversed(names), key=len)] if names else []
    rows = [row for row in body if len(row) > 1]
    if columns := _ruled_columns(rows + names, head + body, rules):
        return Grid(columns, is_ruled=True)
    cells = [(cell, at) for at, row in enumerate(rows + names) for cell in row]
    stacks = _stacks(sorted(cells, key=lambda pair: pair[0].left))
    columns = []
    for stack in _joined(stacks, has_names=bool(names)):
        own = [cell for cell, at in stack if at < len(rows)] or [cell for cell, _ in stack]
        columns.append((min([cell.left for cell in own]), max([cell.right for cell in own])))
    # A label that overflows does not widen its column.
    limits = [left - 1 for left, _ in columns[1:]] + [float("inf")]
    return Grid([(left, min(right, limit)) for (left, right), limit in zip(columns, limits, strict=True)])


def _ruled_columns(wide: list[Row], rows: list[Row], rules: Rules) -> list[Span]:
    """Only if a rule stands between any two cells: some tables rule off just groups of columns."""
    pairs = [pair for row in wide for pair in pairwise(row)]
    if sum(after.parted for _, after in pairs) < 0.95 * len(pairs):
        return []
    cells = [cell for row in rows for cell in row]
    left, right = min([cell.left for cell in cells]), max([cell.right for cell in cells])
    middles = sorted(row[0].middle for row in wide)
    walls = [
        wall.at
        for wall in rules.down
        if left < wall.at < right and bisect_left(middles, wall.start) < bisect_left(middles, wall.stop)
    ]
    edges = [left - 1, *walls]
    cells_in: list[Stack] = [[] for _ in edges]
    for at, row in enumerate(wide):
        for cell in row:
            cells_in[bisect_right(edges, cell.left + cell.size / 3) - 1].append((cell, at))
    columns: list[Span] = []
    before: Stack = []
    for (start, stop), stack in zip(pairwise([*edges, right + 1]), cells_in, strict=True):
        # Accounts give a currency sign a cell of its own, which has been joined to its figure.
        reaches_in = any(cell.right > start + 1 for cell, _ in before)
        if reaches_in and {at for _, at in before}.isdisjoint(at for _, at in stack):
            columns[-1], before = (columns[-1][0], stop), before + stack
        elif stack:
            columns.append((start, stop))
            before = stack
    return columns if len(columns) > 1 else []


def _stacks(cells: Stack) -> list[Stack]:
    """`cells` are sorted by their left edges. They are parted wherever no cell crosses."""
    stacks: list[Stack] = []
    reach = float("-inf")
    for pair in cells:
        if pair[0].left >= reach:
            stacks.append([])
        stacks[-1].append(pair)
        reach = max(reach, pair[0].right)
    return [part for stack in stacks for part in _split(stack)]


def _split(stack: Stack) -> list[Stack]:
    """Also where a few wide cells cross a gap that more rows leave."""
    last: dict[int, Line] = {}
    changes = []
    for cell, at in stack:
        if at in last:
            changes += [(last[at].right, 1), (cell.left, -1)]
        last[at] = cell
    if not changes:
        return [stack]
    changes = sorted(changes + [edge for cell, _ in stack for edge in ((cell.left, -1), (cell.right, 1))])
    votes = list(accumulate(change for _, change in changes))
    best = max(range(len(changes) - 1), key=lambda at: (changes[at + 1][0] > changes[at][0], votes[at]))
    border = (changes[best][0] + changes[best + 1][0]) / 2
    before = [pair for pair in stack if pair[0].right <= border]
    after = [pair for pair in stack if pair[0].left >= border]
    return _stacks(before) + _stacks(after) if votes[best] > 0 and before and after else [stack]


def _joined(stacks: list[Stack], has_names: bool) -> list[Stack]:
    """Stacks that share no row are one column, as a name set left and its figures set right are.

    The fewest columns win, and then the narrowest gaps inside them.
    """
    rows = [{at for _, at in stack} for stack in stacks]
    gaps = [b[0][0].left - max([cell.right for cell, _ in a]) for a, b in pairwise(stacks)]
    # With no header to say so, two stacks of figures are two columns.
    amounts = [not has_names and sum(is_figure(cell.text) for cell, _ in stack) > 1 for stack in stacks]
    best: list[tuple[int, float, int]] = [(0, 0.0, 0)]  # columns, gaps, and where the last column starts
    for stop in range(1, len(stacks) + 1):
        options, taken, inner = [], set[int](), 0.0
        for start in reversed(range(stop)):
            if taken & rows[start] or sum(amounts[start:stop]) > 1:
                break
            taken |= rows[start]
            options.append((best[start][0] + 1, best[start][1] + inner, start))
            inner += gaps[start - 1] if start else 0
        best.append(min(options))
    columns, stop = [], len(stacks)
    while stop:
        start = best[stop][2]
        columns.append([pair for stack in stacks[start:stop] for pair in stack])
        stop = start
    return columns[::-1]


def is_ruled_off(above: Row, below: Row, rules: Rules) -> bool:
    """An underline is too short to count."""
    return any(
        rule.start < cell.left - 0.5 and cell.right + 0.5 < rule.stop
        for rule in rules.across_between(above[0].middle, below[0].middle)
        for cell in below
    )


def body_cells(head: list[Row], rows: list[Row], grid: Grid, rules: Rules) -> list[list[str]]:
    """The cells of each row of the table, which may be printed on several lines."""
    places = [grid.indexes(row) for row in rows]
    figures = [
        {index for index, cell in zip(own, row, strict=True) if is_figure(cell.text)}
        for own, row in zip(places, rows, strict=True)
    ]
    amounts = {
        index for index in set().union(*figures) if 2 * sum(index in own for own in figures) > len(rows)
    }
    # Words alone among the figures are a sub-heading that is centred.
    centred = {
        at
        for at, row in enumerate(rows)
        if len(row) == 1 and places[at][0] in amounts - figures[at] - {0} and len(row[0].text) > 5
    }
    ruled = _ruled_rows(rows, figures, rules) if grid.is_ruled else []
    starts = ruled or _printed_rows(head, rows, grid, places, figures, centred)
    cells = [
        [rows[start][0].text] + [""] * (len(grid.columns) - 1)
        if start in centred and stop == start + 1
        else grid.place(rows[start:stop])
        for start, stop in pairwise([*starts, len(rows)])
    ]
    if ruled:
        borders = [rules.across_between(rows[at - 1][0].middle, rows[at][0].middle) for at in ruled[1:]]
        _repeat_merged(cells, borders, grid)
    return cells


def _repeat_merged(cells: list[list[str]], borders: list[list[Rule]], grid: Grid) -> None:
    """Where the rules leave out a column, its label belongs to each of the rows. A figure counts once."""
    for index, (left, right) in enumerate(grid.columns):
        middle = (left + right) / 2
        cuts = [at for at, own in enumerate(borders, 1) if any(r.start < middle < r.stop for r in own)]
        for start, stop in pairwise([0, *cuts, len(cells)]):
            texts = [row[index] for row in cells[start:stop] if row[index]]
            if len(texts) == 1 and not (index and is_figure(texts[0])):
                for row in cells[start:stop]:
                    row[index] = texts[0]


def _ruled_rows(rows: list[Row], figures: list[set[int]], rules: Rules) -> list[int]:
    """Where each row starts, unless several rows share the space between two rules."""
    starts = [at for at in range(len(rows)) if not at or is_ruled_off(rows[at - 1], rows[at], rules)]
    for start, stop in pairwise([*starts, len(rows)]):
        if sum(map(len, figures[start:stop])) > len(set().union(*figures[start:stop])):
            return []
    return starts if len(starts) > 1 else []


def _is_drawn_by_cell(head: list[Row], rows: list[Row], width: int) -> bool:
    """Most tables are, so that a line drawn before the end of the row above is part of that row."""
    orders = [[cell.order for cell in row] for row in rows]
    if head and rows and head[-1][0].order < rows[-1][0].order < head[-1][-1].order:
        return False  # the last row is begun before the header is finished
    scattered = sum(len(own) == width and max(own) - min(own) > 60 + width for own in orders)
    return scattered < 3 and (len(rows) < 4 or any(min(b) > max(a) for a, b in pairwise(orders)))


def _printed_rows(
    head: list[Row],
    rows: list[Row],
    grid: Grid,
    places: list[list[int]],
    figures: list[set[int]],
    centred: set[int],
) -> list[int]:
    by_cell = _is_drawn_by_cell(head, rows, len(grid.columns))
    starts: list[int] = []
    drawn, filled = -1, set[int]()
    for at, row in enumerate(rows):
        orders, above, first = [cell.order for cell in row], rows[at - 1], row[0]
        is_close = at > 0 and first.top - above[0].bottom < 0.6 * first.size
        if is_close and not figures[at] & filled and not {at, at - 1} & centred:
            has_room = not (filled and figures[at]) and (len(row) < len(grid.columns) or len(above) == 1)
            runs_on = first.text[0].islower() or (len(above) == 1 and _leads_on(above[0], row, grid))
            # A row that lacks only its label shares the one above.
            is_whole = len(grid.columns) - 1 == len(row) > 1 and not any(c.text[0].islower() for c in row)
            goes_on = places[at][0] > 0 and not figures[at] and not is_whole
            if (has_room and runs_on) or (by_cell and min(orders) < drawn) or goes_on:
                drawn, filled = max(drawn, *orders), filled | figures[at]
                continue
        starts.append(at)
        drawn, filled = max(orders), figures[at]
    return starts


def _leads_on(label: Line, below: Row, grid: Grid) -> bool:
    """Whether a label with nothing beside it is broken off, and no sub-heading."""
    if label.text.endswith(":") or label.bold != below[0].bold or grid.index(label) or grid.index(below[0]):
        return False
    if label.text.endswith(_LEADS_ON) or label.text.count("(") > label.text.count(")"):
        return True
    is_full = len(label.text) > 45 and label.right > grid.columns[1][0] - 6 * label.size
    return is_full and not label.text.endswith(")")
