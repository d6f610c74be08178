"""What a figure may be, by the rows, the periods and the operation that its clause names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise, permutations

from rag.figures.words import words_of
from rag.grounding.derived import clauses, values
from rag.grounding.derived.case import Case
from rag.grounding.derived.clauses import Figure
from rag.grounding.derived.series import Series
from rag.grounding.derived.values import RATE, Value, dimension

MOST_SERIES, _LONGEST_SUM = 24, 6
_NEAR = 3  # words after a figure, as in "a 35% operating margin"


def from_cells(case: Case, figure: Figure) -> Iterator[Value]:
    named, near = subjects(case, figure)
    years = case.years(figure.clause)
    if figure.is_change and not years:  # "rose by 5 to 20" is of the year that has the 20
        years = sorted(
            {year for x in case.givens(figure.clause) if x.figure.side for _, year in x.rows[:1] if year}
        )
    rows = list(dict.fromkeys([*map(case.tables.by_size, near), *near]))
    # A row that is named twice is not added to itself.
    once = {tuple(x.entries) or x.places: x for x in sorted(named, key=near.__contains__)}.values()
    combined = list(_combined(case, figure, [each for each in named if each in once], near))
    if not figure.is_change or figure.clause.has(clauses.DIFFERENCE):
        for series in (*(each for each in near if not each.entries), *combined):
            yield from (series.values[year] for year in _years_of(figure, series, years))
    for series in (*rows, *combined):
        if all(each.way is None for each in series.values.values()):  # no change of a change
            yield from _over_time(figure, series, years)


def subjects(case: Case, figure: Figure) -> tuple[list[Series], list[Series]]:
    """All that its clause names, and of those what the figure is said of."""
    clause = figure.clause
    named = case.tables.named(clause.words)
    telling = [each for each in named if not each.is_bare] or named
    near, own = list[Series](), figure
    end = clause.place(figure.said.end)
    while True:
        first, last = clause.place(own.previous.end) if own.previous else 0, clause.place(own.said.start)
        near += [each for each in telling if first <= max(each.places) and min(each.places) < last]
        if any(each.is_whole for each in near) or not own.previous:
            break
        own = own.previous
    near += [each for each in telling if end <= min(each.places) < end + _NEAR]
    # A figure that a table has shows which row is meant, whatever the text calls it.
    beside = [
        row for given in case.givens(clause) if given.figure.side or figure.side for row, _ in given.rows
    ]
    if not (beside or any(each.is_whole for each in named)):
        for text in (case.claim[: clause.start], *case.context.before[-1:], case.context.question):
            if more := [x for x in case.tables.named(words_of(text)) if x.is_whole and not x.is_bare]:
                return [*named, *more][:MOST_SERIES], [*near, *more][:MOST_SERIES]
    return named[:MOST_SERIES], [*beside, *near][:MOST_SERIES]


def _combined(
    case: Case, figure: Figure, named: Sequence[Series], near: Sequence[Series]
) -> Iterator[Series]:
    """Of several rows or columns, year by year."""
    clause, is_rate = figure.clause, dimension(figure.said) == RATE
    if clause.has(clauses.COMPOUND):
        return
    is_share = is_rate and (clause.has(clauses.SHARE | clauses.RATIO) or clause.has(["percentage"]))
    for one, other in permutations(named, 2):
        if not (one.stands_with(other) and (one in near or other in near)):
            continue
        is_in_order = (min(one.places), min(one.column, default=99)) < (
            min(other.places),
            min(other.column, default=99),
        )
        are_named = one.places != other.places or bool(one.column and other.column)
        if is_share and are_named and not (one.has_rates or other.has_rates):
            shares = joined([one, other], lambda x: values.share(*x))
            if is_in_order or all(abs(x.number) <= 100 for x in shares.values.values()):
                yield shares
        if is_in_order and are_named and not is_rate and clause.has(clauses.RATIO):
            yield joined([one, other], lambda x: values.ratio(*x))
        if is_in_order and are_named and clause.has(clauses.DIFFERENCE | clauses.CHANGE):
            # "Less capex" takes it off, even where it is printed as negative.
            taken = case.tables.by_size(other) if clause.has(["less", "minus"]) else other
            yield joined([one, taken], lambda x: values.difference(*x))
        if (
            is_rate
            and clause.has(clauses.CHANGE)
            and (one.places == other.places or clause.has(["than", "from"]))
        ):
            yield joined([one, other], lambda x: values.growth(*x))
    wholes = [(each, whole) for each in near for whole in case.tables.wholes(each)] if is_share else []
    is_said = any(each.is_whole and not each.is_bare and each not in near for each in named)
    yield from (joined(pair, lambda x: values.share(*x)) for pair in wholes if not is_said)
    for cues, operation in ((clauses.TOTAL | {"and"}, values.total), (clauses.AVERAGE, values.average)):
        for run in _runs(named) if clause.has(cues) else ():
            if any(each in near for each in run):
                both = joined(run, operation)
                yield both
                if is_share and operation is values.total:
                    rest = [x for x in named if min(x.places) > max(run[-1].places) and x.stands_with(run[0])]
                    for whole in rest or case.tables.wholes(run[-1]):
                        yield joined([both, whole], lambda x: values.share(*x))


def _runs(named: Sequence[Series]) -> Iterator[list[Series]]:
    """Rows of one column, or columns of one row, that are named one after another."""
    for first, second in combinations(named, 2):
        is_across = first.places == second.places
        is_next = not any(
            max(first.places) < min(x.places) < min(second.places) and x.stands_with(first) for x in named
        )
        if not (is_next and first.stands_with(second)) or (
            is_across and not (first.column and second.column)
        ):
            continue
        run = [first, second]
        for each in named[named.index(second) + 1 :]:
            if len(run) == _LONGEST_SUM:
                break
            is_in_line = (
                (each.places == first.places and each.column) if is_across else each.grid is first.grid
            )
            if is_in_line and all(each.stands_with(x) for x in run):
                yield list(run)
                run.append(each)
        yield run


def joined(parts: Sequence[Series], operation: Callable[[Sequence[Value]], Value]) -> Series:
    """A row without a year, such as "Granted", goes with that of any year in its table."""
    years = {year for each in parts for year in each.values}
    results = {}
    for year in years - {None} or years:
        found = [x for each in parts if (x := each.values.get(year) or each.values.get(None))]
        if len(found) == len(parts) and all(values.is_like(*pair) for pair in pairwise(found)):
            results[year] = operation(found)
    return Series(results)


def _years_of(figure: Figure, series: Series, years: Sequence[int]) -> list[int | None]:
    """Those that a level may be for."""
    held = sorted(year for year in series.values if year)
    if not held:
        return list(series.values)
    if figure.year:
        wanted = [figure.year]
    elif figure.is_earlier:
        wanted = [years[0] if years[1:] else max(years or held) - 1]
    else:
        wanted = [max(years)] if years and figure.side else [*years] or held[-1:]
    return [year for year in wanted if year in held]


def periods(series: Series, years: Sequence[int], own: int | None = None) -> list[tuple[int, int]]:
    """Between which years it is said to have changed. `own` is the year that stands with the change."""
    held = sorted(year for year in series.values if year)
    if len(years) == 2:
        pairs = [(years[0], years[1])]
    else:
        pairs = [(years[0], years[-1])] if years[1:] and not own else []
    for last in [own] if own else years if len(years) != 2 and years else [] if years else held[-1:]:
        pairs += [(year, last) for year in held if year < last][-1:]
    return [pair for pair in dict.fromkeys(pairs) if set(pair) <= set(held)]


def _over_time(figure: Figure, series: Series, years: Sequence[int]) -> Iterator[Value]:
    clause, by_year = figure.clause, series.values
    held = sorted(year for year in by_year if year)
    is_rate = dimension(figure.said) == RATE
    is_of_growth = is_rate and clause.has(["growth", *clauses.COMPOUND])
    if is_of_growth or (clause.has(clauses.CHANGE) and not figure.side):
        wanted = [y for y in _years_of(figure, series, years) if y] if figure.side else years
        for first, last in periods(series, wanted, figure.year):
            old, new = by_year[first], by_year[last]
            if clause.has(clauses.COMPOUND) or (
                last - first > 1 and clause.has(["annually", "annual", "per"])
            ):
                yield values.compound(old, new, last - first)
            if clause.has(clauses.COMPOUND):
                continue
            if not figure.side:
                yield values.change(old, new)
            if is_rate and not (figure.said.unit and figure.said.unit.dimension == "points"):
                yield values.growth(old, new)
    between = [year for year in held if years[0] <= year <= years[-1]] if years else held
    spans = [list(years), between] if years[1:] else [between]
    if clause.has(clauses.AVERAGE):  # that of one year is of its start and its end
        spans += [[year - 1, year] for year in years[: 1 if len(years) == 1 else 0]]
    for span in (each for each in spans if each[1:] and set(each) <= set(held)):
        if clause.has(clauses.AVERAGE):
            yield values.average([by_year[year] for year in span])
        if (
            clause.has(clauses.TOTAL | {"over", "across"})
            and not is_rate
            and (years or clause.has(["years"]))
        ):
            yield values.total([by_year[year] for year in span])
    if clause.has(clauses.RATIO) and not is_rate and len(years) == 2 and set(years) <= set(held):
        yield replace(values.ratio(by_year[years[1]], by_year[years[0]]))
