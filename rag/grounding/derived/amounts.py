"""Holds each figure that a claim has worked out against what it may be."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rag.figures.measures import measures_in
from rag.figures.words import key_of
from rag.grounding import directions
from rag.grounding.derived import clauses
from rag.grounding.derived.case import Case, unrounded, value_of
from rag.grounding.derived.clauses import Figure, quantities_in
from rag.grounding.derived.from_cells import from_cells
from rag.grounding.derived.from_text import PLAIN_SIGN, ends, from_text, written_out
from rag.grounding.derived.values import DIFFERENCE, RATE, SCALES, SHARE, Value, agrees, dimension, is_of_kind
from rag.grounding.findings import Finding
from rag.grounding.mentions import Quantity, mentions
from rag.grounding.stated.phrases import with_hedge
from rag.text.language import word_set
from rag.text.words import content_stems, stems, stems_of, tokens
from rag.types import Verdict

_OPERATIONS = clauses.CHANGE | clauses.DIFFERENCE | clauses.AVERAGE | clauses.TOTAL | clauses.RATIO
_OPERATIONS |= clauses.SHARE | clauses.COMPOUND | word_set("rate annual spent spend contributed")
_OPERATION_STEMS = frozenset(stems(list(_OPERATIONS - {"excluding", "other"})))
_FAR, _MOST_SENTENCES = 3, 4
_ON_THE_MATTER = 0.3  # of a claim's words
_NEAR_MISS = 0.01  # a source may compute from figures that it does not print


def amount_findings(case: Case) -> list[Finding]:
    """A result may be an operand of the next, so what fails is tried again."""
    findings: dict[Figure, Finding] = {}
    wanted = [each for each in case.figures if not case.is_stated(each.said) or _says_more(case, each)]
    for figure in filter(case.repeats_lead_in, wanted):
        findings[figure] = _on(figure, "supported", explained=stems_of(figure.said.text))
    wanted = [each for each in wanted if each not in findings]
    while wanted:
        findings |= {figure: finding for figure in wanted if (finding := _finding(case, figure))}
        left = [each for each in wanted if each not in case.results]
        wanted = left if len(left) < len(wanted) else []
    for figure, given in case.results.items():
        for other in case.open_figures():
            if other.clause is figure.clause and _is_part_of(
                other, given.value, findings[figure].working or ""
            ):
                findings[other] = _on(other, "supported", explained=stems_of(other.said.text))
    return list(findings.values())


def _on(figure: Figure, verdict: Verdict, value: Value | None = None, **fields: Any) -> Finding:
    evidence, working = (value.spans, value.working) if value else ((), None)
    return Finding(figure.said.start, figure.said.end, verdict, evidence, working=working, **fields)


def _says_more(case: Case, figure: Figure) -> bool:
    """A source may state a change or a share without the words that say of what it is one."""
    return figure.is_change or (dimension(figure.said) == RATE and _is_open(case, figure))


def _is_open(case: Case, figure: Figure) -> bool:
    """Whether it has words that the place where it is stated does not account for."""
    known = case.idle.union(*(each.explained for each in case.stated))
    return not stems_of(figure.clause.text) <= known


def _is_near(said: Quantity, value: Value) -> bool:
    return agrees(replace(said, step=max(3 * said.step, 2 * _NEAR_MISS * said.written)), value)


def _is_part_of(figure: Figure, result: Value, working: str) -> bool:
    """A number in a row's label, a bare one of the formula, or how many years there are."""
    said, years = figure.said, result.years or {0}
    is_in_formula = tokens(said.text)[0] in [
        *tokens(working.rpartition(" = ")[0]),
        *["100"] * (result.unit == RATE),
    ]
    if is_in_formula and not said.unit and said.scale == 1 and PLAIN_SIGN.search(figure.clause.text):
        return True
    if "year" in said.text and said.written in (len(result.years), max(years) - min(years)):
        return True
    return dimension(said) in ("", "time", "months") and f"{said.written:g}" in result.stems


