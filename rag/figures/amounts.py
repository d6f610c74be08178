"""Exact arithmetic on figures that have a scale and a unit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal

from rag.errors import InvalidInput
from rag.text.units import CURRENCIES, SCALES, UNITS, Unit

ONE, HUNDREDTH = Decimal(1), Decimal("0.01")
POINTS, BASIS_POINTS = "percentage point", "basis point"
PARTS = {"%": HUNDREDTH, POINTS: HUNDREDTH, BASIS_POINTS: HUNDREDTH**2}  # units that are scales as well
SCALE_WORDS = {Decimal(int(size)): word for word, size in SCALES.items() if size >= 1000}
LARGEST_POWER = 1000


@dataclass(frozen=True)
class Amount:
    number: Decimal  # as it is shown, before its scale
    scale: Decimal = ONE
    unit: str = ""  # a key of UNITS, in any case
    is_constant: bool = False  # a bare number with no source
    is_ratio: bool = False
    is_hundredfold: bool = False  # the "100 × a" of "100 × a / b"
    is_share_taken: bool = False  # the "a × 21%" of "a × 21 / 100"
    terms: int = 1  # of a sum
    decimals: int | None = None  # if it was rounded

    @property
    def value(self) -> Decimal:
        return self.number * self.scale

    @property
    def measure(self) -> Unit | None:
        return UNITS.get(self.unit.lower())

    @property
    def dimension(self) -> str:
        return self.measure.dimension if self.measure and self.unit not in PARTS else ""

    @property
    def is_money(self) -> bool:
        return self.dimension in CURRENCIES

    def shown(self, exactly: bool = False) -> str:
        number = abs(self.number)
        places = self.decimals
        if places is None:
            places = max(-int(number.normalize().as_tuple().exponent), 0)
            if exactly and places <= 6:
                places = min(max(-int(number.as_tuple().exponent), 0), 6)
            elif places > 4 or (places > 2 and self.is_money and self.scale == 1 and number >= 1):
                places = 2 if number >= 10 or (self.unit and number >= 1) else 3 - number.adjusted()
            elif places == 1 and self.is_money and self.scale == 1:
                places = 2
        text = f"{_rounded(number, places):,f} {SCALE_WORDS.get(self.scale, '')}".rstrip()
        sign = "-" if self.number < 0 else ""
        if self.is_money and not self.unit[-1].isalpha():
            return f"{sign}{self.unit}{text}"
        if self.unit in ("", "%"):
            return f"{sign}{text}{self.unit}"
        is_word = len(self.unit) > 3 and self.unit not in ("feet", "inch") and "/" not in self.unit
        takes_s = (is_word or self.unit == "day") and (number != 1 or self.scale > 1)
        return f"{sign}{text} {self.unit}{'s' * takes_s}"


def _rounded(number: Decimal, places: int) -> Decimal:
    return number.quantize(ONE.scaleb(-places), ROUND_HALF_UP, Context(MAX_PREC))


def _of(value: Decimal, scale: Decimal, unit: str, is_ratio: bool = False) -> Amount:
    """In the given scale, or a smaller one if that would leave only a fraction."""
    if unit in PARTS:
        return Amount(value / PARTS[unit], PARTS[unit], unit)
    scale = scale if scale in SCALE_WORDS else ONE
    while scale > 1 and 0 < abs(value) < scale / 10:
        scale /= 1000
    return Amount(value / scale, scale, unit, is_ratio=is_ratio)


def _in_unit_of(amount: Amount, other: Amount) -> Amount:
    if not (amount.dimension and amount.dimension == other.dimension and amount.measure and other.measure):
        return amount
    number = amount.number * Decimal(str(amount.measure.size)) / Decimal(str(other.measure.size))
    return replace(amount, number=number, unit=other.unit)


def _one_currency(amounts: Sequence[Amount]) -> None:
    money = {each.dimension: each.unit for each in amounts if each.is_money}
    if len(money) > 1:
        raise InvalidInput(f"The figures are in different currencies: {' and '.join(money.values())}.")


def alike(amounts: Sequence[Amount]) -> list[Amount]:
    """In one unit and one scale, so that they can be added or compared."""
    _one_currency(amounts)
    kinds = {each.dimension or "%": each for each in amounts if each.unit}
    if len(kinds) > 1 or ("%" in kinds and any(each.scale > 1 for each in amounts)):
        first, second, *_ = [*kinds.values(), *(each for each in amounts if each.scale > 1)]
        raise InvalidInput(f"{first.shown()} and {second.shown()} cannot be added or compared.")
    named = [each for each in amounts if each.unit]
    model = min(named, key=_size) if named else amounts[0]
    model = next((each for each in named if each.unit == "%"), model)
    given = [_in_unit_of(each, model) for each in amounts]
    known = [each for each in given if not each.is_constant] or given
    scale = model.scale if model.unit in PARTS else min(each.scale for each in known)
    return [Amount(_worth(each, known[0]) / scale, scale, model.unit) for each in given]


def _size(amount: Amount) -> float:
    """The smallest unit keeps whole numbers whole, but cents give way to dollars."""
    size = amount.measure.size if amount.measure else 1
    return -size if amount.is_money else size


def _worth(amount: Amount, beside: Amount) -> Decimal:
    """A bare number beside millions is in millions, unless it is written out. The 1 of "1 + 5%" is whole."""
    if beside.unit in PARTS and not amount.unit and not amount.is_ratio:
        return amount.value if amount.is_constant and amount.number == 1 else amount.number * beside.scale
    if amount.is_constant and amount.number**2 < beside.number**2 * beside.scale:
        return amount.number * beside.scale
    return amount.value


def total(amounts: Sequence[Amount]) -> Amount:
    same = alike(amounts)
    return replace(
        same[0],
        number=sum((each.number for each in same), Decimal(0)),
        is_constant=all(each.is_constant for each in amounts),
        is_ratio=any(each.is_ratio for each in amounts),
        terms=sum(each.terms for each in amounts),
    )


def negated(amount: Amount) -> Amount:
    return replace(amount, number=-amount.number)


def difference(left: Amount, right: Amount) -> Amount:
    result = total([left, negated(right)] if not right.is_constant else [negated(left), right])
    result = negated(result) if right.is_constant else result
    is_between_rates = left.unit == right.unit == "%" and left.number != 100
    return replace(result, unit=POINTS) if is_between_rates else result


def is_rescaling(amount: Amount, by: Amount) -> bool:
    """Whether a product or a quotient only turns millions into thousands, or a percentage into a fraction."""
    if not by.is_constant:
        return False
    return by.number == 100 if amount.unit in PARTS else amount.scale > 1 and by.number in SCALE_WORDS


def product(left: Amount, right: Amount) -> Amount:
    if left.is_constant and not right.is_constant:
        left, right = right, left
    if is_rescaling(left, right):
        unit = BASIS_POINTS if left.unit == POINTS else left.unit
        return _of(left.value, left.scale / right.number, unit)
    by_hundred = right.is_constant and right.number == 100
    if left.is_ratio and (by_hundred or (right.unit == "%" and right.number == 100)):
        return _of(left.value, HUNDREDTH, "%")
    _one_currency([left, right])
    units = [each.unit for each in (left, right) if each.is_money]
    units = units or [each.unit for each in (left, right) if each.dimension]
    if not units and all(each.unit in PARTS or each.is_constant for each in (left, right)):
        units = [left.unit]
    unit = units[0] if len(units) == 1 else ""
    result = _of(left.value * right.value, max(left.scale, right.scale), unit)
    is_constant = left.is_constant and right.is_constant
    is_ratio = left.is_ratio and right.is_ratio
    result = replace(result, is_share_taken=unit not in PARTS and "%" in (left.unit, right.unit))
    return replace(result, is_constant=is_constant, is_hundredfold=by_hundred, is_ratio=is_ratio)


def quotient(left: Amount, right: Amount) -> Amount:
    if is_rescaling(left, right):
        if left.unit in PARTS:
            return _of(left.value, ONE, "%" if left.unit == BASIS_POINTS else "", is_ratio=True)
        return _of(left.value, left.scale * right.number, left.unit)
    if left.is_share_taken and right.is_constant and right.number == 100:
        return replace(left, is_share_taken=False)
    if not right.number:
        raise InvalidInput("That divides by zero.")
    _one_currency([left, right])
    value = left.value / _in_unit_of(right, left).value
    if right.is_constant:
        result = _of(value, left.scale, left.unit, left.is_ratio)
        return replace(result, is_constant=left.is_constant)
    if right.unit in PARTS and left.unit not in PARTS:
        return _of(value, left.scale, left.unit)
    is_ratio = left.dimension == right.dimension or not (left.dimension and right.dimension)
    if is_ratio and left.is_hundredfold:
        return _of(value / 100, HUNDREDTH, "%")
    # Money for each shop or hour is still money. Millions over millions may be a ratio, or for each share.
    keeps_unit = left.is_money and not right.is_money and right.scale == 1
    return _of(value, left.scale / right.scale, left.unit if keeps_unit else "", is_ratio)


def power(base: Amount, exponent: Amount) -> Amount:
    if abs(exponent.value) > LARGEST_POWER:
        raise InvalidInput(f"A power may be at most {LARGEST_POWER:,}.")
    if base.number < 0 and exponent.value != exponent.value.to_integral_value():
        raise InvalidInput("A negative figure has no root, so there is no such rate.")
    return Amount(base.value**exponent.value, is_constant=base.is_constant, is_ratio=not base.is_constant)


def rounded(amount: Amount, places: Amount) -> Amount:
    if places.number != places.number.to_integral_value() or abs(places.number) > 12:
        raise InvalidInput("Round to a whole number of decimals, 12 at most.")
    return replace(amount, number=_rounded(amount.number, int(places.number)), decimals=int(places.number))
