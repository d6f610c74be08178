"""Decides whether a table makes a chart, and which: bars for groups, or lines for a series in time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import combinations

from rag.reading.parts import one_line
from rag.reading.tables.values import CURRENCY
from rag.results.columns import ResultColumn, columns_of, moment
from rag.tools.tables.database import MOST_ROWS
from rag.tools.tables.report import EMPTY
from rag.types import Table

MOST_GROUPS, MOST_BARS, MOST_SERIES = 20, 40, 5
ALIKE = 8  # measures share a scale if the largest is at most this many times the smallest

_CONTROL = re.compile("[\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_GROUPED = re.compile(r"\bGROUP BY\b", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[Decimal | None]
    unit: str = ""

    @property
    def known(self) -> list[Decimal]:
        return [each for each in self.values if each is not None]

    def shown(self, value: Decimal) -> str:
        if self.unit[-1:].isalpha() or not CURRENCY.fullmatch(self.unit):
            return figure(value) + (self.unit if self.unit in ("", "%") else f" {self.unit}")
        return f"{'−' * (value < 0)}{self.unit}{figure(abs(value))}"


@dataclass(frozen=True)
class Chart:
    title: str
    labels: Sequence[str]
    panels: Sequence[Sequence[Series]]  # those of a panel share a scale
    times: Sequence[float] | None = None  # of the labels, in order. Without them it has bars
    note: str = ""  # what is left out

    @property
    def description(self) -> str:
        """The text alternative."""
        said = [f"{'Line' if self.times else 'Bar'} chart: {self.title}.", self.note]
        for series in (each for panel in self.panels for each in panel if each.known):
            points = [pair for pair in zip(series.values, self.labels, strict=True) if pair[0] is not None]
            told = {
                value: f"{series.shown(value)} ({label})"
                for value, label in points[::-1]
                if value is not None
            }
            first, last = (f"{series.shown(series.known[at])} ({points[at][1]})" for at in (0, -1))
            course = f"from {first} to {last}, " if self.times else ""
            said.append(f"{series.name}: {course}highest {told[max(told)]}, lowest {told[min(told)]}.")
        return " ".join(filter(None, said))


def figure(value: Decimal) -> str:
    """Rounded to two decimals, or to three digits if it is small."""
    if value and not -7 < value.adjusted() < 15:
        return f"{value:.3g}".replace("-", "−", 1 if value < 0 else 0)
    decimals = min(len(f"{value:f}".partition(".")[2]), max(2, 2 - value.adjusted()) if value else 2)
    return f"{'−' * (value < 0)}{abs(value):,.{decimals}f}"


def chart_of(table: Table | None) -> Chart | None:
    """None for one row, without figures, or if no column or pair of columns tells the rows apart."""
    if table is None or len(table.rows) < 2:
        return None
    columns = columns_of(table)
    times = {each: found for each in columns if (found := each.times)}
    measures = [each for each in columns if each.is_measure and each not in times]
    if len(measures) == len(columns) and _GROUPED.search(table.query or ""):
        measures = measures[1:]  # a count for each rating
    names = [each for each in columns if each not in measures]
    # "Name" tells more than "No." does.
    names.sort(key=lambda each: each.figures is not None and each not in times)
    keys = (key for size in (1, 2) for key in combinations(names[:6], size))
    key = next((each for each in keys if len(set(_rows(each))) == len(table.rows)), None)
    if not key or not measures:
        return None
    notes = [f"Only the first {MOST_SERIES} columns of figures."] if measures[MOST_SERIES:] else []
    notes += [f"Of the result's first {MOST_ROWS:,} rows."] if len(table.rows) >= MOST_ROWS else []
    chart = _arranged(key, measures[:MOST_SERIES], times)
    chart = _in_time(chart) if chart.times else chart
    chart = chart if chart.times else _largest(chart)
    return replace(chart, note=" ".join(filter(None, [chart.note, *notes])))


def _rows(columns: Sequence[ResultColumn]) -> list[tuple[str, ...]]:
    return list(zip(*(each.cells for each in columns), strict=True))


def _arranged(
    key: Sequence[ResultColumn], measures: Sequence[ResultColumn], times: dict[ResultColumn, list[float]]
) -> Chart:
    title = f"{', '.join(map(_title, measures))} by {' and '.join(_title(each) for each in key)}"
    axis, *rest = sorted(key, key=lambda each: (each not in times, -len(set(each.cells))))
    if rest and len(measures) == 1 and len(groups := dict.fromkeys(rest[0].cells)) <= MOST_SERIES:
        # Each value of the second label becomes a series.
        cells = dict(zip(_rows([axis, *rest]), measures[0].figures or (), strict=True))
        places = dict(zip(axis.cells, times.get(axis) or [0.0] * len(axis.cells), strict=True))
        series = [
            Series(_label(group), [cells.get((place, group)) for place in places], measures[0].unit)
            for group in groups
        ]
        if axis in times or 2 * len(cells) > len(places) * len(groups):
            return Chart(
                title, _labels(list(places)), [series], list(places.values()) if axis in times else None
            )
    labels = [" · ".join(each) for each in zip(*(_labels(column.cells) for column in key), strict=True)]
    series = [Series(_title(each), each.figures or (), each.unit) for each in measures]
    sizes = [max(map(abs, each.known)) for each in series]
    are_alike = max(sizes) <= ALIKE * min(sizes) and len({each.unit for each in series}) == 1
    panels = [series] if are_alike else [[each] for each in series]
    return Chart(title, labels, panels, None if rest else times.get(axis))


def _in_time(chart: Chart) -> Chart:
    """Two points make no line, and neither do "the three best months"."""
    times, every = list(chart.times or ()), [each for panel in chart.panels for each in panel]

    def is_sorted(values: Sequence[float] | Sequence[Decimal]) -> bool:
        return len(values) == len(times) and list(values) in (sorted(values), sorted(values)[::-1])

    is_ranking = not is_sorted(times) and any(is_sorted(each.known) for each in every)
    # Months without a year may run from April to March.
    wraps = not is_sorted(times) and max(times) < 1
    if len(set(times)) < max(3, len(times)) or is_ranking or wraps:
        return replace(chart, times=None)
    return replace(_picked(chart, sorted(range(len(times)), key=times.__getitem__)), times=sorted(times))


def _largest(chart: Chart) -> Chart:
    most = min(MOST_GROUPS, MOST_BARS // sum(map(len, chart.panels)))
    if len(chart.labels) <= most:
        return chart
    sizes = [
        max(abs(each.values[at] or Decimal(0)) for each in chart.panels[0]) for at in range(len(chart.labels))
    ]
    kept = sorted(sorted(range(len(sizes)), key=lambda at: -sizes[at])[:most])
    return replace(_picked(chart, kept), note=f"The {most} largest of {len(sizes):,}.")


def _picked(chart: Chart, places: Sequence[int]) -> Chart:
    panels = [
        [replace(one, values=[one.values[at] for at in places]) for one in each] for each in chart.panels
    ]
    return replace(chart, labels=[chart.labels[at] for at in places], panels=panels)


def _labels(cells: Sequence[str]) -> list[str]:
    """Months or years that a query has cut from dates are shown as such."""
    if all(moment(cell) and cell.endswith("-01") for cell in cells):
        cells = [cell[: 4 if all(each.endswith("-01-01") for each in cells) else 7] for cell in cells]
    return list(map(_label, cells))


def _label(text: str) -> str:
    return one_line(_CONTROL.sub(" ", text)) or EMPTY


def _title(column: ResultColumn) -> str:
    title = _label(column.title.replace("count_star()", "count").replace("_", " "))
    return title[:1].upper() + title[1:]