def _finding(case: Case, figure: Figure) -> Finding | None:
    if quoted := _as_a_fraction(case, figure):
        return quoted
    said, spelled = figure.said, list(written_out(case, figure))
    cells = [each for each in from_cells(case, figure) if _is_between_its_levels(case, figure, each)]
    cells = [each for each in cells if _has_its_operands(case, figure, each)]
    fitting = [each for each in (*spelled, *cells) if agrees(said, each)]
    # A margin that the glossary defines is not borne out by any other quotient.
    is_defined = not figure.is_change and any(is_of_kind(said, each) for each in cells)
    is_settled = fitting or (is_defined and measures_in(figure.clause.words))
    loose = [] if is_settled else list(from_text(case, figure))
    fitting += [each for each in loose if agrees(said, each)]
    if right := [each for each in fitting if not _is_reversed(figure, each)]:
        value = max(right, key=lambda each: len(_explained(figure, each)))
        case.add_result(figure, value)
        explained = _explained(figure, value)
        if any(agrees(said, each) for each in spelled):  # the text says what it calls so
            explained |= set(content_stems(tokens(figure.lead)[-4:]))
        return _on(figure, "supported", value, explained=explained, prose=_prose(figure, value))
    if fitting:
        value = fitting[0]
        fault = {1: "The figures show a rise", -1: "The figures show a fall"}.get(value.way or 0)
        reason = f"{fault or 'The sign differs'}: {value.working}."
        if fault and _is_all_said(case, figure, value):
            return _on(figure, "contradicted", value, reason=reason)
        return None if case.is_stated(said) else _on(figure, "unsupported", value, reason=reason)
    if case.is_stated(said):  # perhaps of something else, if the cells fit the words better
        rivals = [each for each in cells if _is_rival(figure, each)]
        is_change = figure.is_change or figure.clause.has(clauses.COMPOUND)
        is_better = (
            is_change and _is_open(case, figure) and any(_is_all_said(case, figure, x) for x in rivals)
        )
        finding = _wrong(case, figure, [], rivals) if is_better and not _is_near(said, rivals[0]) else None
        return replace(finding, verdict="unsupported") if finding and finding.working else None
    is_between = figure.is_change and ends(case.givens(figure.clause))
    return _wrong(case, figure, spelled, cells or (loose if is_between else []))


def _is_between_its_levels(case: Case, figure: Figure, value: Value) -> bool:
    """In "rose by 5 to 20", the change must end in the year of the 20."""
    if not figure.is_change or value.way is None or not value.years:
        return True
    for level in case.givens(figure.clause):
        years = {year for _, year in level.rows if year and level.figure.side}
        is_its_own = level.figure.previous is figure or figure.previous is level.figure
        if years and is_its_own and (max if level.figure.side == "to" else min)(value.years) not in years:
            return False
    return True


def _has_its_operands(case: Case, figure: Figure, value: Value) -> bool:
    """Where the clause gives amounts for a result's rows, another table's rows of those names will not do."""
    named = [
        x.said
        for x in (given.figure for given in case.givens(figure.clause))
        if x is not figure and not (x.is_change or x.side or x.said.hedge or dimension(x.said) == RATE)
        if (words := set(key_of(x.lead)) - clauses.TELLING) and words <= value.stems
        if x.year is None or x.year in value.years
    ]
    operands = [each.written for each in mentions(value.shown) if isinstance(each, Quantity)]
    return not named or any(unrounded(said, each) for said in named for each in operands)


