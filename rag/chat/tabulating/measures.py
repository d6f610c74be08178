"""Cells' values as things that can be ordered: dates, and amounts of one kind."""

from calendar import monthrange
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rag.chat.tabulating.layout import stands
from rag.grids.amounts import amounts_in
from rag.grids.types import Cell
from rag.grids.values import Day, typed, values_in
from rag.types import Column

DATE = Column(name="", question="", type="date")


class Measure(NamedTuple):
    """A month or a year has a first and a last day."""

    least: float
    most: float
    kind: str  # only those of one kind are compared: dates, lengths of time, or one currency
    per: str = ""  # "month", of "$900 per month"


def measure_in(text: str, is_date: bool) -> Measure | None:
    """None unless it has exactly one."""
    if is_date:
        written = [each.value for each in values_in(DATE, text)] or [text]
        days = (typed(DATE, each) for each in written)
        found = {_span(each) for each in days if isinstance(each, Day)}
    else:
        stated = amounts_in(text)
        amounts = [each.amount for each in [x for x in stated if not x.is_label] or stated]
        found = {
            Measure(float(x.measure[1]), float(x.measure[1]), _kind(x.measure[0]), x.per) for x in amounts
        }
    return found.pop() if len(found) == 1 else None


def measure_of(column: Column, cell: Cell) -> Measure | None:
    return measure_in(cell.value, column.type == "date") if stands(cell) and cell.value else None


def sizes(column: Column, cells: Sequence[Cell]) -> list[float | None]:
    """Of those that are of the commonest kind. Dollars are never ranked against euros."""
    measures = [measure_of(column, each) for each in cells]
    kinds = Counter(each[2:] for each in measures if each).most_common(1)
    return [each.least if each and each[2:] == kinds[0][0] else None for each in measures]


def _span(day: Day) -> Measure:
    first = day.date
    last = first.replace(month=12) if day.known == 1 else first
    last = last if day.known == 3 else last.replace(day=monthrange(last.year, last.month)[1])
    return Measure(first.toordinal(), last.toordinal(), "date")


def _kind(unit: str) -> str:
    return "$" if unit == "USD" else unit
