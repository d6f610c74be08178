"""Cells' values as things that can be ordered: dates, and amounts of one kind."""

from calendar import monthrange
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from rag.chat.tabulating.layout import stands
from rag.grids.amount import Amount
from rag.grids.finding_amounts import amounts_in
from rag.grids.types import Cell
from rag.grids.values import Day, typed, values_in
from rag.types import Column

DATE = Column(name="", question="", type="date")


class Measure(NamedTuple):
    """A month or a year has a first and a last day."""

    least: float
    most: float
    kind: str  # only those of one kind are compared: dates, lengths of time, or one currency
    per: str = ""  # "per month", of "$900 per month"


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
            Measure(float(x.measure[1]), float(x.measure[1]), _kind(x.measure[0]), x.terms) for x in amounts
        }
    return found.pop() if len(found) == 1 else None


def measure_of(column: Column, cell: Cell) -> Measure | None:
    """A text column's value may be a date or an amount too. In "$5 from 1 May 2027" it is the amount."""
    if not (stands(cell) and (value := cell.value)):
        return None
    if column.type != "text" or not (days := values_in(DATE, value)):
        return measure_in(value, column.type == "date")
    rest = f"{value[: days[0].start]} {value[days[-1].end :]}"
    return measure_in(rest, False) if amounts_in(rest) else measure_in(value, True)


def sizes(column: Column, cells: Sequence[Cell]) -> list[dict[int, float]]:
    """By the cell's place, for each kind, the commonest first. Dollars are never ranked against euros."""
    kinds = defaultdict[tuple[str, str], dict[int, float]](dict)
    for place, cell in enumerate(cells):
        if found := measure_of(column, cell):
            kinds[found.kind, found.per][place] = found.least
    return sorted(kinds.values(), key=len, reverse=True)


def unlike(column: Column, cells: Sequence[Cell]) -> str:
    """What keeps their values from being compared, if anything."""
    found = [x for each in cells if (x := measure_of(column, each))]
    if len(kinds := {each.kind for each in found}) > 1:
        return "currencies" if all(Amount(Decimal(0), each).currency for each in kinds) else "units"
    return "periods or terms" if len({each.per for each in found}) > 1 else ""


def _span(day: Day) -> Measure:
    first = day.date
    last = first.replace(month=12) if day.known == 1 else first
    last = last if day.known == 3 else last.replace(day=monthrange(last.year, last.month)[1])
    return Measure(first.toordinal(), last.toordinal(), "date")


def _kind(unit: str) -> str:
    return "$" if unit == "USD" else unit
