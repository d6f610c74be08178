"""Holds each figure that a claim has worked out against what it may be."""

from collections.abc import Sequence
from dataclasses import replace

from rag.figures.measures import measures_in
from rag.figures.words import key_of
from rag.grounding import directions
from rag.grounding.derived import clauses
from rag.grounding.derived.case import Case, Given, value_of
from rag.grounding.derived.clauses import Figure
from rag.grounding.derived.from_cells import from_cells
from rag.grounding.derived.from_text import ends, from_text, written_out
from rag.grounding.derived.values import DIFFERENCE, RATE, SCALES, Value, agrees, dimension, is_of_kind
from rag.grounding.findings import Finding
from rag.grounding.results import CONSTANTS
from rag.text.words import content_stems, stems, tokens
from rag.types import Verdict

_OPERATIONS = clauses.CHANGE | clauses.DIFFERENCE | clauses.AVERAGE | clauses.TOTAL | clauses.RATIO
_OPERATION_STEMS = frozenset(
    stems(
        [*_OPERATIONS, *clauses.SHARE, *clauses.COMPOUND, "rate", "annual", "spent", "spend", "contributed"]
    )
)
_FAR = 3
_NEAR_MISS = 0.01  # a source may compute from figures that it does not print


def amount_findings(case: Case) -> list[Finding]:
    """A result may be an operand of the next, so what fails is tried again."""
    findings: dict[Figure, Finding] = {}
    wanted = [each for each in case.figures if not case.is_stated(each.said) or _says_more(case, each)]
    while wanted:
        for figure in wanted:
            if case.repeats_lead_in(figure):
                words = frozenset(content_stems(tokens(figure.said.text)))
                findings[figure] = Finding(figure.said.start, figure.said.end, "supported", explained=words)
            elif finding := _finding(case, figure):
                findings[figure] = finding
        left = [each for each in wanted if each not in case.results]
        wanted = left if len(left) < len(wanted) else []
    for figure, given in case.results.items():
        for other in figure.clause.figures:
            if (
                other not in case.results
                and not case.is_stated(other.said)
                and _is_part_of(other, given.value)
            ):
                findings[other] = replace(findings[figure], start=other.said.start, end=other.said.end)
    return list(findings.values())


def _says_more(case: Case, figure: Figure) -> bool:
    """A source may state a change or a share without the words that say of what it is one."""
    explained = frozenset().union(*(each.explained for each in case.stated))
    is_open = not case.idle.union(explained).issuperset(content_stems(tokens(figure.clause.text)))
    return figure.is_change or (is_open and dimension(figure.said) == RATE)


def _is_part_of(figure: Figure, result: Value) -> bool:
    """A number in a row's label, a constant of the formula, or how many years there are."""
    said = figure.said
    if said.written in CONSTANTS and f" {said.written:g} " in f"{result.shown} ".replace(")", " "):
        return True
    is_years = "year" in said.text and said.written in (
        len(result.years),
        max(result.years, default=0) - min(result.years, default=0),
    )
    return is_years or (dimension(said) != RATE and result.stems.issuperset(key_of(said.text)[:1]))


def _finding(case: Case, figure: Figure) -> Finding | None:
    said = figure.said
    spelled, cells = list(written_out(case, figure)), list(from_cells(case, figure))
    cells = [each for each in cells if _is_between_its_levels(case, figure, each)]
    # A margin that the glossary defines is not borne out by any other quotient.
    is_defined = (
        not figure.is_change and measures_in(figure.clause.words) and any(is_of_kind(said, x) for x in cells)
    )
    fitting = [x for x in (*spelled, *cells) if agrees(said, x)]
    loose = [] if fitting or is_defined else list(from_text(case, figure))
    fitting += [x for x in loose if agrees(said, x)]
    if right := [each for each in fitting if not _is_reversed(figure, each)]:
        value = max(right, key=lambda each: len(_explained(figure, each)))
        number = abs(value.number) * (value.scale is not None) or abs(value_of(said).number)
        known = replace(
            value_of(said), spans=value.spans, stems=value.stems, years=value.years, name=value.name
        )
        case.results[figure] = Given(figure, replace(known, number=number * (-1 if said.negative else 1)))
        explained = _explained(figure, value)
        if any(agrees(said, each) for each in spelled):  # the text says what it calls so
            explained |= set(content_stems(tokens(figure.lead)[-4:]))
        prose = _prose(figure, value)
        return Finding(said.start, said.end, "supported", value.spans, None, value.working, explained, prose)
    if case.is_stated(said) and not fitting:
        return None
    if fitting:
        value = fitting[0]
        reason = (
            f"The figures show a {'rise' if value.way == 1 else 'fall'}" if value.way else "The sign differs"
        )
        is_sure = bool(value.way) and _is_all_said(case, figure, value)
        if case.is_stated(said) and not is_sure:
            return None
        verdict: Verdict = "contradicted" if is_sure else "unsupported"
        return Finding(
            said.start, said.end, verdict, value.spans, f"{reason}: {value.working}.", value.working
        )
    is_between = figure.is_change and ends(case.givens(figure.clause))
    return _wrong(case, figure, spelled, cells or (loose if is_between else []))


