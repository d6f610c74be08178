"""Finds the rows that sum up other rows, and so must not be counted again.

A formula decides. Otherwise arithmetic does, and a row's label only says how much of it is needed.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from typing import NamedTuple

from rag.reading.tables.rows import EMPTY_OR_DASH

_TOTAL = (
    r"(?:grand |overall |sub-? ?)?totals?|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|"
    r"totale|totaal|итого|合计|合計"
)
_BARE = re.compile(rf"\W*(?:{_TOTAL}|average|mean|median)\W*", re.IGNORECASE)
_NAMED = re.compile(rf"\W*(?:{_TOTAL})\b.{{0,60}}|.{{0,60}}\b(?:{_TOTAL})\W*", re.IGNORECASE)
_HINT = re.compile(
    r"\b(?:all|both|overall|combined|whole|entire|to date|ytd|net(?:to)?|gross|brutto|due|payable|to pay"
    r"|balance|profit|surplus|deficit)\b",
    re.IGNORECASE,
)
_BALANCE = re.compile(
    r"\W*(?:(?:opening|closing|beginning|ending|starting|previous) balance"
    r"|(?:balance )?(?:(?:brought|carried) (?:forward|down)|[bc]/[fd]w?d?)|übertrag|(?:anfangs|end)saldo)\W*",
    re.IGNORECASE,
)
_ADJUSTMENT = re.compile(
    r"\b(?:vat|gst|tax(?:es)?|mwst|ust|tva|iva|discount|rabatt|shipping|delivery|postage|tip|paid)\b", re.I
)
_DIGITS = re.compile(r"\d+")

ROUNDING = 0.0005  # a total of exact values differs a little from the sum of displayed ones
LOOK_BACK = 30  # rows, or earlier subtotals, at which a sum may begin
LONGEST_STATEMENT = 300  # rows
MOST_ADJUSTMENTS = 4
DEEPEST = 3  # levels of groups
# How many values a sum could have had, for its being met to be no coincidence: 30 after 10 and 20 has 3.
SURE, SURE_OF_TWO, POSSIBLE = 20, 200, 10


class Amounts(NamedTuple):
    """A row, as far as it bears on totals."""

    texts: Sequence[str]  # its cells that are no amounts
    figures: Sequence[float | None]
    is_summary: bool = False  # by its formula
    starts_group: bool = False

    @property
    def label(self) -> str:
        telling = chain(filter(is_named_a_total, self.texts), filter(_HINT.search, self.texts), self.texts)
        return next(filter(None, telling), "")


@dataclass
class Totals:
    certain: set[int] = field(default_factory=set)
    doubtful: list[int] = field(default_factory=list)
    groups: dict[int, str] = field(default_factory=dict)  # of the rows under a pivot table's group


def is_named_a_total(label: str) -> bool:
    return bool(_NAMED.fullmatch(label) or _BARE.fullmatch(label))


def is_a_balance(cells: Sequence[str]) -> bool:
    return any(map(_BALANCE.fullmatch, cells))


def find_totals(lines: Sequence[Amounts]) -> Totals:
    scan = _Scan(lines)
    for place in range(len(lines)):
        scan.take(place)
    totals = scan.totals
    _find_groups(lines, totals)
    _find_ends(lines, totals)
    _find_adjustments(lines, totals)
    totals.doubtful = [place for place in totals.doubtful if place not in totals.certain]
    return totals


def _equal(one: float, other: float, tolerance: float = 1e-9) -> bool:
    return abs(one - other) <= tolerance * abs(one)


class _Scan:
    """From the top, for rows whose formula, label or lack of one suggests a total."""

    def __init__(self, lines: Sequence[Amounts]) -> None:
        self.totals = Totals()
        self._lines = lines
        self._sums = [[0.0] * len(lines[0].figures)]  # of the first so many rows of data
        self._starts = [0]  # in `_sums`, of each group
        self._earlier: list[Amounts] = []  # totals
        self._below = [
            math.fsum(filter(None, each)) for each in zip(*(x.figures for x in lines), strict=True)
        ]

    def take(self, place: int) -> None:
        line = self._lines[place]
        if line.starts_group:
            self._starts.append(len(self._sums) - 1)
        self._below = [rest - (own or 0) for rest, own in zip(self._below, line.figures, strict=True)]
        if self._is_total(place, line):
            self.totals.certain.add(place)
            self._starts.append(len(self._sums) - 1)
            self._earlier.append(line)
        else:
            self._sums.append(
                [so_far + (own or 0) for so_far, own in zip(self._sums[-1], line.figures, strict=True)]
            )

    def _is_total(self, place: int, line: Amounts) -> bool:
        label, size = line.label, len(self._sums) - 1
        if line.is_summary or is_a_balance(line.texts):
            return True
        starts = [0, *self._starts[-LOOK_BACK:]]
        if is_named_a_total(label):
            stands_alone = set(line.texts) <= {label, *EMPTY_OR_DASH}
            if stands_alone and (_BARE.fullmatch(label) or len(line.texts) > 2):
                return True
            starts += range(max(0, size - LOOK_BACK), size - 1)
            if self._follows(line, [start for start in starts if start < size], ROUNDING):
                return True
            self.totals.doubtful.append(place)
        elif _HINT.search(label) or (line.texts and not label):
            return self._follows(line, [start for start in starts if start < size - 1], 1e-9)
        elif (
            len(self._lines) <= LONGEST_STATEMENT
            and sum(abs(own or 0) >= POSSIBLE for own in line.figures) > 2
        ):
            # Whatever it is called, if it follows in every column. "Revenue" may be the sum of two kinds.
            sums = [start for start in starts[-1:] if start < size - 1]
            return bool(size) and all(
                any(_equal(own, each) for each in self._results(column, sums))
                for column, own in enumerate(line.figures)
                if own
            )
        return False

    def _follows(self, line: Amounts, starts: Sequence[int], tolerance: float) -> bool:
        return any(
            own and any(_equal(own, each, tolerance) for each in self._results(column, starts))
            for column, own in enumerate(line.figures)
        )

    def _results(self, column: int, starts: Sequence[int]) -> Iterator[float]:
        """What a total in this place could be."""
        sums, last = self._sums, self._starts[-1]
        yield from (sums[-1][column] - sums[start][column] for start in starts)
        if len(sums) == 1 and len(self._lines) > 2:
            yield self._below[column]
        since = sums[-1][column] - sums[last][column]
        if len(sums) - last > 2:  # the first less the rest: revenue, costs, profit
            yield 2 * (sums[last + 1][column] - sums[last][column]) - since
        earlier = [line.figures[column] or 0 for line in self._earlier[-2:]]
        if earlier and since:
            yield from (earlier[-1] + since, earlier[-1] - since)
        if len(earlier) == 2 and not since:
            yield from (earlier[0] + earlier[1], earlier[0] - earlier[1])


def _odds(whole: Amounts, parts: Sequence[Amounts]) -> float:
    """How unlikely it is by chance that these add up. 0 unless most of its figures do."""
    odds = []
    for column, own in enumerate(whole.figures):
        figures = [each.figures[column] or 0 for each in parts]
        if own and _equal(own, math.fsum(figures)):
            step = math.gcd(*(round(each * 1000) for each in figures)) / 1000
            odds.append(abs(own) / step if step and sum(map(bool, figures)) > 1 else 1)
    return math.prod(odds) if odds and 2 * len(odds) >= sum(map(bool, whole.figures)) else 0


def _is_like(line: Amounts, others: Sequence[Amounts]) -> bool:
    """As "Flat 4" is like "Flat 3", and as a row is that gives a date and a customer too."""
    if len(line.texts) > 1 and all(line.texts):
        return True
    pattern = _DIGITS.sub("0", line.label)
    return not line.texts or any(_DIGITS.sub("0", other.label) == pattern for other in others[:LOOK_BACK])


def _find_ends(lines: Sequence[Amounts], totals: Totals) -> None:
    """The last or the first row, whatever it is called, if it is the sum of all the others."""
    data = [place for place in range(len(lines)) if place not in totals.certain]
    for end in (data[-1], data[0]) if len(data) > 2 and not totals.certain else ():
        parts = [lines[place] for place in data if place != end]
        odds = 0 if _is_like(lines[end], parts) else _odds(lines[end], parts)
        if odds >= (SURE if len(parts) > 2 else SURE_OF_TWO):
            totals.certain.add(end)
        elif odds >= POSSIBLE or (odds and len(parts) > 2):
            totals.doubtful.append(end)


def _find_groups(lines: Sequence[Amounts], totals: Totals) -> None:
    """As in a pivot table: every row is in a group that begins, or ends, with its sum."""
    data = [place for place in range(len(lines)) if place not in totals.certain]
    if len(data) < 5 or any(data[0] < place < data[-1] for place in totals.certain):
        return
    # A grand total may have a label that says nothing.
    for rows, order, depth in product((data, data[:-1]), (1, -1), range(DEEPEST, 0, -1)):
        groups = _Tiling(lines, rows[::order]).groups(depth)
        odds = math.prod(
            _odds(lines[head], [lines[each] for each in parts]) for head, parts in groups.items()
        )
        items = {part for parts in groups.values() for part in parts} - groups.keys()
        if len(groups) < 2 or odds < SURE:
            continue
        if rows is not data and not _odds(lines[data[-1]], [lines[each] for each in items]):
            continue
        totals.certain.update(set(data) - items)
        for head, parts in reversed(groups.items()):  # the outermost first
            path = ", ".join(filter(None, [totals.groups.get(head), lines[head].label]))
            totals.groups |= dict.fromkeys(parts, path)
        return


class _Tiling:
    def __init__(self, lines: Sequence[Amounts], places: Sequence[int]) -> None:
        figures = lines[places[0]].figures
        column = max(range(len(figures)), key=lambda column: abs(figures[column] or 0))
        self._values = [lines[place].figures[column] or 0 for place in places]
        self._places = places
        self._only_rises = min(self._values) >= 0
        self._found: dict[int, list[int]] = {}

    def groups(self, depth: int) -> dict[int, list[int]]:
        """The parts of each sum, inner ones first. Empty unless all rows are in groups of this depth."""
        at: int | None = 0
        while at is not None and at < len(self._values):
            at = self._end_of(at, depth)
        return self._found if at else {}

    def _end_of(self, head: int, depth: int) -> int | None:
        values, at, parts, so_far = self._values, head + 1, list[int](), 0.0
        if not depth:
            return at
        while not (parts and _equal(values[head], so_far)) or (at < len(values) and not values[at]):
            if self._only_rises and so_far > values[head] * (1 + 1e-9):
                return None
            if at == len(values) or (end := self._end_of(at, depth - 1)) is None:
                return None
            parts.append(self._places[at])
            at, so_far = end, so_far + values[at]
        self._found[self._places[head]] = parts
        return at


def _find_adjustments(lines: Sequence[Amounts], totals: Totals) -> None:
    """The tax, discount and amount due under an invoice's subtotal are not among its items."""
    last = len(lines) - 1
    for subtotal in sorted(place for place in totals.certain if 0 < place >= last - 2 * MOST_ADJUSTMENTS):
        items = [line for place, line in enumerate(lines[:subtotal]) if place not in totals.certain]
        tail = [place for place in range(subtotal + 1, len(lines)) if place not in totals.certain]
        usual = [all(cells) for cells in zip(*([*each.texts, *each.figures] for each in items), strict=True)]
        if not tail or not items or any(line.starts_group for line in lines[subtotal:]):
            continue
        is_chain = _BARE.fullmatch(lines[subtotal].label) and _leads_to(
            lines[subtotal], [lines[place] for place in tail if place != last], lines[last]
        )
        if is_chain or all(_is_adjustment(lines[place], usual) for place in tail):
            totals.certain.update(tail)
            return


def _is_adjustment(line: Amounts, usual: Sequence[bool]) -> bool:
    cells = zip([*line.texts, *line.figures], usual, strict=True)
    lacks_a_cell = any(is_usual and cell in ("", None) for cell, is_usual in cells)
    return lacks_a_cell or bool(_ADJUSTMENT.search(line.label) or _HINT.search(line.label))


def _leads_to(subtotal: Amounts, steps: Sequence[Amounts], end: Amounts) -> bool:
    """A deduction may be written without its sign."""
    return 0 < len(steps) <= MOST_ADJUSTMENTS and any(
        _equal(
            own,
            first + sum(sign * (step.figures[column] or 0) for sign, step in zip(signs, steps, strict=True)),
        )
        for column, (first, own) in enumerate(zip(subtotal.figures, end.figures, strict=True))
        if first and own
        for signs in product((1, -1), repeat=len(steps))
    )
