"""A number or a sum with its unit, and the one form in which a cell stores it."""

import re
from decimal import Decimal
from typing import NamedTuple

from rag.grids.currencies import SIGNS
from rag.text.units import UNITS, any_of

LETTER = r"[^\W\d_]"
_STORED = re.compile(
    rf"(-?)(?:([$¥])|({any_of(set(SIGNS.values()))}) )?((?:[1-9]\d{{0,2}}(?:,\d{{3}})++|\d++)(?:\.\d++)?)"
    rf"(%| (?!per ){LETTER}[^\d\n]{{0,40}}?| °[CF])?(?: per ([^\d\n]{{1,90}}?))?"
    r"(?: ((?:above|below) [^\n]{1,160}))?"
)
_IN_DAYS = {"time": Decimal(1) / 86_400, "months": Decimal("30.4375"), "working time": Decimal("1.4")}


class Amount(NamedTuple):
    number: Decimal
    unit: str = ""  # "days", "%", or a currency
    per: str = ""  # "month"
    base: str = ""  # "above base rate"

    @classmethod
    def stored(cls, value: str) -> "Amount | None":
        if not (found := _STORED.fullmatch(value)):
            return None
        minus, sign, code, digits, unit, per, base = found.groups("")
        if unit and (sign or code):
            return None
        return cls(Decimal(minus + digits.replace(",", "")), sign or code or unit.strip(), per, base)

    @property
    def terms(self) -> str:
        """Without them, 1.5% a month would pass for less than 8% a year."""
        return f"{f'per {self.per}' if self.per else ''} {self.base}".strip()

    @property
    def currency(self) -> str | None:
        return SIGNS.get(self.unit)

    @property
    def measure(self) -> tuple[str, Decimal]:
        """What it measures, and how much of that. Lengths of time are in days, near enough to sort them."""
        if self.currency or not (unit := UNITS.get(self.unit.lower().removesuffix("s"))):
            return self.currency or "", self.number
        size = self.number * Decimal(str(unit.size))
        if unit.dimension in _IN_DAYS:
            return "time", round(size * _IN_DAYS[unit.dimension], 9)
        return unit.dimension, size

    def __str__(self) -> str:
        size, unit = self.number.copy_abs(), self.unit
        digits = f"{size:,f}" if self.currency or size >= 10_000 else f"{size:f}"  # 2027 may be a year
        if self.currency:
            text = f"{unit} {digits}" if unit.isalpha() else unit + digits
        else:
            text = f"{digits} {unit}" if unit not in ("", "%") else digits + unit
        return "-" * (self.number < 0) + text + f" {self.terms}".rstrip()
