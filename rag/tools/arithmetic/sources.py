"""The documents and the tables that a request's figures may come from."""

from collections.abc import Sequence

from rag.figures.cells import Grid, grids_in
from rag.figures.request import LONGEST, OWNER, Request
from rag.figures.words import words_of
from rag.retrieval.search import LARGEST_OUTLINED
from rag.tools.base import ToolContext
from rag.tools.figures import for_period, statements_of
from rag.tools.focus import focused
from rag.tools.search import MOST_REPORTS
from rag.types import Passage
from storage.documents import DocumentRecord
from storage.records import by_id


def names_in(context: ToolContext, question: str, text: str) -> list[str]:
    """A report's company is no row of it, and neither is one that an earlier question was about."""
    if text != question:
        context = focused(context.kit.context(context.user, context.collection), text)
    few = context.scope if len(context.scope) <= MOST_REPORTS else []
    abouts = [context.kit.library.about(each) for each in few]
    firsts = [each.names[0].split()[0] for each in abouts if each.names and each.period]
    return [*context.named_as, *firsts, *owners_in(context, text)]


def owners_in(context: ToolContext, text: str) -> list[str]:
    """As in "Acme's margin", where only the name of the one file with tables says whose it is."""
    owners = OWNER.findall(text[:LONGEST]) if len(context.scope) <= MOST_REPORTS else []
    named = [x for x in owners if any(x.lower() in words_of(each.name) for each in context.scope)]
    tabled = [each for each in (context.scope if named else ()) if all_grids(context, each)]
    if len(tabled) != 1:
        return []
    headings = (x for grid in all_grids(context, tabled[0]) for x in (*grid.rows, *grid.columns))
    own = set(words_of(tabled[0].name)).difference(*(words_of(each.text) for each in headings))
    return [each for each in named if each.lower() in own]


def records_for(context: ToolContext, request: Request, found: Sequence[Passage]) -> list[DocumentRecord]:
    """One report for each company, or else the document that the search puts first."""
    records = by_id(context.scope)
    hits = [records[hit.document_id] for hit in found if hit.document_id in records]
    first = hits[:1]
    if first and not all_grids(context, first[0]):  # a contract may only share the company's name
        first = [each for each in hits if statements_of(context, each)][:1] or first
    if len(context.scope) > MOST_REPORTS or not any(statements_of(context, each) for each in first):
        return first
    reports = [each for each in context.scope if statements_of(context, each)]
    return for_period(context, reports, " ".join(map(str, request.years[-1:])))


def all_grids(context: ToolContext, record: DocumentRecord) -> list[Grid]:
    search = context.kit.search
    if record.passages > LARGEST_OUTLINED:
        return []
    return search.of_text("grids", record.served_id, lambda: grids_in(search.passages_of(record)))


def grids_for(
    context: ToolContext, record: DocumentRecord, found: Sequence[Passage]
) -> tuple[list[Grid], list[Grid]]:
    """The financial statements, and the other tables at which the search has found something."""
    grids = all_grids(context, record)
    statements = [
        grid
        for statement in statements_of(context, record).values()
        for grid in grids
        if any(each in statement.passages for each in grid.passages)
    ]
    near = [
        grid
        for hit in found
        for grid in grids
        if hit.document_id == record.id
        and any(each.start <= hit.end + 2 and hit.start <= each.end + 2 for each in grid.passages)
    ]
    others = [grid for grid in dict.fromkeys(near or grids[:1] * (len(grids) == 1)) if grid not in statements]
    return list(dict.fromkeys(statements)), others
