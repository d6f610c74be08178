"""Amounts that know where they come from, and the arithmetic over them."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from rag.grounding.evidence import Span
from rag.grounding.mentions import Quantity
from rag.grounding.results import RATES, rounds_to
from rag.text.units import CURRENCIES

RATE, AMOUNT, RATIO = "percent", "amount", "ratio"
DIFFERENCE = "the difference between"
SHARE = "as a share of"
SCALES = (1.0, 1e3, 1e6, 1e9)
_SIGNS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "−": operator.sub,
    "×": operator.mul,
    "÷": operator.truediv,
}


@dataclass(frozen=True)
class Value:
    number: float  # in ones, from the sources' figures
    rounded: float  # from the text's, which may be rounded
    shown: str  # a figure, or a formula
    unit: str = ""  # a dimension, AMOUNT if it only is no rate, or nothing if it is not known
    scale: float | None = 1.0  # in which its table is printed; None if that does not say
    name: str = ""
    spans: tuple[Span, ...] = ()
    stems: frozenset[str] = frozenset()  # of its rows, columns and captions
    years: frozenset[int] = frozenset()
    count: int = 1  # of operands
    way: int | None = None  # of a change: 1 for a rise, -1 for a fall, 0 if it may be told as either

    @classmethod
    def constant(cls, number: float) -> "Value":
        return cls(number, number, f"{number:g}", RATIO, count=0)

    @property
    def result(self) -> str:
        number = self.number / (self.scale or 1)
        digits = f"{number:,.{2 if abs(number) >= 1 else 4}f}".rstrip("0").rstrip(".")
        return digits.replace("-", "−") + "%" * (self.unit == RATE)

    @property
    def working(self) -> str:
        return f"{self.shown} = {self.result}"


def worked(one: Value, sign: str, other: Value) -> Value:
    """Not a number after a division by zero, and so equal to nothing."""
    number, rounded = (
        float("nan") if sign == "÷" and not b else _SIGNS[sign](a, b)
        for a, b in ((one.number, other.number), (one.rounded, other.rounded))
    )
    unit, scale = one.unit or other.unit, one.scale
    if sign == "÷" and other.unit not in (RATIO, RATE) and is_like(one, other):
        unit, scale = RATIO, 1.0
    elif sign == "×" and one.unit in (RATIO, RATE, ""):
        unit, scale = other.unit or one.unit, other.scale
    left = _bracketed(one) if sign in "×÷" and any(f" {x} " in one.shown for x in "+−") else one.shown
    return Value(
        number,
        rounded,
        f"{left} {sign} {_bracketed(other)}",
        unit,
        scale,
        one.name,
        tuple(dict.fromkeys([*one.spans, *other.spans])),
        one.stems | other.stems,
        one.years | other.years,
        one.count + other.count,
    )


def _bracketed(value: Value) -> str:
    is_compound = value.shown.startswith("−") or any(f" {sign} " in value.shown for sign in _SIGNS)
    return f"({value.shown})" if is_compound else value.shown


def is_like(one: Value, other: Value) -> bool:
    """Whether they could be added."""
    units = {one.unit, other.unit} - {""}
    return len(units) < 2 or (AMOUNT in units and RATE not in units)


def total(values: Sequence[Value]) -> Value:
    return replace(reduce(lambda a, b: worked(a, "+", b), values), name=f"the sum of {_names(values)}")


def average(values: Sequence[Value]) -> Value:
    return replace(
        worked(total(values), "÷", Value.constant(len(values))), name=f"the average of {_names(values)}"
    )


def difference(one: Value, other: Value) -> Value:
    return replace(
        worked(one, "−", other), name=f"{DIFFERENCE} {_names([one, other])}", way=way_of(other, one)
    )


def ratio(part: Value, whole: Value) -> Value:
    return replace(worked(part, "÷", whole), name=f"the ratio of {part.name} to {whole.name}")


def as_percent(value: Value) -> Value:
    return replace(value, number=value.number * 100, rounded=value.rounded * 100, unit=RATE, scale=1.0)


def share(part: Value, whole: Value) -> Value:
    return replace(as_percent(worked(part, "÷", whole)), name=f"{part.name} {SHARE} {whole.name}")


def way_of(old: Value, new: Value) -> int:
    """0 between two negative figures: a loss that "rose" may be either."""
    return 0 if max(old.number, new.number) < 0 else (new.number > old.number) - (new.number < old.number)


def change(old: Value, new: Value) -> Value:
    return replace(worked(new, "−", old), name=new.name, way=way_of(old, new))


def growth(old: Value, new: Value) -> Value:
    return replace(as_percent(worked(change(old, new), "÷", old)), way=way_of(old, new))


def compound(old: Value, new: Value, years: int) -> Value:
    factor = worked(new, "÷", old)
    number, rounded = (
        x ** (1 / years) - 1 if x > 0 else float("nan") for x in (factor.number, factor.rounded)
    )
    shown = f"({factor.shown}) ^ (1/{years}) − 1"
    return as_percent(replace(factor, number=number, rounded=rounded, shown=shown, way=way_of(old, new)))


def _names(values: Sequence[Value]) -> str:
    return " and ".join(dict.fromkeys(each.name for each in values))


def dimension(said: Quantity) -> str:
    return "" if not said.unit else RATE if said.unit.dimension in RATES else said.unit.dimension


def is_of_kind(said: Quantity, value: Value) -> bool:
    mine = dimension(said)
    if not mine or not value.unit or mine == value.unit:
        return True
    if RATE in (mine, value.unit):
        return False
    # A table of money may have a column of years, and a ratio may be a number of days.
    return value.unit == AMOUNT or (mine not in CURRENCIES and value.unit in (*CURRENCIES, RATIO))


def agrees(said: Quantity, value: Value) -> bool:
    """Also rounded, or as its table prints it. Signs are not compared."""
    if not is_of_kind(said, value):
        return False
    said = replace(said, step=said.step or 1.0)  # a number in words has none
    size = said.unit.size if said.unit and dimension(said) == value.unit else 1.0
    factors = SCALES if value.scale is None else (1.0, 1 / value.scale) if said.scale == 1 else (1.0,)
    actual = (abs(x) * factor / size for x in (value.number, value.rounded) for factor in factors)
    exact = (replace(said, written=x, scale=1.0, hedge=None, text="") for x in actual if math.isfinite(x))
    return any(
        rounds_to(each, said) or (said.hedge and said.fits(each)) or not (said.written or each.written)
        for each in exact
    )