def _is_between_its_levels(case: Case, figure: Figure, value: Value) -> bool:
    """In "rose by 5 to 20", the change must end in the year of the 20."""
    for level in (
        case.givens(figure.clause) if figure.is_change and value.way is not None and value.years else ()
    ):
        years = {year for _, year in level.rows if year and level.figure.side}
        is_its_own = level.figure.previous is figure or figure.previous is level.figure
        if years and is_its_own and (max if level.figure.side == "to" else min)(value.years) not in years:
            return False
    return True


def _is_reversed(figure: Figure, value: Value) -> bool:
    way = figure.way(value.stems - _OPERATION_STEMS if value.way is None else frozenset(key_of(value.name)))
    if value.way is None:  # a level
        is_told_negative = (
            way < 0
            or "(" in figure.said.text
            or figure.lead.endswith("(")
            or figure.clause.has(directions.NEGATIVE)
        )
        return (
            value.number > 0
            if figure.said.negative
            else value.number < 0
            and not is_told_negative
            and value.unit == RATE
            and " as a share of " not in value.name
        )
    if value.name.startswith(DIFFERENCE) and not figure.clause.has(["than"]):
        return False  # it has no order
    if figure.said.negative and figure.clause.has(["difference"]):
        return False
    return way * value.way < 0 and not (figure.said.negative and value.number < 0)


def _wrong(case: Case, figure: Figure, spelled: Sequence[Value], others: Sequence[Value]) -> Finding | None:
    """Contradicted only if there is one way to read it."""
    said = figure.said
    open_figures = [x for x in case.figures if x not in case.results and not case.is_stated(x.said)]
    found = [x for x in (spelled if spelled and len(open_figures) == 1 else others) if _is_rival(figure, x)]
    distinct = {round(abs(each.number), 6) for each in found}
    if len(distinct) != 1:
        stated = case.finding_on(said)
        is_cell = stated and any("|" in case.text_at(each) for each in stated.evidence)
        if is_cell and (
            figure.is_change or found or figure.next_words[:1] == ["of"]
        ):  # a change is no rival of the row's cell
            return Finding(
                said.start, said.end, "unsupported", reason=f"The sources' figures do not give {said.text}."
            )
        return None
    value = found[0]
    is_sure = value in spelled or (figure.is_change and _is_all_said(case, figure, value))
    # A figure of quite another size is likelier to be of something else.
    sizes = (abs(value.number) / x / (said.written or 1) for x in SCALES)
    is_sure = is_sure and any(1 / _FAR < each < _FAR for each in sizes)
    is_near = agrees(replace(said, step=max(3 * said.step, 2 * _NEAR_MISS * said.written)), value)
    verdict: Verdict = (
        "contradicted" if is_sure and not is_near and not (said.hedge or said.vague) else "unsupported"
    )
    reason = f"The sources' figures give {value.working}, not {said.text}."
    return Finding(said.start, said.end, verdict, value.spans, reason, value.working)


def _is_all_said(case: Case, figure: Figure, value: Value) -> bool:
    """Whether no word before the figure, such as "organic", may make it another one."""
    words = set(content_stems(tokens(case.claim[figure.clause.start : figure.said.start])))
    return words - case.idle <= _explained(figure, value)


def _is_rival(figure: Figure, value: Value) -> bool:
    return (
        is_of_kind(figure.said, value)
        and (dimension(figure.said) == RATE) == (value.unit == RATE)
        and value.number == value.number
    )


def _explained(figure: Figure, value: Value) -> frozenset[str]:
    known = value.stems | _OPERATION_STEMS | set(key_of(figure.said.text))
    return figure.clause.explained(known, value.years) | set(content_stems(tokens(figure.said.text)))


def _prose(figure: Figure, value: Value) -> str:
    years = sorted(value.years)
    period = f" from {years[0]} to {years[-1]}" if years[1:] else f" in {years[0]}" if years else ""
    verb = {1: "rose by", -1: "fell by", 0: "changed by", None: "was"}[value.way]
    if value.name.startswith(DIFFERENCE):
        verb = "was"
    name = value.name or ("it" if value.way else "that")
    amount = figure.said.text.lstrip("-−") if value.way else figure.said.text
    return f"{name[0].upper()}{name[1:]} {verb} {amount}{period}."
