"""The common arithmetic over a document's tables, with no language model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from rag.errors import EmbedderDown
from rag.figures.cells import Grid
from rag.figures.looking_up import stated
from rag.figures.measures import aliases, is_defined_otherwise, measured, measures_in
from rag.figures.naming import Judges, Mention
from rag.figures.operations import LOOK_UP, PROSE, Operation, operation_of
from rag.figures.request import Request, request_of
from rag.figures.selecting import SURE, read, terms_of
from rag.figures.terms import PAIRED, RANKED, SumOfRates, Term, Uncertain, combined, years_for
from rag.figures.words import MONTHS, key_of
from rag.retrieval.search import Found
from rag.text.words import stems
from rag.tools.arithmetic.report import Problem, company_of, solve
from rag.tools.arithmetic.sources import all_grids, grids_for, names_in, owners_in, records_for
from rag.tools.base import EvidenceList, ToolContext
from rag.tools.search import MOST_REPORTS, find
from rag.types import Source, Turn
from storage.documents import DocumentRecord

__all__ = ["Problem", "SumOfRates", "Uncertain", "computed_sources", "problem_of", "solve"]

_MONTHS = frozenset(stems(list(MONTHS)))
SEARCHED = 8  # passages
AS_GOOD = 0.25  # two tables whose scores are this near must agree


def computed_sources(context: ToolContext, question: str, history: Sequence[Turn] = ()) -> Sequence[Source]:
    """For the prompt of a model that calls no tools. They join the evidence. None, unless certain."""
    with suppress(Uncertain):
        if problem := problem_of(context, question, history):
            return solve(context, problem).sources
    return []


def problem_of(context: ToolContext, question: str, history: Sequence[Turn] = ()) -> Problem | None:
    """None if it needs no arithmetic over tables. Raises `Uncertain` if it does, and the cells are not."""
    request = request_of(question, history, lambda text: [*context.named_as, *owners_in(context, text)])
    if request.operation == PROSE and request.chance > SURE:
        return None
    if request.operation in (LOOK_UP, PROSE) and not measures_in(request.words):
        return None
    request = request_of(question, history, cache(partial(names_in, context, question)))
    measures = measures_in(request.words)
    if not request.text or not _may_have_rows(context, request, bool(measures)):
        return None
    if measures and not request.is_settled:
        named = {at for each in measures for at in each.places}
        operation, chance = operation_of(request.words, {*named, *request.unexplained()})
        if operation == PROSE:
            return None
        request = replace(request, operation=operation, chance=chance)
    found = find(context, request.text, SEARCHED)
    records = records_for(context, request, found.passages)
    is_several = len({company_of(context, each) for each in records}) > 1
    is_ranked = is_several and request.operation.outer in RANKED and "year" not in request.words
    if is_several and request.operation.outer in ("change", "total", "average") and not request.years[1:]:
        raise Uncertain  # over the years, or over the companies?
    terms, unsure, outer = list[tuple[DocumentRecord, Term]](), [], request.operation.outer
    for record in records:
        try:
            outer, some = _terms(context, record, request, measures, found, is_ranked)
        except SumOfRates:
            raise
        except Uncertain:
            unsure.append(record.name)
            continue
        terms += [(record, term) for term in some]
        if some and not is_several:
            unsure = []
            break
    if unsure and (len(terms) < 1 + is_ranked):
        raise Uncertain
    if len(terms) < 1 + is_ranked:
        return None
    problem = Problem(terms, outer if is_ranked or not is_several else "", unsure, is_several)
    solve(replace(context, evidence=EvidenceList()), problem)  # units may yet forbid it
    return problem


def _may_have_rows(context: ToolContext, request: Request, is_measure: bool) -> bool:
    """Saves a search where the documents have no tables, or none with a word of the request."""
    if len(context.scope) > MOST_REPORTS:
        return True
    stemmed = set(stems(list(request.words)))
    said = set(stems([request.words[at] for at in request.unexplained()]))
    return any(
        is_measure
        or not said.isdisjoint(grid.context)
        or any(not said.isdisjoint(key) for x in (*grid.rows, *grid.columns) for key in (x.key, *aliases(x)))
        or any(row.key[1:] and stemmed.issuperset(row.key) for row in grid.rows)
        for record in context.scope
        for grid in all_grids(context, record)
    )


def _terms(
    context: ToolContext,
    record: DocumentRecord,
    request: Request,
    measures: Sequence[Mention],
    found: Found,
    is_ranked: bool,
) -> tuple[str, list[Term]]:
    """With the outer operation, which is clearer once the names are known."""
    statements, others = grids_for(context, record, found.passages)
    if not (statements or others):
        return "", []
    if measures and not _is_stated(measures[0], statements or others, statements):
        own = key_of(f"{company_of(context, record)} {context.kit.library.about(record).title or ''}")
        return request.operation.outer, _measured(request, measures, statements or others, is_ranked, own)
    if request.operation.inner in ("share", "ratio") and statements[1:]:
        statements.append(_together(statements))
    readings = [read(request, grid) for grid in (*statements, *others)]
    if found.scorer and all(each.unknown or not each.rows for each in readings):
        judges = Judges(context.kit.search.closeness, found.scorer)
        with suppress(EmbedderDown):
            readings += [read(request, grid, judges) for grid in others[:2]]
    best = max(readings, key=lambda each: each.score)
    if best.operation in (LOOK_UP, PROSE) and not is_ranked:
        return "", []
    answers = []
    for reading in readings:
        if reading.score > best.score - AS_GOOD and not reading.unknown:
            try:
                terms = terms_of(reading, is_ranked)
            except SumOfRates:
                raise
            except Uncertain:
                continue
            if reading.grid in statements:  # a note's "Revenue" may be that of a segment
                return reading.operation.outer, terms
            answers.append(terms)
    figures = {tuple(abs(x.value or 0) for term in each for x in term.cells.values()) for each in answers}
    if len(figures) == 1:
        return best.operation.outer, answers[0]
    is_look_up = best.operation.outer in ("total", "average", *RANKED) and not request.years[1:]
    is_look_up = is_look_up and not {"all", "years"} <= set(request.words)
    if not answers and (is_look_up or best.chance < SURE or not (best.rows or request.years)):
        return "", []
    raise Uncertain


def _together(statements: Sequence[Grid]) -> Grid:
    """Their usual lines, for a ratio across two of them. A cash flow's "Inventories" is only a change."""
    first: dict[tuple[str, ...], Grid] = {}
    entries = [
        each
        for grid in statements
        for each in grid.entries
        if (names := aliases(each.row)) and first.setdefault(names[0], grid) is grid
    ]
    return Grid("", entries=entries)


