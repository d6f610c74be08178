"""Chooses the cells of one table that a request means, or declines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from difflib import get_close_matches
from itertools import cycle, product
from typing import TypeVar

from rag.figures.cells import Entry, Grid, Heading
from rag.figures.measures import aliases, sized
from rag.figures.naming import Judges, Mention, mentions
from rag.figures.operations import LOOK_UP, NAME, Operation, fitted, operation_of
from rag.figures.request import Request
from rag.figures.terms import PAIRED, RANKED, Term, Uncertain, combined, quotient, years_for
from rag.figures.words import MONTHS, has_split_year, is_of_a_day, key_of, words_of
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.totals import is_named_a_total
from rag.text.words import stems

T = TypeVar("T")

SURE = 0.5  # the probability that an operation needs
IN_CONTEXT = 0.3  # the worth of a word that is only in the text around a table


@dataclass(frozen=True)
class Reading:
    """A request, as one table would have it."""

    request: Request
    grid: Grid
    rows: Sequence[Mention]
    columns: Sequence[Mention]
    operation: Operation
    chance: float
    unknown: Sequence[int]  # the places of words of which the table says nothing
    loose: Sequence[int]  # and of those that are only in the text near it
    score: float


def read(request: Request, grid: Grid, judges: Judges | None = None) -> Reading:
    words, stemmed, asking = request.words, stems(list(request.words)), fitted().asking
    rows = mentions(words, grid.rows, aliases=aliases)
    if judges and (left := request.unexplained({at for x in rows if x.is_whole for at in x.places})):
        meant = judges.meant(words, left, grid.rows)
        rows = [meant, *(each for each in rows if not each.places & meant.places)] if meant else rows
    telling = [each for each in rows if each.score > 2.5 or not asking.issuperset(each.headings[0].key)]
    named = {at for each in telling for at in each.places}
    shared = set.intersection(*(set(column.key) for column in grid.columns))
    common = {at for at, stem in enumerate(stemmed) if stem in shared}
    columns = [
        each
        for each in mentions(words, grid.columns, named, in_part=True)
        if each.places.intersection(request.unexplained()) - common or (each.is_whole and each.score > 2)
    ]
    named |= {at for each in columns for at in each.places}
    operation, chance = request.operation, request.chance
    if not request.is_settled:
        hidden = {at for each in telling for at in each.places}
        operation, chance = operation_of(words, {*hidden, *request.unexplained()})
        if operation.outer == "total" and request.operation.outer not in ("total", "other"):
            operation = request.operation
    if operation.outer not in RANKED or telling:
        named |= {at for each in rows for at in each.places}
    else:
        rows = []
    beside = {stem for each in rows for row in each.headings for stem in (*row.key, *row.extras)} | shared
    if any(is_named_a_total(row.text) for each in rows for row in each.headings) or not rows:
        beside |= {stem for row in grid.rows for stem in row.extras}
    beside |= {stem for row in grid.rows if is_named_a_total(row.text) for stem in row.key}
    beside |= {stem for column in grid.columns for stem in column.extras}
    beside |= {
        stem for column in grid.columns for stem in column.key if any(map(str.isdigit, column.text.split()))
    }
    beside |= grid.title
    left = request.unexplained(named)
    for at in left:
        if len(stemmed[at]) > 6:  # a typing slip
            stemmed[at] = next(iter(get_close_matches(stemmed[at], beside, 1, 0.85)), stemmed[at])
    if MONTHS.isdisjoint(words_of(" ".join([grid.about, *(each.text for each in grid.columns)]))):
        left = [at for at in left if not is_of_a_day(words, at)]  # its columns only give the year
    # The text near a table may tell of a part, such as one brand's sales, that has no row.
    starts = {min(each.places) for each in telling}
    unknown = [
        at
        for at in left
        if stemmed[at] not in beside
        and (stemmed[at] not in grid.context or at + 1 in starts or words[at] in request.capitalised)
    ]
    score = sum(max(each.score, 0.2) for each in (*telling, *columns))
    score += sum(1 if stemmed[at] in beside else IN_CONTEXT for at in left if at not in unknown) / 2
    loose = [at for at in left if stemmed[at] not in beside]
    return Reading(request, grid, rows, columns, operation, chance, unknown, loose, score - len(unknown))


def terms_of(reading: Reading, is_one_of_many: bool = False) -> list[Term]:
    """Empty for a look-up. `is_one_of_many` leaves the ranking to be done among companies."""
    terms, request = _terms(reading, is_one_of_many), reading.request
    if reading.operation == Operation("growth"):
        terms = [replace(each, stated=_stated_growth(each, reading.grid)) for each in terms]
    named = {at for each in (*reading.rows, *reading.columns) for at in each.places}
    section = reading.grid.passages[0].section.rpartition(SECTION_SEPARATOR)[2]
    if terms[1:] or set(key_of(section)).isdisjoint(
        stems([request.words[at] for at in request.unexplained(named)])
    ):
        return terms
    return [replace(each, name=f"{each.name} ({section})") for each in terms]  # it told which table


def _stated_growth(term: Term, grid: Grid) -> Entry | None:
    old, new = sorted(term.cells.values(), key=lambda each: each.year or 0)
    if not (old.value and new.value):
        return None
    growth = abs(new.value / old.value - 1) * 100
    rates = [x for x in grid.entries if x.row is new.row and x.is_percent and x not in (old, new)]
    return next((x for x in rates if x.value and abs(x.value) == growth.quantize(x.value)), None)


def _terms(reading: Reading, is_one_of_many: bool) -> list[Term]:
    request, (outer, inner) = reading.request, reading.operation
    rows, columns = _rows(reading), sorted(reading.columns, key=lambda each: min(each.places))
    if reading.chance < SURE or outer not in ("", "average", "total", *PAIRED, *RANKED):
        raise Uncertain
    if is_one_of_many:
        outer = ""
    elif reading.operation == LOOK_UP:
        return []
    if inner in ("share", "ratio"):
        years = (
            years_for(request, outer, _years(reading, rows[0])) if rows and _years(reading, rows[0]) else []
        )
        return combined(outer, _quotients(reading, rows, columns, years))
    is_of_rates = any(x.is_percent for x in reading.grid.entries)
    if "percent" in request.words and outer in ("total", "average", *RANKED) and not (inner or is_of_rates):
        raise Uncertain
    if not rows and outer in RANKED and not inner:
        return _parts(reading, columns, reading.grid.rows[-1:])
    if not rows or (rows[1:] and columns[1:]):
        raise Uncertain
    column, held = next(iter(columns), None), _years(reading, rows[0])
    if inner:
        if rows[1:] or columns[1:] or outer:
            raise Uncertain
        years = years_for(request, inner, held)
        return combined(inner, [_term(reading, rows[0], column, year) for year in years])
    if rows[1:] or columns[1:]:
        pairs = _pairs(rows, columns)
        if request.years[1:] and (not columns[1:] or len(request.years) != len(pairs)):
            raise Uncertain
        dates = cycle(_or_none(request.years))
        return combined(outer, [_term(reading, row, each, next(dates)) for row, each in pairs])
    if outer in RANKED and not (request.years[1:] or {"year", "when"} & set(request.words)):
        # Something other than years is to be ranked, such as the segments that make up this total.
        named = {at for each in (*rows, *columns) for at in each.places}
        return _parts(reading, columns, rows[0].headings) if request.unexplained(named) else []
    is_of_one_year = not (request.years[1:] or request.count)
    if outer == "total" and is_of_one_year and not request.years and _is_of_all_years(reading, rows[0]):
        is_of_one_year = False
    if is_of_one_year and (outer == "total" or (outer == "average" and (request.years or not held[1:]))):
        return []  # as "the total assets in 2022" and "the average price in 2022" are
    return combined(outer, [_term(reading, rows[0], column, x) for x in years_for(request, outer, held)])


def _is_of_all_years(reading: Reading, row: Mention) -> bool:
    """Meals served add up over the years. Volunteers do not, since they may be the same ones."""
    words = reading.request.words
    if {"all", "years"} <= set(words):
        return True
    if reading.grid.is_series and not words_of(row.headings[0].text)[-1].endswith(("ed", "sold", "paid")):
        raise Uncertain
    return reading.grid.is_series


def _or_none(items: Sequence[T]) -> list[T | None]:
    return [*items] if items else [None]


def _pairs(rows: Sequence[Mention], columns: Sequence[Mention]) -> list[tuple[Mention, Mention | None]]:
    return list(product(rows, _or_none(columns)))


def _rows(reading: Reading) -> list[Mention]:
    """In the question's order, without those that only say what the table or another row is about."""
    rows, stemmed = list(reading.rows), stems(list(reading.request.words))
    if reading.operation.inner in ("share", "ratio"):
        return sorted(
            {each.headings: each for each in rows[::-1]}.values(), key=lambda each: min(each.places)
        )
    is_over_years = len(reading.request.years) > 1
    items = [x for x in rows if not all(is_named_a_total(row.text) for row in x.headings)]
    for each in rows[::-1]:
        said = {stemmed[at] for at in each.places}
        others = [other for other in rows if other is not each]
        is_group = any(
            said & row.extras == said & {*each.headings[0].key} for x in others for row in x.headings
        )
        is_bare = fitted().asking.issuperset(each.headings[0].key)
        is_loose = not each.is_whole and said <= reading.grid.context
        is_base = all(x.value == 100 for x in reading.grid.entries if x.row in each.headings)
        is_title = is_over_years and (is_loose or is_base or (each not in items and items))
        is_joined = any("and" in reading.request.words[x : x + 1] for x in (min(each.places) - 1,))
        if others and (is_title or ((is_group or is_bare) and not is_joined)):
            rows.remove(each)
    return sorted(rows, key=lambda each: min(each.places))