def _as_a_fraction(case: Case, figure: Figure) -> Finding | None:
    """As "two thirds" is for a sentence's 67%. The model reads that with the claim's words in its place."""
    said = figure.said
    for piece in case.search.ranked()[:_MOST_SENTENCES] if said.vague and not figure.is_change else ():
        is_on_it = not piece.header and case.search.overlap([piece]) >= _ON_THE_MATTER
        for each in quantities_in(piece.text) if is_on_it else ():
            if dimension(each) == RATE and not each.vague and agrees(said, value_of(each)):
                written = case.claim[with_hedge(case.claim, said) : said.end]
                prose = piece.text[: with_hedge(piece.text, each)] + written + piece.text[each.end :]
                working, words = f"{each.text} ≈ {said.text}", stems_of(written)
                return Finding(said.start, said.end, "supported", (piece.span,), None, working, words, prose)
    return None


def _is_reversed(figure: Figure, value: Value) -> bool:
    said, clause = figure.said, figure.clause
    way = figure.way(() if value.name.startswith(DIFFERENCE) else key_of(value.name))
    if value.way is None and said.negative:
        return value.number > 0
    if value.way is None:  # an amount or a share may be told by its size, but no margin
        is_told = way < 0 or figure.is_bracketed or clause.has(directions.NEGATIVE)
        return value.number < 0 and value.unit == RATE and not is_told and SHARE not in value.name
    if value.name.startswith(DIFFERENCE) and not clause.has(["than"]):
        return False  # it has no order
    return way * value.way < 0 and not (said.negative and (value.number < 0 or clause.has(["difference"])))


def _wrong(case: Case, figure: Figure, spelled: Sequence[Value], others: Sequence[Value]) -> Finding | None:
    """Contradicted only if there is one way to read it."""
    said, is_spelled = figure.said, bool(spelled) and case.open_figures() == [figure]
    found = [each for each in (spelled if is_spelled else others) if _is_rival(figure, each)]
    if len({round(abs(each.number), 6) for each in found}) != 1:
        stated = case.finding_on(said)
        is_cell = stated and any("|" in case.text_at(each) for each in stated.evidence)
        is_result = figure.is_change or found or figure.next_words[:1] == ["of"]
        reason = f"The sources' figures do not give {said.text}."  # and a row's cell is no rival of it
        return _on(figure, "unsupported", reason=reason) if is_cell and is_result else None
    value = found[0]
    if is_spelled:
        is_sure = any(map(PLAIN_SIGN.search, [case.claim, *case.context.after[:1]]))
    else:
        is_sure = figure.is_change and _is_all_said(case, figure, value)
    # A figure of quite another size is likelier to be of something else.
    is_far = not any(1 / _FAR < abs(value.number) / x / (said.written or 1) < _FAR for x in SCALES)
    is_sure = is_sure and not (is_far or _is_near(said, value) or said.hedge or said.vague)
    reason = f"The sources' figures give {value.working}, not {said.text}."
    return _on(figure, "contradicted" if is_sure else "unsupported", value, reason=reason)


def _is_all_said(case: Case, figure: Figure, value: Value) -> bool:
    """Whether no word before the figure, such as "organic", may make it another one."""
    words = stems_of(case.claim[figure.clause.start : figure.said.start])
    return words - case.idle <= _explained(figure, value)


def _is_rival(figure: Figure, value: Value) -> bool:
    is_alike = (dimension(figure.said) == RATE) == (value.unit == RATE)
    return is_alike and is_of_kind(figure.said, value) and math.isfinite(value.number)


def _explained(figure: Figure, value: Value) -> frozenset[str]:
    known = value.stems | _OPERATION_STEMS | set(key_of(figure.said.text))
    return figure.clause.explained(known, value.years) | stems_of(figure.said.text)


def _prose(figure: Figure, value: Value) -> str:
    years = sorted(value.years)
    period = f" from {years[0]} to {years[-1]}" if years[1:] else f" in {years[0]}" if years else ""
    verb = {1: "rose by", -1: "fell by", 0: "changed by", None: "was"}[value.way]
    if value.name.startswith(DIFFERENCE):
        verb = "was"
    name = value.name or ("it" if value.way else "that")
    amount = figure.said.text.lstrip("-−") if value.way else figure.said.text
    return f"{name[0].upper()}{name[1:]} {verb} {amount}{period}."