def _is_stated(measure: Mention, grids: Sequence[Grid], statements: Sequence[Grid]) -> bool:
    """Whether a row gives it. Some income statements call the gross profit a margin."""
    key = set(measure.headings[0].key)
    return any(
        key <= set(each.row.key) and (each.is_percent or len(statements) < 3)
        for grid in grids
        for each in grid.entries
    )


def _measured(
    request: Request, measures: Sequence[Mention], grids: Sequence[Grid], is_ranked: bool, own: Sequence[str]
) -> list[Term]:
    """`own` are the stems of the report's name."""
    outer = "" if is_ranked else request.operation.outer
    left = request.unexplained({at for each in measures for at in each.places})
    printed = {stem for grid in grids for each in grid.columns for stem in (*each.key, *grid.title)}
    dates = {stem for stem in printed if stem.isdigit() or stem in _MONTHS}
    lines = []
    if not {*own, *dates, *measures[0].headings[0].key}.issuperset(stems([request.words[at] for at in left])):
        named = {at for each in measures for at in each.places}
        rest = replace(request, words=tuple(x for at, x in enumerate(request.words) if at not in named))
        # "Revenue and operating margin" asks for a line too. Otherwise it may be a segment's, or adjusted.
        is_joined = any("and" in request.words[at - 1 : at + 2] for at in named if at)
        if outer or not is_joined or not (found := stated(rest, grids, own)) or found.missing:
            raise Uncertain
        lines = [Term.of(each) for each in found.entries]
    if outer not in ("", "average", *PAIRED, *RANKED, "total") or (measures[1:] and outer):
        raise Uncertain
    if request.chance < SURE and request.operation != Operation():
        raise Uncertain
    years = years_for(request, outer, sorted({x.year for grid in grids for x in grid.entries if x.year}))
    terms = [measured(each.headings[0], year, grids) for each in measures for year in years]
    if any(is_defined_otherwise(term, request.rest) for term in terms):
        raise Uncertain
    results = combined(outer, terms)
    return [*results, *terms] if outer == "change" else [*lines, *results]