def _years(reading: Reading, row: Mention) -> list[int]:
    return sorted({each.year for each in reading.grid.entries if each.year and each.row in row.headings})


def _term(reading: Reading, row: Mention, column: Mention | None, year: int | None) -> Term:
    return Term.of(sized(_entry(reading, row.headings, column, year), reading.grid))


def _entry(reading: Reading, rows: Sequence[Heading], column: Mention | None, year: int | None) -> Entry:
    found = [x for x in reading.grid.entries if x.row in rows and (not column or x.column in column.headings)]
    if year and any(each.year for each in found):
        found = [each for each in found if each.year == year]
    elif year:  # the table as a whole must be of that year
        grid, is_over_years = reading.grid, reading.operation.outer in PAIRED and not reading.rows[1:]
        text = " ".join([grid.about, grid.around, *(each.text for each in grid.rows)])
        if reading.request.years[1:] or is_over_years or str(year) not in text:
            raise Uncertain
    stemmed = set(stems(list(reading.request.words)))
    beside = stemmed - {stem for each in reading.rows for row in each.headings for stem in row.key}
    wants_rate = "percent" in stemmed and reading.operation in (Operation("change"), Operation("average"))
    # Of several, the one of whose sub-heading and column most is said; then an amount; then the total.
    for worth in (
        lambda x: len(beside & (x.row.extras | set(x.column.key)) - fitted().asking),
        lambda x: x.is_percent == wants_rate,
        lambda x: not {"chang", "increas", "decreas", "varianc"} & set(x.column.key),
        lambda x: "total" in x.column.key or "consolid" in x.column.key,
    ):
        best = max(map(worth, found), default=0)
        found = [each for each in found if worth(each) == best]
    if len({each.value for each in found}) != 1:
        raise Uncertain
    if reading.request.years and has_split_year(found[0].column.text) and not reading.request.is_split:
        raise Uncertain  # 2024 is in both 2023/24 and 2024/25
    if found[0].row.group.lower().startswith("change") and len(stemmed & found[0].row.extras) < 2:
        raise Uncertain  # a cash flow statement's "Inventories" is no balance
    if wants_rate and not any(x.is_percent for x in reading.grid.entries if x.column is found[0].column):
        raise Uncertain
    return found[0]


