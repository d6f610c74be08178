"""Exact arithmetic over cited figures and dates. The result is a source that shows its working."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from rag.errors import InvalidInput
from rag.figures.amounts import Amount
from rag.tools.base import ToolContext, ToolResult
from rag.tools.calculation.binding import Binder
from rag.tools.calculation.expression import parse
from rag.tools.calculation.figures import Figure, figures_in
from rag.tools.calculation.working import work_out
from rag.types import Source

DESCRIPTION = (
    "Exact arithmetic and dates. Mark each figure's source: (980 [3] - 750 [4]) / 750 [4] * 100, "
    "or 90 days [5] before 30 June 2027 [2]. Has ^, avg, min, max, abs. Converts scales."
)
_NUMBER = re.compile(r"(?<![\w.])\d++(?:\.\d++)?")


class Cell(NamedTuple):
    """A figure at a known place in the `text` of a source of the evidence."""

    source: Source
    start: int
    end: int
    label: str = ""  # if not its row's
    period: str = ""  # if not its column's
    is_size: bool = False  # its sign is left out


def calculate(context: ToolContext, expression: str, label: str = "") -> ToolResult:
    """Raises `InvalidInput` with a sentence by which a model can correct itself."""
    formula, operands = parse(expression)
    binder = Binder(context.evidence, label)
    figures = binder.bind(operands)
    return work_out(context.evidence, formula, figures, label, binder.notes)


def compute(
    context: ToolContext, formula: str, cells: Mapping[str, Cell], label: str = "", notes: Sequence[str] = ()
) -> ToolResult:
    """A formula over the names of cells, such as "(new - old) / abs(old) * 100"."""
    figures = {name: figure_at(cell) for name, cell in cells.items()}

    def named(number: re.Match[str]) -> str:
        figures[name := f"_{len(figures)}"] = Figure(Amount(Decimal(number[0]), is_constant=True))
        return name

    return work_out(context.evidence, _NUMBER.sub(named, formula.replace("^", "**")), figures, label, notes)


def figure_at(cell: Cell) -> Figure:
    for figure in figures_in(cell.source):
        if figure.start < cell.end and cell.start < figure.end:
            if cell.is_size and isinstance(figure.value, Amount):
                figure = replace(figure, value=replace(figure.value, number=abs(figure.value.number)))
            return replace(figure, label=cell.label or figure.label, period=cell.period or figure.period)
    raise InvalidInput(f"Source [{cell.source.n}] has no figure at that place.")
