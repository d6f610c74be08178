"""Finds the texts that may hold a figure, in any scale and before rounding. The checker says if one does."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from rag.grounding.mentions import Quantity, mentions

_NUMERAL = re.compile(r"\d++(?:[.,]\d++)*+")
_LONGEST = 24  # characters
_SCALES = (1, 1e3, 1e6, 1e9, 1e-3)  # of the claim's figure to the source's
_ROUND = 10  # a figure of fewer steps is near too many others


def amounts_in(text: str) -> list[Quantity]:
    return [x for x in mentions(text) if isinstance(x, Quantity) and not (x.is_year or x.vague)]


class Numerals:
    def __init__(self, texts: Sequence[str]) -> None:
        found = {
            (value, place)
            for place, text in enumerate(texts)
            for written in _NUMERAL.findall(text)
            for value in _readings(written[:_LONGEST])
        }
        self._found = sorted(found)

    def holding(self, amount: Quantity) -> set[int]:
        """The places of the texts."""
        is_telling = amount.step and (amount.written >= _ROUND * amount.step or amount.scale > 1)
        scales = _SCALES if is_telling and amount.scale > 1 else (1,)
        margin = amount.step / 2 if is_telling else 0
        places = set[int]()
        for scale in {*scales, amount.scale}:
            low, high = (amount.written - margin) * scale, (amount.written + margin) * scale
            first = bisect_left(self._found, low, key=lambda each: each[0])
            last = bisect_right(self._found, high, key=lambda each: each[0])
            places.update(place for _, place in self._found[first:last])
        return places


def _readings(written: str) -> list[float]:
    """As in English and as in German, where it can be read so."""
    readings = []
    for between, point in (",.", ".,"):
        whole, _, decimals = written.partition(point)
        first, *groups = whole.split(between)
        if all(len(group) == 3 for group in groups) and (decimals or "0").isdecimal():
            readings.append(float(f"{first}{''.join(groups)}.{decimals}"))
    return readings