def _quotients(
    reading: Reading, rows: Sequence[Mention], columns: Sequence[Mention], years: Sequence[int]
) -> list[Term]:
    kind, terms = reading.operation.inner, []
    if not rows or (rows[1:] and columns[1:]) or columns[2:] or (rows[2:] and kind == "ratio"):
        raise Uncertain
    if len(rows) > 2 and not all(is_named_a_total(row.text) for row in rows[-1].headings):
        raise Uncertain
    if len(rows) == 1 and not columns[1:] and len(years) == 2 and reading.operation == Operation("", "ratio"):
        one, other = (_term(reading, rows[0], next(iter(columns), None), x) for x in reading.request.years)
        return [quotient(one, other, kind)]
    for year in _or_none(years or reading.request.years[:1]):
        cells = [_entry(reading, row.headings, column, year) for row, column in _pairs(rows, columns)]
        if len(cells) == 1 and cells[0].is_percent and not reading.operation.outer:
            return []
        if len(cells) == 1:
            stated = [x for x in reading.grid.entries if (x.row, x.year) == (cells[0].row, cells[0].year)]
            if any(each.is_percent and each.year and "chang" not in each.column.key for each in stated):
                if reading.operation.outer:
                    return _stated(reading, rows[0], years)
                return []  # the table gives the share itself
            if kind == "ratio" or reading.loose or not (found := reading.grid.whole_of(cells[0])):
                raise Uncertain
            if not is_named_a_total(found[0].row.text):
                raise Uncertain
            cells.append(found[0])
        if len(set(cells)) < len(cells) or any(each.is_percent for each in cells):
            if reading.operation.outer and len(rows) == 2:
                return _stated(reading, max(rows, key=lambda each: each.score), years)
            raise Uncertain
        sizes = [abs(each.value or Decimal(0)) for each in cells]
        if kind == "share" and len(rows) == 2 and sizes[0] > sizes[1] and _is_whole_first(reading, rows):
            cells.reverse()
        *parts, whole = (Term.of(sized(each, reading.grid)) for each in cells)
        terms.append(quotient(combined("total", parts)[0] if parts[1:] else parts[0], whole, kind))
    return terms


