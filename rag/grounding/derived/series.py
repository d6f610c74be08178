"""The rows and measures that some words name, each with its figures by year."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from rag.figures.cells import Entry, Grid, Heading, grids_of
from rag.figures.measures import aliases, measured, measures_in, sized
from rag.figures.naming import Mention, mentions
from rag.figures.operations import fitted
from rag.figures.terms import Term, Uncertain
from rag.figures.words import MONTHS, key_of
from rag.grounding.derived.values import AMOUNT, RATE, Value, as_percent, average, worked
from rag.grounding.evidence import Span
from rag.reading.tables.captions import holds_for, scale_of
from rag.reading.tables.totals import is_named_a_total
from rag.text.units import SCALES, currencies_in
from rag.text.words import stems

_DATES = frozenset(stems([*MONTHS, *map(str, range(1, 32))]))
_SIGNS = {ast.Add: "+", ast.Sub: "−", ast.Mult: "×", ast.Div: "÷"}
_SEGMENT = re.compile(r"› ([^›]{1,60}) (?:Segment|Division)$")
_AS_GOOD = 0.3  # of two scores for the same words


@dataclass(frozen=True, eq=False)
class Series:
    values: Mapping[int | None, Value]
    places: frozenset[int] = frozenset()  # of the words that name it
    column: frozenset[int] = frozenset()  # and of those that name its column
    entries: Sequence[Entry] = ()  # none for a measure
    grid: Grid | None = None
    is_whole: bool = True  # all of its name is said

    @property
    def is_bare(self) -> bool:
        """Named by a word such as "total", which may as well be the operation."""
        return bool(self.places and self.entries) and fitted().asking.issuperset(self.entries[0].row.key)

    @property
    def has_rates(self) -> bool:
        return any(each.unit == RATE for each in self.values.values())

    def stands_with(self, other: "Series") -> bool:
        """Whether the two are of one column, one row, or the same years."""
        if not (self.entries and other.entries) or self.grid is not other.grid:
            return None not in self.values and None not in other.values and not self.places & other.places
        is_one_column = any(a.column is b.column for a in self.entries for b in other.entries)
        if self.places != other.places:
            return not self.places & other.places and is_one_column
        is_one_row = self.entries[0].row is other.entries[0].row
        return is_one_row and not is_one_column and bool(self.column | other.column)


def _names(row: Heading) -> list[tuple[str, ...]]:
    """Also "G&A" for "General and administrative"."""
    short = re.fullmatch(r"(\w)\w* and (\w)\w*(?: expenses?| costs?)?", row.text[:80])
    return [*aliases(row), *([key_of(f"{short[1]}&{short[2]}")] if short else [])]


def is_a_total(column: Heading) -> bool:
    return not {"total", "consolid"}.isdisjoint(column.key)


class Tables:
    """Those of a claim's passages. They are read when they are first needed."""

    def __init__(self, passages: Sequence[str]) -> None:
        self._passages = passages
        self._named: dict[tuple[str, ...], list[Series]] = {}
        self._abouts: dict[Grid, tuple[str, str, frozenset[str]]] = {}

    @cached_property
    def grids(self) -> list[Grid]:
        return grids_of(self._passages)

    def named(self, words: Sequence[str]) -> list[Series]:
        """In the order of the words. Of two rows for the same words, only that which fits better."""
        if (key := tuple(words)) not in self._named:
            self._named[key] = sorted(self._find(words), key=lambda each: min(each.places))
        return self._named[key]

    def _find(self, words: Sequence[str]) -> Iterator[Series]:
        rows = [
            (grid, x) for grid in self.grids for x in mentions(words, grid.rows, (), _names, in_part=True)
        ]
        rows = [(grid, x) for grid, row in rows if (x := self._with_its_segment(grid, row, words))]
        measures = measures_in(words)
        # "17% of revenue" names the revenue, whatever a row calls "Percentage of total revenue".
        rivals = [*(x for _, x in rows if x.is_whole or "percent" not in x.headings[0].key), *measures]
        for measure in measures:
            if values := self._measured(measure):
                yield Series(values, measure.places)
        for grid, row in rows:
            if not any(x.places & row.places and x.score > row.score + _AS_GOOD for x in rivals):
                yield from self._of_row(grid, row, words)

    def _with_its_segment(self, grid: Grid, row: Mention, words: Sequence[str]) -> Mention | None:
        """The "Revenue" under the heading "Retail Segment" is not the company's."""
        segment = _SEGMENT.search(self._passages[grid.entries[0].passage.id].partition("\n")[0])
        if not (segment and aliases(row.headings[0])):
            return row
        if not (named := mentions(words, [Heading(segment[1])], row.places, in_part=True)):
            return None
        is_beside = 0 < min(row.places) - max(named[0].places) <= 2
        places = named[0].places | row.places if is_beside else named[0].places
        return replace(row, places=places, score=row.score + named[0].score)

    def _of_row(self, grid: Grid, row: Mention, words: Sequence[str]) -> list[Series]:
        shared = set.intersection(*(set(column.key) for column in grid.columns)) | _DATES
        stemmed = stems(list(words))
        columns = [
            each
            for each in mentions(words, grid.columns, row.places if row.score > 1 else (), in_part=True)
            if each.is_whole or any(stemmed[at] not in shared | fitted().asking for at in each.places)
        ]
        said, found = frozenset(stemmed[at] for at in row.places), []
        for series in self.of_rows(grid, row.headings):
            own = [x for x in columns if any(entry.column in x.headings for entry in series.entries)]
            values = {year: replace(x, stems=x.stems | said) for year, x in series.values.items()}
            column = frozenset().union(*(each.places for each in own))
            found.append(
                replace(series, values=values, places=row.places, column=column, is_whole=row.is_whole)
            )
        if any(None not in each.values for each in found):  # its other columns hold changes
            found = [each for each in found if each.column or None not in each.values]
        telling = [x for x in found if any(stemmed[at] not in fitted().asking for at in x.column)]
        # One column may be compared with another that is not named, but two that are named are meant.
        return [x for x in found if x.column] if len({x.column for x in telling}) > 1 else found

    def of_rows(self, grid: Grid, rows: Sequence[Heading]) -> list[Series]:
        """One for each kind of column. Rows such as "Balance at 31 May 2021" and "… 2022" are one."""
        by_row = defaultdict(list)
        for entry in grid.entries:
            if entry.row in rows and entry.value is not None:
                row = frozenset(entry.row.key) - _DATES if entry.row.years and entry.year else entry.row
                by_row[row, entry.is_percent, entry.year is None].append(entry)
        found = []
        for entries in by_row.values():
            is_one = len({x.year for x in entries}) == len(entries)
            by_column = defaultdict(list)
            for entry in entries:
                column = (
                    frozenset(entry.column.key) - _DATES
                    if entry.column.years and entry.year
                    else entry.column
                )
                by_column[None if is_one else column].append(entry)
            for some in by_column.values():
                parts = [some] if len({x.year for x in some}) == len(some) else [[x] for x in some]
                found += [
                    Series({x.year: self.value(x, grid) for x in part}, entries=part, grid=grid)
                    for part in parts
                ]
        return found

    def at(self, spans: Sequence[Span]) -> Iterator[tuple[Entry, Grid]]:
        """The cells within these rows."""
        for grid in self.grids:
            for entry in grid.entries:
                if any(x.passage == entry.passage.id and x.start <= entry.span[0] < x.end for x in spans):
                    yield entry, grid

    def wholes(self, series: Series) -> list[Series]:
        """What it may be a share of: a total below it, or beside it."""
        if not (grid := series.grid):
            return []
        first = series.entries[0]
        below = [row for row in grid.rows[grid.rows.index(first.row) + 1 :] if is_named_a_total(row.text)]
        if found := grid.whole_of(first):
            below.insert(0, found[0].row)
        rows = self.of_rows(grid, [*below[:1], *below[-1:]])
        beside = [x for x in self.of_rows(grid, [first.row]) if is_a_total(x.entries[0].column)]
        return [x for x in rows if any(each.column is first.column for each in x.entries)] + [
            x for x in beside if first not in x.entries
        ]

    def value(self, entry: Entry, grid: Grid) -> Value:
        text, (start, end) = self._passages[entry.passage.id], entry.span
        unit, currency, known = self._about(grid)
        scale = SCALES.get(scale_of(entry.column.text) or scale_of(unit))
        is_rate = entry.is_percent or "percent" in entry.row.key
        if is_rate or not holds_for("", f"{entry.row.group} {entry.row.text}"):
            scale = 1.0 if is_rate else None
        # A column of percentages may have the sign only in its first row.
        may_be_rate = "percent" in known or any(
            x.is_percent for x in grid.entries if x.column is entry.column
        )
        may_be_rate = (
            may_be_rate and abs(float(entry.value or 0)) <= 100 and not currencies_in(text[start:end])
        )
        number, line_end = float(entry.value or 0) * (scale or 1), text.find("\n", end)
        return Value(
            number,
            number,
            f"{entry.value or 0:,}".replace("-", "−") + "%" * entry.is_percent,
            RATE if is_rate else "" if may_be_rate else currency,
            scale,
            entry.row.shown,
            (
                Span(
                    entry.passage.id, text.rfind("\n", 0, start) + 1, len(text) if line_end < 0 else line_end
                ),
            ),
            known.union(entry.row.key, entry.row.extras, entry.column.key, entry.column.extras),
            frozenset([entry.year] if entry.year else [*entry.row.years, *entry.column.years]),
        )

    def _about(self, grid: Grid) -> tuple[str, str, frozenset[str]]:
        """The words for its scale, its currency, and the stems that hold for all of it."""
        if grid not in self._abouts:
            text = self._passages[grid.entries[0].passage.id]
            top = f"{text.partition(chr(10))[0]} {grid.about}"
            unit = next(filter(scale_of, [grid.about, *(x.text for x in grid.columns), top]), "")
            currencies = currencies_in(text)
            self._abouts[grid] = (
                unit,
                currencies.pop() if len(currencies) == 1 else AMOUNT,
                frozenset(key_of(top)),
            )
        return self._abouts[grid]

    def _measured(self, measure: Mention) -> dict[int | None, Value]:
        values: dict[int | None, Value] = {}
        for year in {entry.year for grid in self.grids for entry in grid.entries if entry.year}:
            # A segment's table may have the same lines, so those of one table go first.
            for grids in (*([each] for each in self.grids), self.grids):
                with suppress(Uncertain):
                    term = measured(measure.headings[0], year, grids)
                    value = self._evaluated(ast.parse(term.formula, mode="eval").body, term)
                    values[year] = replace(
                        value, name=term.name, stems=value.stems.union(measure.headings[0].key)
                    )
                    break
        return values

    def _evaluated(self, node: ast.expr, term: Term) -> Value:
        """A formula of the glossary's."""
        match node:
            case ast.Name(key):
                entry = term.cells[key]
                return self.value(entry, next(x for x in self.grids if entry.row in x.rows))
            case ast.Call(args=arguments):
                return average([self._evaluated(each, term) for each in arguments])
            case ast.BinOp(left, ast.Mult(), ast.Constant(100)):
                return as_percent(self._evaluated(left, term))
            case ast.BinOp(left, sign, right):
                return worked(self._evaluated(left, term), _SIGNS[type(sign)], self._evaluated(right, term))
        return Value.constant(ast.literal_eval(node))

    def by_size(self, series: Series) -> Series:
        """With a cost that is printed in brackets as people speak of it."""
        if not series.grid or all(each.number >= 0 for each in series.values.values()):
            return series
        try:
            flipped = {x.year for x in series.entries if sized(x, series.grid).is_size}
        except Uncertain:
            return series
        values = {
            year: replace(x, number=-x.number, rounded=-x.rounded, shown=x.shown[1:])
            if year in flipped
            else x
            for year, x in series.values.items()
        }
        return replace(series, values=values) if flipped else series
