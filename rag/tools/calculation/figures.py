"""Reads the figures and dates of a source, each with the unit, scale, row and period that it has there."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import takewhile

from rag.figures.amounts import BASIS_POINTS, ONE, PARTS, POINTS, SCALE_WORDS, Amount
from rag.figures.dates import written
from rag.grounding.mentions import Date, Mention, Quantity, mentions
from rag.reading.tables.captions import currency_of, holds_for, scale_of
from rag.reading.tables.model import DocumentTable, TableRow, tables_in
from rag.reading.tables.rows import kind_of
from rag.reading.tables.values import CURRENCY, decimal_comma, number
from rag.text.units import SCALES, UNITS
from rag.tools.calculation.formula import Value
from rag.types import Calculation, Source

_DIGITS = re.compile(r"(?<![\d,.])[\d,\u202f]*+\.?\d*+")
_PERCENT = re.compile(r"%|\bper ?cent", re.IGNORECASE)
_SHARES = re.compile(
    r"\b(?:weighted|average|number of)\b[^›]{0,60}\bshares\b|\bshares (?:used|outstanding)\b(?! - )",
    re.IGNORECASE,
)
_BUT_SHARES = re.compile(r"except[^)]{0,40}(?<!per)[ -]shares?\b", re.IGNORECASE)
_ASIDE = re.compile(r"\([^()]{0,80}\)")  # as in "Dividends ($0.30 per share)"
_PER_SHARE = re.compile(r"\bper\b[\w ]{0,30}\b(?:share|unit|ads)\b|\bEPS\b", re.IGNORECASE)
_COUNT = re.compile(
    r"(?:number of|no\. of|headcount|employees$|staff$|days\b)|.{0,60}\b(?:ratio|rate)$", re.I
)
_PERIOD = re.compile(r"\b(?:business day|day|week|month|year|hour)(?=s\)?$)", re.IGNORECASE)
_ONLY_CURRENCY = re.compile(r"\(?(?:(?:all )?(?:amounts |figures )?in )?(?:[$€£¥]|USD|EUR|GBP|CHF)\)?", re.I)
_ABOVE = 300  # characters before a table, in which its scale may be stated
_NAMES = {unit: name for name, unit in reversed(UNITS.items())} | {
    UNITS[name]: name for name in ("%", POINTS, BASIS_POINTS)
}


@dataclass(frozen=True)
class Figure:
    value: Value
    source: Source | None = None
    start: int = 0  # in the source's text
    end: int = 0
    label: str = ""
    period: str = ""
    is_cell: bool = False

    @property
    def shown(self) -> str:
        if self.source and self.source.calculation:
            return self.source.calculation.result
        return written(self.value) if isinstance(self.value, date) else self.value.shown(exactly=True)


def amount_of(quantity: Quantity) -> Amount:
    """Without its sign."""
    digits = next((each for each in _DIGITS.findall(quantity.text) if each.strip(",.")), "")
    exact = Decimal(re.sub(r"[,\u202f]", "", digits) or 0)
    if float(exact) != quantity.written:  # it is spelled out
        exact = Decimal(f"{quantity.written:.15g}")
    unit = _NAMES[quantity.unit] if quantity.unit else ""
    if unit in PARTS:
        return Amount(exact, PARTS[unit], unit)
    if (sign := CURRENCY.search(quantity.text)) and UNITS.get(sign[0].lower()) == quantity.unit:
        unit = sign[0]
    scale = Decimal(int(quantity.scale))
    return Amount(exact, scale, unit) if scale in SCALE_WORDS else Amount(exact * scale, ONE, unit)


def days_of(mention: Date) -> list[date]:
    """03/05/2027 has two readings, and "June 2027" none."""
    days = []
    for month, day in sorted(mention.readings, key=str):
        with suppress(ValueError):
            days += [date(mention.year, month, day)] if mention.year and day else []
    return days


def result_of(calculation: Calculation) -> Value:
    if calculation.unit == "date":
        return date.fromisoformat(calculation.value)
    scale = PARTS.get(calculation.unit) or Decimal(int(SCALES.get(calculation.scale, 1)))
    return Amount(Decimal(calculation.value), scale, calculation.unit, is_ratio=not calculation.unit)


def figures_in(source: Source) -> list[Figure]:
    """Cells come first."""
    text = source.text
    if worked := source.calculation:
        start = text.index(f"= {worked.result}") + 2
        return [
            Figure(
                result_of(worked),
                source,
                start,
                start + len(worked.result),
                worked.label or "An earlier result",
            )
        ]
    found = [figure for table in tables_in(text) for figure in _cells(source, table)]
    rest = list(text)
    for figure in found:
        rest[figure.start : figure.end] = "|" * (figure.end - figure.start)
    for mention in mentions("".join(rest)):
        found += [Figure(each, source, mention.start, mention.end) for each in _values(mention, text)]
    return [figure for figure in found if figure.start >= source.result_start]


def _values(mention: Mention, text: str) -> list[Value]:
    if isinstance(mention, Date):
        year = [Amount(Decimal(mention.year))] if mention.year else []
        return [*days_of(mention), *year]
    if not isinstance(mention, Quantity):
        return []
    amount = amount_of(mention)
    # Brackets in prose are mostly an aside. Only "$(5) million" is surely a loss.
    is_negative = mention.negative or bool(re.match(r"[$€£¥] ?\(", text[mention.start : mention.start + 3]))
    return [replace(amount, number=-amount.number) if is_negative else amount]


def _cells(source: Source, table: DocumentTable) -> Iterator[Figure]:
    comma = bool(decimal_comma(cell for row in table.rows for cell in row.cells))
    above = source.text[max(table.start - _ABOVE, 0) : table.start].splitlines()
    stated = table.unit or next((x for x in above[::-1] if "|" not in x and scale_of(x) and "(" in x), "")
    # A header of several lines may have left its last ones among the rows.
    below = takewhile(lambda row: "number" not in map(kind_of, row.cells), table.rows)
    stated = stated or next((cell for row in below for cell in row.cells if scale_of(cell)), "")
    signs = {
        found[0]
        for row in table.rows
        for cell in row.cells[1:]
        if (found := CURRENCY.match(cell.lstrip("(-")))
    }
    corner = "".join(table.columns[:1])
    stated = stated or (corner if _ONLY_CURRENCY.fullmatch(corner) else "")
    for row in table.rows:
        cells = table.named_cells(row)
        for column, (name, cell) in enumerate(cells):
            start, end = row.span(column)
            label = _label(row, cells) if column else ""
            if (figure := number(cell, comma)) is not None and kind_of(cell) in ("number", "year"):
                amount = _in_context(figure, cell, label, name, stated, signs)
                if kind_of(cell) == "year" and not scale_of(stated):
                    amount = Amount(figure)
                yield Figure(amount, source, start, end, label, name, is_cell=True)
                continue
            for mention in mentions(cell) if column else ():
                span = start + mention.start, start + mention.end
                yield from (Figure(each, source, *span, label, name) for each in _values(mention, cell))


def _label(row: TableRow, cells: list[tuple[str, str]]) -> str:
    label = cells[0][1].rstrip(":")
    needs_group = len(label.split()) <= 2 or (_PER_SHARE.search(row.group) and not _SHARES.search(label))
    return f"{row.group} › {label}" if row.group and label and needs_group else label or row.group


def _in_context(figure: Decimal, cell: str, label: str, name: str, stated: str, signs: set[str]) -> Amount:
    """A table states its scale and currency once, and they do not hold for every row and column."""
    own = found[0] if (found := CURRENCY.search(cell)) else ""
    if "%" in cell or (not own and (_PERCENT.search(name) or label.rstrip(")").endswith("%"))):
        return Amount(figure, PARTS["%"], "%")
    if not own and (period := _PERIOD.search(name) or _PERIOD.search(label)) and not scale_of(stated):
        return Amount(figure, ONE, period[0].lower())
    counts_shares = _SHARES.search(label) and not re.search(r"\d,\d", label)
    is_shares = bool(counts_shares or _SHARES.search(name) or name.lower().endswith("shares")) and not own
    is_count = not own and (bool(_COUNT.match(label)) or not holds_for("", name))
    is_per_share = bool(_PER_SHARE.search(_ASIDE.sub("", label) + f" {name}")) and not is_shares
    scale = scale_of(label) or scale_of(name)
    is_excepted = is_count or is_per_share or not holds_for(stated, name)
    if not scale and not (_BUT_SHARES.search(stated) if is_shares else is_excepted):
        scale = scale_of(stated)
    currency = own or currency_of(name) or currency_of(label)
    if not currency and not is_count and (scale or is_per_share or _ONLY_CURRENCY.fullmatch(stated)):
        currency = currency_of(stated) or "$" * ("dollars" in stated.lower() and not signs)
        currency = currency or (next(iter(signs)) if len(signs) == 1 else "")
    currency = "" if is_shares or currency.lower() not in UNITS else currency
    return Amount(figure, Decimal(int(SCALES.get(scale, 1))), currency)