def _is_whole_first(reading: Reading, rows: Sequence[Mention]) -> bool:
    """As in "What share of revenue is rent?", and not in "rent as a share of revenue"."""
    between = reading.request.words[max(rows[0].places) + 1 : min(rows[-1].places)]
    return operation_of([NAME, *between, NAME])[0].inner != "share" or len(between) < 2


def _stated(reading: Reading, row: Mention, years: Sequence[int]) -> list[Term]:
    rates = replace(reading, operation=Operation("change"))
    terms = [_term(rates, row, None, year) for year in years]
    if not any(each.is_percent for each in reading.grid.entries):
        raise Uncertain
    return terms


def _parts(reading: Reading, columns: Sequence[Mention], totals: Sequence[Heading]) -> list[Term]:
    """The rows that add up to a total."""
    grid, years = reading.grid, reading.request.years
    if "which" not in reading.request.words:
        return []  # "the maximum exposure" is a figure of its own
    if columns[1:] or years[1:] or not (columns or reading.score > 0):
        raise Uncertain
    year = next(iter(years), max((each.year or 0 for each in grid.entries), default=0) or None)
    total = _entry(reading, totals, next(iter(columns), None), year)
    sums = (grid.whole_of(each) for each in grid.entries if each.column is total.column)
    parts = next((each[1] for each in sums if each and each[0] is total), [])
    if len({each.row.group for each in parts}) > 1:
        raise Uncertain
    if (total.value or 0) < 0 and sized(total, grid).is_size:
        parts = [replace(x, value=-x.value, is_size=True) if x.value and x.value < 0 else x for x in parts]
    elif all(each.value and each.value < 0 for each in parts):
        parts = [sized(each, grid) for each in parts]
    return combined(reading.operation.outer, [Term.of(each) for each in parts])
