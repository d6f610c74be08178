"""Whether a source's figure has the value that a claim gives, in its scale, currency and sign."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import product, takewhile

from rag.grounding.mentions import Date, Quantity, stated_scale
from rag.grounding.stated.pages import Page
from rag.grounding.stated.phrases import Figure
from rag.grounding.stated.places import Place
from rag.grounding.stated.vocabulary import CHANGE, GAINS, LOSSES, Words, naming, phrase_of
from rag.text.units import CURRENCIES, UNITS
from rag.text.words import tokens

_ANY_SCALE = frozenset({1.0, 1e3, 1e6, 1e9})
_TEMPERATURES = ("celsius", "fahrenheit")  # a recipe leaves its scale unsaid
_BEFORE = 20  # characters
_SIGNS = {"”": "inch", "″": "inch", '"': "inch"}
_UP = frozenset(phrase_of("income profit earnings gain surplus"))
_DOWN = frozenset(phrase_of("loss lost deficit negative"))


class Values:
    def __init__(self, pages: Mapping[str, Page], around: str) -> None:
        """`around` is what stands before the claim, and may have given the scale of its figures."""
        self._pages, self._is_scale_given = pages, stated_scale(around) > 1

    def fits(self, figure: Figure, place: Place) -> bool:
        mine, theirs = figure.mention, place.mention
        if not isinstance(mine, Quantity) or figure.role != "amount":
            years = {each.year for each in figure.periods if not each.date}
            is_year = isinstance(theirs, Date) or (isinstance(theirs, Quantity) and theirs.is_year)
            in_years = is_year and place.periods and not place.cell and years & place.periods[0].years
            return mine.fits(theirs) or bool(in_years)
        if not isinstance(theirs, Quantity):
            return not mine.unit and not place.cell and mine.fits(theirs)
        if (place.is_label and mine.unit) or is_for_another_interval(figure, place):
            return False
        pairs = product(
            filter(None, (mine, mine.other_reading)), filter(None, (theirs, theirs.other_reading))
        )
        return any(_may_be(one, other) and self._is_same(figure, one, other, place) for one, other in pairs)

    def _is_same(self, figure: Figure, mine: Quantity, theirs: Quantity, place: Place) -> bool:
        is_bare = mine.scale == 1 and not _is_rate(mine)  # as under the heading "Revenue ($ millions)"
        mine = replace(mine, scale=stated_scale(figure.text) if is_bare else mine.scale, other_reading=None)
        scaled = (replace(theirs, scale=x, other_reading=None) for x in self._scales(mine, theirs, place))
        return (
            any(map(mine.fits, scaled))
            and self._has_unit(mine, theirs, place)
            and _has_sign(figure, mine, theirs, place)
        )

    def _scales(self, mine: Quantity, theirs: Quantity, place: Place) -> Collection[float]:
        is_money = _currency(theirs) or (place.cell and not theirs.unit)
        if theirs.scale > 1 or not is_money or _is_rate(mine):
            return {theirs.scale}
        if place.cell and place.cell.scale:
            is_cut_short = _currency(mine) and mine.step >= 1 and not self._is_scale_given
            return {place.cell.scale} if mine.scale > 1 or is_cut_short else {place.cell.scale, 1.0}
        page = self._pages[place.passage]
        kin = [each for each in self._pages.values() if each.document == page.document]
        stated = {page.scale} - {1.0} or {each.scale for each in kin} - {1.0}
        if mine.scale == 1:
            return stated | {1.0}
        if place.cell:
            return stated or _ANY_SCALE
        if not page.document:
            return {1.0, page.scale}
        # Notes to accounts may write "$3,877" for millions, having said so once.
        has_scales = any(getattr(each.mention, "scale", 1) > 1e3 and not each.cell for each in page.places)
        has_tables = any(each.cell for other in kin for each in other.places)
        return {1.0} if has_scales else {1.0, *stated, *[1e6] * has_tables}

    def _has_unit(self, mine: Quantity, theirs: Quantity, place: Place) -> bool:
        """Where only the claim's figure has one, the source must give it nearby."""
        if not mine.unit or theirs.unit:
            return not (_is_rate(theirs) and mine.scale > 1)
        if currency := _currency(mine):
            named = self._pages[place.passage].currencies
            return (not named or currency in named) and not (place.cell and place.cell.is_rate)
        if place.cell and _is_rate(mine):
            return place.cell.is_rate is not False
        around = f"{place.cell.heading} {place.cell.name}" if place.cell else _beside(place)
        words = [
            *tokens(around),
            *(word for sign, word in _SIGNS.items() if f"{theirs.text}{sign}" in place.text),
        ]
        words += ["%"] * ("%" in around)
        units = {UNITS.get(word) or UNITS.get(word.removesuffix("s")) for word in words} - {None}
        return mine.unit in units or (not units and (bool(place.cell) or _kind(mine) in _TEMPERATURES))


