"""A figure of a period: from a report's financial statements, or else from a table with years."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from rag.errors import InvalidInput
from rag.figures.cells import Entry
from rag.figures.looking_up import Stated, asks_for_a_figure, is_idle, stated
from rag.figures.operations import EARLIER, LOOK_UP, operation_of
from rag.figures.request import LONGEST, OWNER, Request, request_of
from rag.figures.words import key_of
from rag.library.documents import to_passage
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.model import tables_in
from rag.text.markdown import escape
from rag.tools.arithmetic.report import company_of
from rag.tools.arithmetic.sources import all_grids, grids_for, names_in, records_for
from rag.tools.base import ToolContext, ToolResult
from rag.tools.calculation import Cell, figure_at
from rag.tools.figures import statements_of
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote
from rag.tools.search import MOST_REPORTS
from rag.types import Passage, Source, Turn
from storage.documents import DocumentRecord

AS_GOOD = 0.25  # two tables whose scores are this near must agree
DISAGREE = "Several tables have such a row, and their figures differ."

Named = tuple[DocumentRecord, Entry, str]


def are_stated(context: ToolContext, question: str, history: Sequence[Turn]) -> bool:
    """Whether each document's statements have what is asked, so that nothing need be extracted."""
    request = _request(context, question, history)
    return bool(request and all(_in_statements(context, each, request) for each in context.scope))


def of_a_period(asked: Asked) -> ToolResult | None:
    context, hits = asked.context, asked.found.passages
    if not (request := _request(context, asked.question, asked.history)):
        return None
    found, notices = list[Named](), list[str]()
    records = records_for(context, request, hits)
    for record in records:
        own = _in_statements(context, record, request)
        others = [] if own and own.entries else _in_other_tables(context, record, request, hits)
        if len({tuple(abs(x.value or 0) for x in each.entries) for each in others}) > 1:
            nearest = [_source(context, record, each.entries[0]) for each in others[:3]]
            return None if records[1:] else asked.unsure(nearest, DISAGREE)
        if best := next(iter(others), own):
            found += [(record, each, _name(each, best)) for each in best.entries]
            notices += [f"{record.name} has no such figure for {year}." for year in best.missing]
        elif records[1:]:
            notices.append(f"No row of {record.name} is certain to be the one that is meant.")
    if found:
        return _answer(asked, found, notices)
    is_uncovered = any(each.endswith(f"{year}.") for each in notices for year in request.years)
    elsewhere = (each.text for each in hits if all(each.document_id != record.id for record in records))
    if (is_uncovered or (request.back and notices)) and not any(
        str(year) in text for text in elsewhere for year in request.years
    ):
        return asked.absent(*notices)
    return _of_a_stranger(asked, request, records)


def _of_a_stranger(asked: Asked, request: Request, records: Sequence[DocumentRecord]) -> ToolResult | None:
    """A line of the statements of a company that has no report here must not get another's."""
    context, owners = asked.context, OWNER.findall(asked.question[:LONGEST])
    if context.named_as or not owners or not records:
        return None
    statements, _ = grids_for(context, records[0], ())
    if not stated(request, statements, key_of(owners[0])):
        return None
    return asked.unsure(asked.hits[:3], f"No financial statement here is that of {owners[0]}.")


def _request(context: ToolContext, question: str, history: Sequence[Turn]) -> Request | None:
    names = cache(partial(names_in, context, question))
    request = request_of(question, history, names)
    if not asks_for_a_figure(request) or (request.is_settled and request.operation != LOOK_UP):
        return None
    own = request_of(question, (), names).words
    if not all(is_idle(word) or word in request.words for word in own) and operation_of(own)[0] != EARLIER:
        return None  # it follows on, but not only with another year or company
    is_a_definition = request.words[:2] in (("what", "is"), ("what", "are")) and "the" not in request.words
    return None if is_a_definition and not (request.years or context.named_as) else request


def _own(context: ToolContext, record: DocumentRecord) -> tuple[str, ...]:
    """The stems of its name, and of the names of the reports that it may be set beside."""
    few = context.scope if len(context.scope) <= MOST_REPORTS else []
    reports = [record, *(each for each in few if statements_of(context, each))]
    return key_of(" ".join(company_of(context, each) for each in reports))


def _in_statements(context: ToolContext, record: DocumentRecord, request: Request) -> Stated | None:
    statements, _ = grids_for(context, record, ())
    return stated(request, statements, _own(context, record)) if statements else None


def _in_other_tables(
    context: ToolContext, record: DocumentRecord, request: Request, hits: Sequence[Passage]
) -> list[Stated]:
    """Those that fit best. Without a year, a row's name may as well be what the text is asked about."""
    statements, near = grids_for(context, record, hits)
    if not (request.years or request.back or "how" in request.words):
        return []
    own = _own(context, record)
    said = set(key_of(" ".join(word for word in request.words if not is_idle(word)))).difference(own)
    tables = [x for x in all_grids(context, record) if x not in statements] if request.years else near
    fitting = (stated(request, [grid], own) for grid in tables if len(said - grid.vocabulary) <= 1)
    found = [each for each in fitting if each and each.entries]
    best = max((each.score - len(each.missing) for each in found), default=0)
    return [each for each in found if each.score - len(each.missing) > best - AS_GOOD]


def _name(entry: Entry, among: Stated) -> str:
    """With its section, if that is what told the table from others."""
    section = entry.passage.section.rpartition(SECTION_SEPARATOR)[2]
    telling = among.told_by.intersection(key_of(section)) - entry.row.extras
    is_told = telling and not section.isupper()
    return f"{entry.row.text} ({section})" if is_told else entry.row.shown


def _source(context: ToolContext, record: DocumentRecord, entry: Entry) -> Source:
    return context.evidence.add(to_passage(entry.passage, record))


def _answer(asked: Asked, found: Sequence[Named], notices: list[str]) -> ToolResult:
    context = asked.context
    is_several = len({company_of(context, record) for record, _, _ in found}) > 1 or notices
    quotes, lines = dict[tuple[int, int], Quote](), list[tuple[str, str, int]]()
    for record, entry, name in found:
        source = _source(context, record, entry)
        quote = _row(source, entry)
        quotes[source.n, quote.start] = quote
        title = [company_of(context, record) if is_several else "", name, entry.period]
        lines.append((", ".join(filter(None, title)), _amount(source, entry), source.n))
    result = asked.answered(list(quotes.values()), None, *notices)
    head = "\n".join(f"{'- ' * bool(lines[1:])}{escape(x)}: **{escape(y)}** [{n}]" for x, y, n in lines)
    value = "; ".join(f"{title}: {amount}" for title, amount, _ in lines) if lines[1:] else lines[0][1]
    shift = len(head) + 2
    sentences = [
        x.model_copy(update={"start": x.start + shift, "end": x.end + shift}) for x in result.answer.sentences
    ]
    answer = replace(result.answer, text=f"{head}\n\n{result.answer.text}", sentences=sentences)
    return replace(result, answer=answer, value=value)


def _row(source: Source, entry: Entry) -> Quote:
    for table in tables_in(source.text):
        for row in table.rows:
            if row.start <= entry.span[0] < row.end:
                return Quote(source, row.start, row.end, table.say(row))
    return Quote(source, *entry.span)


def _amount(source: Source, entry: Entry) -> str:
    """With the unit and the scale that its table states."""
    with suppress(InvalidInput):  # a dash
        return figure_at(Cell(source, *entry.span, is_size=entry.is_size)).shown
    return source.text[slice(*entry.span)]
