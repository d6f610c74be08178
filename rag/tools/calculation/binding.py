"""Finds each operand of an expression in the source that its mark names."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import cache

from rag.errors import InvalidInput
from rag.figures.amounts import ONE, PARTS, Amount
from rag.text.words import content_stems, tokens
from rag.tools.calculation.expression import Written
from rag.tools.calculation.figures import Figure, figures_in
from rag.tools.calculation.formula import Value
from rag.types import Source

_TELLING_DIGITS = 3  # a figure with fewer is in many a source by chance


class Binder:
    def __init__(self, sources: Iterable[Source], label: str) -> None:
        self._sources = {source.n: source for source in sources}
        self._figures = cache(lambda n: figures_in(self._sources[n]) if n in self._sources else [])
        self._wanted = set(content_stems(tokens(label)))
        self.notes: list[str] = []

    def bind(self, operands: Mapping[str, Written]) -> dict[str, Figure]:
        cited = sorted({each.n for each in operands.values() if each.n})
        options = {name: self._options(operand, cited) for name, operand in operands.items()}
        certain = [found[0] for found in options.values() if len(found) == 1 and found[0].is_cell]
        chosen: dict[str, Figure] = {}
        for name, found in options.items():
            best = max(found, key=lambda each: self._likelihood(each, certain, chosen.values()))
            chosen[name] = self._as_written(best, operands[name])
        return chosen

    def _options(self, operand: Written, cited: Iterable[int]) -> list[Figure]:
        value, n = operand.value, operand.n
        if value is None:
            if n in self._sources and self._sources[n].calculation:
                return self._figures(n)
            raise InvalidInput(f"Write the figure before its mark, as in 6,098 [{n}].")
        if n is None:  # its mark may only have been forgotten
            found = self._matches(value, cited) if _is_telling(value) else []
            is_bare = isinstance(value, Amount) and not value.unit and value.scale == 1
            return found or [
                Figure(replace(value, is_constant=is_bare) if isinstance(value, Amount) else value)
            ]
        if found := self._matches(value, [n]):
            return found
        for figure in self._figures(n):
            theirs = figure.value
            if (
                isinstance(value, Amount)
                and isinstance(theirs, Amount)
                and abs(theirs.number) == value.number
            ):
                raise InvalidInput(f"Source [{n}] has {figure.shown}, not {operand.text}.")
        found = self._matches(value, self._sources)
        holders = sorted({each.source.n for each in found if each.source})
        if len(holders) == 1:
            return found
        fault = (
            f"{operand.text} is not in source [{n}]" if n in self._sources else f"There is no source [{n}]"
        )
        if holders:
            raise InvalidInput(f"{fault}; it is in {', '.join(f'[{each}]' for each in holders[:5])}.")
        raise InvalidInput(f"{fault}: copy each figure as its source writes it, and give a constant no mark.")

    def _matches(self, value: Value, numbers: Iterable[int]) -> list[Figure]:
        return [figure for n in numbers for figure in self._figures(n) if _is_same(value, figure)]

    def _likelihood(self, figure: Figure, certain: list[Figure], taken: Iterable[Figure]) -> tuple[int, ...]:
        """Where a source has a figure twice: the cell that the label names, or in line with the others."""
        is_taken = any((each.source, each.start) == (figure.source, figure.start) for each in taken)
        named = len(self._wanted.intersection(content_stems(tokens(f"{figure.label} {figure.period}"))))
        in_line = sum(figure.label == each.label or figure.period == each.period for each in certain)
        return figure.is_cell, named + in_line, not is_taken

    def _as_written(self, figure: Figure, operand: Written) -> Figure:
        """The writer decides the sign, since "(1,577)" of spending is as often subtracted as added."""
        theirs, mine = figure.value, operand.value
        if not (figure.source and isinstance(theirs, Amount) and isinstance(mine, Amount)):
            return figure
        if operand.is_bracketed and figure.source.text[: figure.start].endswith("("):  # outside a table
            theirs = replace(theirs, number=-abs(theirs.number))
        elif theirs.number < 0 and not operand.is_bracketed:
            theirs = replace(theirs, number=-theirs.number)
            if not operand.is_negated:
                self.notes.append(
                    f"{operand.text} is negative in [{figure.source.n}], and was taken as positive."
                )
        if theirs.scale == 1 != mine.scale and theirs.number.copy_abs() == mine.number:
            theirs = replace(theirs, scale=mine.scale, unit=theirs.unit or mine.unit)
            self.notes.append(f"The scale of {operand.text} is not stated in [{figure.source.n}].")
        return replace(figure, value=replace(theirs, unit=theirs.unit or mine.unit))


def _is_telling(value: Value) -> bool:
    if isinstance(value, date):
        return True
    return len(value.number.normalize().as_tuple().digits) >= _TELLING_DIGITS and value.number not in (
        365,
        366,
    )


def _is_same(mine: Value, figure: Figure) -> bool:
    theirs = figure.value
    if isinstance(mine, date) or isinstance(theirs, date):
        return mine == theirs
    are_parts = mine.unit in PARTS and theirs.unit in PARTS and mine.scale == theirs.scale
    if mine.unit and theirs.unit and mine.measure != theirs.measure and not are_parts:
        return False
    if mine.unit in PARTS and theirs.scale > 1:
        return False
    number, value = abs(theirs.number), abs(theirs.value)
    if figure.source and figure.source.calculation:  # as it was shown, or rounded further
        step = ONE.scaleb(int(mine.number.as_tuple().exponent))
        readings = [value / mine.scale, *([number] if mine.scale == 1 else [])]
        return any(abs(each - mine.number) <= min(step / 2, each / 20) for each in readings)
    is_scale_open = mine.scale == 1 or (theirs.scale == 1 and (figure.is_cell or not theirs.unit))
    return value == mine.value or (number == mine.number and is_scale_open)
