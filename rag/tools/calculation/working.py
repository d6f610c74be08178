"""Works out a formula, and makes the result a source that shows its working."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import date

from rag.figures.amounts import SCALE_WORDS, Amount
from rag.figures.dates import written
from rag.grounding.results import CONSTANTS
from rag.reading.parts import one_line
from rag.tools.base import EvidenceList, ToolResult
from rag.tools.calculation.figures import Figure
from rag.tools.calculation.formula import Working
from rag.types import Calculation, Operand, Origin, Source

SECTION = "Calculation"
LONGEST_LABEL = 120
_SHOWN = {
    "*": " × ",
    "/": " ÷ ",
    "**": " ^ ",
    "<": " before ",
    ">": " after ",
    ",": ", ",
    "+": " + ",
    "-": " − ",
}
_TOKEN = re.compile(r"\*\*|\w+|\S")


def work_out(
    evidence: EvidenceList, formula: str, figures: Mapping[str, Figure], label: str, notes: Sequence[str] = ()
) -> ToolResult:
    working = Working({name: figure.value for name, figure in figures.items()})
    result = working.result(formula)
    used = [each for name, each in figures.items() if not _is_constant(each, name in working.counts)]
    operands = list({each.model_dump_json(): each for each in map(_operand, used)}.values())
    earlier = [each.source.calculation for each in used if each.source and each.source.calculation]
    unsourced = [each.text for each in operands if each.n is None]
    calculation = Calculation(
        label=one_line(label)[:LONGEST_LABEL].strip(" :="),
        formula=_shown(formula, figures),
        result=written(result) if isinstance(result, date) else result.shown(),
        value=result.isoformat() if isinstance(result, date) else f"{result.number.normalize() + 0:f}",
        scale="" if isinstance(result, date) else SCALE_WORDS.get(result.scale, ""),
        unit="date" if isinstance(result, date) else result.unit,
        operands=operands,
        subtotals=list(dict.fromkeys(each.shown() for each in working.subtotals[:-1])),
        unsourced=list(dict.fromkeys([*unsourced, *(text for each in earlier for text in each.unsourced)])),
        notes=list(dict.fromkeys([*notes, *working.notes, *_unscaled(used)])),
    )
    text = _text(calculation, used)
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]  # the same sum keeps its number
    first = next((each.source for each in used if each.source and each.source.document_id), None)
    source = Source(
        n=evidence.next_number,
        id=f"{first.document_id if first else ''}-calculation-{digest}",
        document_id=first.document_id if first else "",
        document=first.document if first else "",
        pages=first.pages if first else [],
        section=SECTION,
        text=text,
        start=0,  # it has no place in the document's text
        end=0,
        version=first.version if first else "",
        also_from=_origins(used)[1:],
        calculation=calculation,
        model_written=any(each.source.model_written for each in used if each.source),
    )
    return ToolResult(sources=[evidence.add(source)], value=calculation.result)


def _origins(figures: Sequence[Figure]) -> list[Origin]:
    """Every document that it rests on, so that deleting any of them takes it out of stored answers."""
    sources = [figure.source for figure in figures if figure.source]
    places: list[Source | Origin] = [*sources, *(one for source in sources for one in source.also_from)]
    found = {one.document_id: one for one in places if one.document_id}
    return [Origin(document_id=id, document=one.document, version=one.version) for id, one in found.items()]


def _is_constant(figure: Figure, is_count: bool) -> bool:
    value = figure.value
    if figure.source or not isinstance(value, Amount):
        return False
    is_whole = value.unit == "%" and value.number == 100
    return is_whole or (
        value.is_constant and (value.number in CONSTANTS or (is_count and value.number <= 60))
    )


def _operand(figure: Figure) -> Operand:
    return Operand(
        text=_figure(figure),
        n=figure.source.n if figure.source else None,
        start=figure.start,
        end=figure.end,
        place=_place(figure.source) if figure.source else "",
        label=figure.label,
        period=figure.period,
    )


def _place(source: Source) -> str:
    return SECTION if source.calculation else source.place


def _figure(figure: Figure) -> str:
    """An earlier result may have been written without its sign."""
    is_positive = isinstance(figure.value, Amount) and figure.value.number >= 0
    return figure.shown.removeprefix("-") if is_positive else figure.shown


def _unscaled(figures: Sequence[Figure]) -> list[str]:
    """A table may have lost its "in millions" to the page before."""
    amounts = [(each, each.value) for each in figures if isinstance(each.value, Amount)]
    if not any(amount.scale > 1 for _, amount in amounts):
        return []
    return [
        f"No scale is stated for {figure.shown}, so it was taken as it stands."
        for figure, amount in amounts
        if amount.scale == 1 and amount.number.copy_abs() >= 100 and (figure.is_cell or not amount.unit)
    ]


def _shown(formula: str, figures: Mapping[str, Figure]) -> str:
    text, before = "", "("
    for token in _TOKEN.findall(formula):
        if figure := figures.get(token):
            said = _figure(figure)
            said += f" [{figure.source.n}]" if figure.source else ""
            text += f"({said})" if said.startswith("-") and before not in "(," else said
        elif token in "+-" and before not in figures and before != ")":
            text += token
        else:
            text += _SHOWN.get(token, token)
        before = token
    return text


def _text(calculation: Calculation, figures: Sequence[Figure]) -> str:
    """What a model, a terminal and an export are given."""
    lines = [f"{calculation.label or 'Result'} = {calculation.result}", f"Formula: {calculation.formula}"]
    for figure in figures:
        if figure.source and (name := ", ".join(filter(None, [figure.label, figure.period]))):
            lines.append(f"{name}: {_figure(figure)} [{figure.source.n}]")
    if calculation.unsourced:
        lines.append(f"Not from the documents: {'; '.join(calculation.unsourced)}")
    return "\n".join(dict.fromkeys([*lines, *calculation.notes]))