def _beside(place: Place) -> str:
    """The words before it, and those after it up to the next number."""
    before, _, after = place.text.partition(place.mention.text)
    return before[-_BEFORE:] + "".join(takewhile(lambda char: not char.isdigit(), after))


def _may_be(mine: Quantity, theirs: Quantity) -> bool:
    """A quick test: whether the two begin alike, as they do in any scale."""
    if not (0 < mine.written < math.inf and 0 < theirs.written < math.inf):
        return mine.written == theirs.written
    if mine.unit and theirs.unit and mine.unit.size != theirs.unit.size:
        return True
    apart = math.log10(mine.written * mine.scale / theirs.written / theirs.scale) % 3
    return min(apart, 3 - apart) < (0.18 if mine.hedge else 0.03)


def is_for_another_interval(figure: Figure, place: Place) -> bool:
    mention = figure.mention
    is_time = isinstance(mention, Quantity) and _kind(mention) == "time"
    mine, theirs = intervals_of(figure, place)
    return bool(mine and theirs) and mine.isdisjoint(theirs) and not is_time


def intervals_of(figure: Figure, place: Place) -> tuple[Words, Words]:
    """How often a sum is paid does not say what it is for, so two rates are compared alone."""
    return (figure.rate, place.rate) if figure.rate and place.rate else (figure.per, place.per)


def are_alike(figure: Figure, place: Place) -> bool:
    """Whether the one could stand in the other's stead."""
    mine, theirs = figure.mention, place.mention
    if place.is_label or not mine.rivals(theirs):
        return False
    if not (isinstance(mine, Quantity) and isinstance(theirs, Quantity)):
        return True
    if place.cell and mine.text.isalpha() and (theirs.unit or theirs.written > 100):
        return False  # "three segments" is no segment's amount
    if place.cell and not theirs.unit:
        if _is_rate(mine) and place.cell.is_rate is None:  # the sign may stand in the caption
            return place.cell.scale is None and theirs.written <= 100
        is_measure = _kind(mine) not in ("", "money") and not _is_rate(mine)
        return _is_rate(mine) == bool(place.cell.is_rate) and not (is_measure and (place.cell.scale or 1) > 1)
    return _kind(mine) == _kind(theirs) or bool(place.cell and not mine.unit and not _is_rate(theirs))


def _kind(amount: Quantity) -> str:
    dimension = amount.unit.dimension if amount.unit else ""
    if dimension in CURRENCIES:
        return "money"
    return "time" if dimension in ("months", "working time") else dimension


def _currency(amount: Quantity) -> str:
    return amount.unit.dimension if amount.unit and amount.unit.dimension in CURRENCIES else ""


def _is_rate(amount: Quantity) -> bool:
    return _kind(amount) in ("percent", "points")


def _has_sign(figure: Figure, mine: Quantity, theirs: Quantity, place: Place) -> bool:
    """Costs and outflows are printed in brackets and told by their size. A loss is no profit."""
    words, is_negative = naming(figure.text), place.is_negative
    if is_negative and not mine.negative:
        is_told = not words.isdisjoint(LOSSES) or figure.is_change
        return is_told or (words.isdisjoint(GAINS) and (place.cell is not None or bool(_currency(theirs))))
    if not is_negative and mine.negative:
        return (
            bool(LOSSES & (place.cell.label if place.cell else place.near)) or f"({theirs.text}" in place.text
        )
    if is_negative or figure.is_change or "(loss" in figure.text:
        return True
    if place.cell and words & _DOWN:
        return place.words.isdisjoint(GAINS) or not place.cell.label.isdisjoint(_DOWN)
    return not is_opposite(figure, place)


def is_opposite(figure: Figure, place: Place) -> bool:
    """Whether the one is only called a gain, and the other only a loss."""
    return {outcome(figure.words), outcome(place.words)} == {"gain", "loss"}


def outcome(words: Words) -> str:
    """Nothing for "income (loss)", nor for "a charge against income"."""
    if words & _UP:
        return "" if words & (LOSSES - {"tax"} | {CHANGE}) else "gain"
    return "loss" if words & _DOWN and CHANGE not in words else ""
