"""Works out the terms, and words the answer with its working."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag.errors import InvalidInput
from rag.figures.amounts import SCALE_WORDS, Amount, alike
from rag.figures.terms import RANKED, Term, Uncertain
from rag.grounding.citations import Grounded
from rag.library.documents import to_passage
from rag.text.markdown import escape
from rag.tools.base import ToolContext, ToolResult
from rag.tools.calculation import Cell, compute
from rag.tools.calculation.figures import result_of
from rag.types import Evidence, Sentence, Source, Table
from storage.documents import DocumentRecord


@dataclass(frozen=True)
class Problem:
    terms: Sequence[tuple[DocumentRecord, Term]]
    outer: str = ""
    left_out: Sequence[str] = ()  # the names of reports for which the cells were not certain
    is_of_several: bool = False  # companies


def solve(context: ToolContext, problem: Problem) -> ToolResult:
    """Its sources are the passages with the cells, and a calculation for each result."""
    is_several = problem.is_of_several
    try:
        worked = [(_title(context, *each, is_several), _source(context, *each)) for each in problem.terms]
        table = _table(problem, worked) if problem.outer in RANKED else None
        if problem.outer in RANKED:
            sizes = [each.number for each in alike([_amount(source) for _, source in worked])]
            order = sorted(range(len(worked)), key=sizes.__getitem__, reverse=problem.outer == "highest")
            worked, is_tie = [worked[at] for at in order], sizes[order[0]] == sizes[order[1]]
    except InvalidInput:  # a zero to divide by, or unlike units
        raise Uncertain from None
    text, sentences, cited = "", [], set[int]()
    for place, (title, source) in enumerate(worked):
        calculation = source.calculation
        assert calculation
        if problem.outer in RANKED and not place:
            title = f"{'Joint ' * is_tie}{problem.outer}: ".capitalize() + title
        text += "- " * (len(worked) > 1)
        start, text = len(text), f"{text}{escape(title)}: **{calculation.result}** [{source.n}]"
        line = source.text.partition("\n")[0]
        sentences.append(
            Sentence(
                text=f"{title}: {calculation.result}",
                citations=[source.n],
                verdict="unchecked" if context.unchecked else "supported",
                score=None if context.unchecked else 1.0,
                reason=context.unchecked,
                evidence=[Evidence(n=source.n, start=0, end=len(line), text=line)],
                start=start,
                end=len(text),
            )
        )
        working = calculation.formula  # only figures, units and marks
        if len(calculation.operands) > 1:
            text += f" = {working}" if len(worked) > 1 else f"\n\nWorking: {working}"
        text += "\n"
        cited |= {source.n, *(each.n for each in calculation.operands if each.n)}
    record, term = problem.terms[0]
    if term.stated and len(worked) == 1:
        own = context.evidence.add(to_passage(term.stated.passage, record))
        text += f"\nThe table gives {escape(own.text[slice(*term.stated.span)])} [{own.n}]"
    if notes := dict.fromkeys(note for _, each in problem.terms for note in each.notes):
        text = f"{text.rstrip()}\n\n{' '.join(notes)}"
    first = worked[0][1].calculation
    value = first.result if first and (len(worked) == 1 or problem.outer == "change") else None
    value = value or "; ".join(f"{title}: {x.calculation.result}" for title, x in worked if x.calculation)
    if problem.outer in RANKED and first:
        value = f"{worked[0][0]}: {first.result}"
    notices = [f"Left out, since the cells are not certain: {', '.join(problem.left_out)}."]
    return ToolResult(
        sources=[each for each in context.evidence if each.n in cited],
        answer=Grounded(text.rstrip(), sentences),
        notices=notices if problem.left_out else [],
        value=value,
        table=table,
    )


def _table(problem: Problem, worked: Sequence[tuple[str, Source]]) -> Table:
    """What was ranked, in the document's order and in one unit, for a chart and for downloads."""
    amounts = alike([_amount(source) for _, source in worked])
    unit = f"{amounts[0].unit} {SCALE_WORDS.get(amounts[0].scale, '')}".strip()
    terms = [term for _, term in problem.terms]
    if problem.is_of_several or len({term.name for term in terms}) > 1:
        columns, labels = ["Item", "Value"], [title for title, _ in worked]
    else:
        columns, labels = ["Period", terms[0].name], [term.period for term in terms]
    figures = (Amount(each.number).shown() for each in amounts)
    rows = [list(row) for row in zip(labels, figures, strict=True)]
    return Table(columns=[columns[0], f"{columns[1]} ({unit})" if unit else columns[1]], rows=rows)


def _title(context: ToolContext, record: DocumentRecord, term: Term, is_several: bool) -> str:
    return f"{company_of(context, record)}, {term.title}" if is_several else term.title


def company_of(context: ToolContext, record: DocumentRecord) -> str:
    return next(iter(context.kit.library.about(record).names), record.name)


def _source(context: ToolContext, record: DocumentRecord, term: Term) -> Source:
    cells = {
        key: Cell(
            context.evidence.add(to_passage(x.passage, record)), *x.span, x.row.shown, x.period, x.is_size
        )
        for key, x in term.cells.items()
    }
    source = compute(context, term.formula, cells, term.title, term.notes).sources[0]
    if source.calculation and source.calculation.notes != term.notes:  # a scale was assumed
        raise Uncertain
    return source


def _amount(source: Source) -> Amount:
    value = result_of(source.calculation) if source.calculation else None
    if not isinstance(value, Amount):
        raise Uncertain
    return value
