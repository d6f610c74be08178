"""What the columns of an answer's table hold. Its cells are all text, so that is read from them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from rag.reading.parts import one_line
from rag.reading.tables.values import MONTHS, typed
from rag.tools.tables.sheets import names_amounts
from rag.tools.tables.words import name_words
from rag.types import Table

_BARE = re.compile(r"-?(?:0|[1-9]\d*+)(?:\.\d++)?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)?")
_YEAR = r"(?:fy ?)?(?P<year>1[89]\d\d|2[01]\d\d)"
_PART = rf"(?:q(?P<quarter>[1-4])|(?P<number>0[1-9]|1[0-2])|(?P<month>{'|'.join(MONTHS)}))"
_PERIODS = [re.compile(form) for form in (_YEAR, f"{_YEAR}[-/ ]{_PART}", f"{_PART}(?:[-/ ]{_YEAR})?")]
_COUNTED_TIME = {"month", "quarter", "week", "day", "hour"}


@dataclass(frozen=True, eq=False)
class ResultColumn:
    title: str
    cells: Sequence[str]
    figures: Sequence[Decimal | None] | None  # None unless every cell is a figure or empty
    unit: str = ""

    @property
    def is_measure(self) -> bool:
        """Whether it holds amounts, rather than numbers that name something."""
        words = name_words(self.title)
        return self.figures is not None and (names_amounts(words) or not words)

    @property
    def times(self) -> list[float] | None:
        """Each cell's place in time, if all have one."""
        last = name_words(self.title)[-1:]
        if self.figures and None not in self.figures and last and last[0] in _COUNTED_TIME:
            is_ordinal = all(cell.isdigit() and len(cell) <= 2 for cell in self.cells)
            if is_ordinal and "per" not in name_words(self.title):
                return [float(cell) for cell in self.cells]
        if self.figures and not {"year", "fy", "period", "season"} & set(last):
            return None  # 2019 may be an amount, or an order's number
        times = [time for cell in self.cells if (time := _time(cell)) is not None]
        return times if len(times) == len(self.cells) else None


def columns_of(table: Table) -> list[ResultColumn]:
    return [
        _column(title, [row[at] if at < len(row) else "" for row in table.rows], is_bare=bool(table.query))
        for at, title in enumerate(table.columns)
    ]


def moment(cell: str) -> datetime | None:
    """Of a date as a query gives it."""
    with suppress(ValueError):
        return datetime.fromisoformat(cell) if _MOMENT.fullmatch(cell) else None
    return None


def _column(title: str, cells: Sequence[str], is_bare: bool) -> ResultColumn:
    """A query's figures are bare, so anything else there is text, as "+44 20" is."""
    if any(cells) and all(_BARE.fullmatch(cell) for cell in cells if cell):
        return ResultColumn(title, cells, [Decimal(cell) if cell else None for cell in cells])
    read = None if is_bare else typed([one_line(cell) for cell in cells], sheet_comma=False)
    if not read or read.kind != "number" or read.unreadable:
        return ResultColumn(title, cells, None)
    return ResultColumn(title, cells, [Decimal(each) if each else None for each in read.values], read.unit)


def _time(cell: str) -> float | None:
    """In years."""
    if when := moment(cell):
        return (when - datetime.min).total_seconds() / (365.2425 * 86400) + 1
    found = next(filter(None, (form.fullmatch(cell.lower()) for form in _PERIODS)), None)
    if not found:
        return None
    parts = found.groupdict("")
    if parts.get("number") and not parts["year"]:
        return None
    month = MONTHS.get(parts.get("month", "")) or int(parts.get("number") or 0)
    month = month or 3 * int(parts.get("quarter") or 1) - 2
    return int(parts["year"] or 0) + (month - 1) / 12
