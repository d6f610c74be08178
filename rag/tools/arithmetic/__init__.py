"""The common arithmetic over a document's tables, with no language model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from rag.errors import EmbedderDown
from rag.figures.cells import Grid, grids_in
from rag.figures.measures import aliases, is_defined_otherwise, measured, measures_in
from rag.figures.naming import Judges, Mention
from rag.figures.operations import LOOK_UP, PROSE, Operation, operation_of
from rag.figures.request import LONGEST, OWNER, Request, request_of
from rag.figures.selecting import SURE, read, terms_of
from rag.figures.terms import PAIRED, RANKED, SumOfRates, Term, Uncertain, combined, years_for
from rag.figures.words import MONTHS, key_of, words_of
from rag.retrieval.search import LARGEST_OUTLINED, Found
from rag.text.words import stems
from rag.tools.arithmetic.report import Problem, company_of, solve
from rag.tools.base import EvidenceList, ToolContext
from rag.tools.figures import for_period, statements_of
from rag.tools.focus import focused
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
    request = request_of(question, history, lambda text: [*context.named_as, *_owners(context, text)])
    if request.operation == PROSE and request.chance > SURE:
        return None
    if request.operation in (LOOK_UP, PROSE) and not measures_in(request.words):
        return None
    request = request_of(question, history, cache(partial(_names, context, question)))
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
    records = _records(context, request, found)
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
        for grid in _all_grids(context, record)
    )


def _names(context: ToolContext, question: str, text: str) -> list[str]:
    """A report's company is no row of it, and neither is one that an earlier question was about."""
    if text != question:
        context = focused(context.kit.context(context.user, context.collection), text)
    few = context.scope if len(context.scope) <= MOST_REPORTS else []
    abouts = [context.kit.library.about(each) for each in few]
    firsts = [each.names[0].split()[0] for each in abouts if each.names and each.period]
    return [*context.named_as, *firsts, *_owners(context, text)]


def _owners(context: ToolContext, text: str) -> list[str]:
    """As in "Acme's margin", where only the name of the one file with tables says whose it is."""
    owners = OWNER.findall(text[:LONGEST]) if len(context.scope) <= MOST_REPORTS else []
    named = [x for x in owners if any(x.lower() in words_of(each.name) for each in context.scope)]
    tabled = [each for each in context.scope if named and _all_grids(context, each)]
    if len(tabled) != 1:
        return []
    headings = (x for grid in _all_grids(context, tabled[0]) for x in (*grid.rows, *grid.columns))
    own = set(words_of(tabled[0].name)).difference(*(words_of(each.text) for each in headings))
    return [each for each in named if each.lower() in own]


def _records(context: ToolContext, request: Request, found: Found) -> list[DocumentRecord]:
    """One report for each company, or else the document that the search puts first."""
    hits = [each for hit in found.passages for each in context.scope if each.id == hit.document_id]
    first = hits[:1]
    if first and not _all_grids(context, first[0]):  # a contract may only share the company's name
        first = [each for each in hits if statements_of(context, each)][:1] or first
    if len(context.scope) > MOST_REPORTS or not any(statements_of(context, each) for each in first):
        return first
    reports = [each for each in context.scope if statements_of(context, each)]
    return for_period(context, reports, " ".join(map(str, request.years[-1:])))


def _terms(
    context: ToolContext,
    record: DocumentRecord,
    request: Request,
    measures: Sequence[Mention],
    found: Found,
    is_ranked: bool,
) -> tuple[str, list[Term]]:
    """With the outer operation, which is clearer once the names are known."""
    statements, others = _grids(context, record, found)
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


def _all_grids(context: ToolContext, record: DocumentRecord) -> list[Grid]:
    search = context.kit.search
    if record.passages > LARGEST_OUTLINED:
        return []
    return search.remembered(("grids", record.served_id), lambda: grids_in(search.passages_of(record)))


def _grids(context: ToolContext, record: DocumentRecord, found: Found) -> tuple[list[Grid], list[Grid]]:
    """The financial statements, and the other tables at which the search has found something."""
    grids = _all_grids(context, record)
    statements = [
        grid
        for statement in statements_of(context, record).values()
        for grid in grids
        if any(each in statement.passages for each in grid.passages)
    ]
    near = [
        grid
        for hit in found.passages
        for grid in grids
        if hit.document_id == record.id
        and any(each.start <= hit.end + 2 and hit.start <= each.end + 2 for each in grid.passages)
    ]
    others = [grid for grid in dict.fromkeys(near or grids[:1] * (len(grids) == 1)) if grid not in statements]
    return list(dict.fromkeys(statements)), others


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
    if not {*own, *dates, *measures[0].headings[0].key}.issuperset(stems([request.words[at] for at in left])):
        raise Uncertain  # it may be that of a segment, or an adjusted one
    if outer not in ("", "average", *PAIRED, *RANKED, "total") or (measures[1:] and outer):
        raise Uncertain
    if request.chance < SURE and request.operation != Operation():
        raise Uncertain
    years = years_for(request, outer, sorted({x.year for grid in grids for x in grid.entries if x.year}))
    terms = [measured(each.headings[0], year, grids) for each in measures for year in years]
    if any(is_defined_otherwise(term, request.rest) for term in terms):
        raise Uncertain
    results = combined(outer, terms)
    return [*results, *terms] if outer == "change" else results
