"""Computes the answer to a question over the whole of a table, in a sheet or in any other document."""

import asyncio
from collections.abc import Sequence, Set
from dataclasses import asdict, dataclass, replace

from rag.errors import InvalidInput
from rag.models.providers.base import ChatModel
from rag.reading.tables.model import tables_in
from rag.retrieval.holdings import content_names, holdings_of
from rag.retrieval.naming import find_named
from rag.retrieval.ranking import Parts
from rag.retrieval.search import MAX_SIZE
from rag.text.markdown import escape
from rag.text.wording import count
from rag.text.words import FUNCTION_WORDS
from rag.tools.base import ToolContext, ToolResult, reply
from rag.tools.tables.cache import is_large, sheets_in, without_sheets
from rag.tools.tables.database import QueryFailed
from rag.tools.tables.planning import QueryPlan, compute, is_look_up, plan
from rag.tools.tables.report import Finding, notes_on, place, report, rows_read, size_note, written
from rag.tools.tables.sheets import Sheet
from rag.tools.tables.tagging import Tag, tag
from rag.tools.tables.text_to_sql import QueryWriter
from rag.types import Table, Trace
from storage.documents import DocumentRecord
from storage.records import by_id, with_ids

MOST_TABLES = 6  # documents that are typed for one question, and tables that one answer covers
MOST_RANKED = 200  # sheets
KNOWN_SHARE = 0.65  # of a question's subject words, for it to be about a sheet rather than a text
KNOWN = ("column", "name", "value", "unit", "rows")
LONG_TABLE = 15  # rows, of which a search may find only some

BY_KEYWORD = Parts(dense=False, rerank=False)

NO_SHEET = "I found no table among these documents that this could be computed from."
LOADING = "Loading all rows of {}. Later questions about it will be quicker"
BY_MODEL = "A language model wrote the query. Open the source to see whether it asks what you meant."
ONLY_LIKELY = (
    "Of {}, only those that a search for the question's words found were considered. "
    "If you mean another, name or tick it."
)


@dataclass(frozen=True)
class SheetMatch:
    record: DocumentRecord
    sheet: Sheet
    tags: list[Tag]
    plan: QueryPlan | None

    def tagged(self, *kinds: str) -> int:
        return sum(each.kind in kinds for each in self.tags)

    @property
    def unknown(self) -> list[str]:
        return [each.text for each in self.tags if each.kind == "unknown" and each.text not in FUNCTION_WORDS]

    @property
    def fit(self) -> tuple[bool, int, int, int]:
        return bool(self.plan), -len(self.unknown), -self.tagged("record"), self.tagged("name")

    @property
    def is_the_subject(self) -> bool:
        """Whether the question is about this sheet, though there are texts that it could be about."""
        if self.plan:
            return bool(self.tagged("column", "name", "value") or any(t.text == "rows" for t in self.tags))
        known = self.tagged(*KNOWN)
        return bool(self.tagged("column")) and known >= max(2, KNOWN_SHARE * (known + len(self.unknown)))


@dataclass(frozen=True)
class TableQuestion:
    thread: Sequence[str]  # a question, and what each follow-up since has changed
    candidates: Sequence[SheetMatch]  # the best first
    has_unopened: bool  # whether documents that look as good were left unopened

    @property
    def is_planned(self) -> bool:
        return bool(self.candidates and self.candidates[0].plan)


def match_tables(
    context: ToolContext,
    thread: Sequence[str],
    among_texts: bool = False,
    computes: bool = True,
    whole: Set[str] | None = None,
) -> TableQuestion:
    """The tables that a question may be about. `computes` is whether it plainly asks for a computation.

    With `whole`, the large sheets that are not in it have only their first rows.
    """
    question, cache = " ".join(thread), context.kit.sheets
    ranked = cache.ranked(context.user, likely_sheets(context, question), question)
    if among_texts:
        ranked = [each for each in ranked if each[0]] or (ranked if computes else [])
    sheets = [
        (record, sheet)
        for _, record in ranked[:MOST_TABLES]
        for sheet in (
            all_rows(context, record)
            if whole is None or record.id in whole
            else cache.first_rows(context.user, record).all()
        )
    ]
    candidates = [_match(thread, *each) for each in sheets]
    if not any(each.plan for each in candidates) and (computes or not among_texts):
        in_texts = [_match(thread, *each) for each in tables_in_texts(context, question)]
        candidates += _beyond_search(question, in_texts, bool(context.model)) if among_texts else in_texts
    has_unopened = len(ranked) > MOST_TABLES and ranked[MOST_TABLES][0] == ranked[MOST_TABLES - 1][0]
    return TableQuestion(thread, sorted(candidates, key=lambda each: each.fit, reverse=True), has_unopened)


def all_rows(context: ToolContext, record: DocumentRecord) -> list[Sheet]:
    """Says what the question waits for, if that takes long."""
    cache = context.kit.sheets
    if is_slow := is_large(record) and not cache.is_typed(record):
        context.progress.announce(LOADING.format(record.name))
    sheets = cache.sheets(context.user, record).all()
    if is_slow:
        context.progress.announce("Searching")
    return sheets


def likely_sheets(context: ToolContext, question: str) -> Sequence[DocumentRecord]:
    """Ranking reads each, so of many only those that a search by keyword or by name finds."""
    sheets = sheets_in(context.scope)
    if len(sheets) <= MOST_RANKED:
        return sheets
    ids = {each.document_id for each in context.kit.search.by_word(sheets, question, MAX_SIZE)}
    if named := find_named(question, content_names(sheets)):
        holders = holdings_of(sheets).holders
        ids.update(holders[content].id for content in sorted(named.contents)[:MOST_RANKED])
    return with_ids(sheets, ids)


def unconsidered(context: ToolContext) -> list[str]:
    """What an answer must say if `likely_sheets` has left some out."""
    sheets = len(sheets_in(context.scope))
    return [ONLY_LIKELY.format(count(sheets, "spreadsheet"))] if sheets > MOST_RANKED else []


def _match(thread: Sequence[str], record: DocumentRecord, sheet: Sheet) -> SheetMatch:
    return SheetMatch(
        record, sheet, tag(" ".join(thread), sheet, record.name), plan(thread, sheet, record.name)
    )


def tables_in_texts(context: ToolContext, question: str) -> list[tuple[DocumentRecord, Sheet]]:
    """The whole tables of which a search by keyword finds a part, so that few documents are opened."""
    texts = without_sheets(context.scope)
    found = context.kit.search.within(texts, question, MOST_TABLES, parts=BY_KEYWORD, mode="hybrid")
    sheets: dict[Sheet, DocumentRecord] = {}
    for passage in filter(lambda passage: tables_in(passage.text), found.passages):
        record = by_id(texts)[passage.document_id]
        for sheet in context.kit.sheets.sheets(context.user, record).overlapping(passage.start, passage.end):
            sheets[sheet] = record
    return [(record, sheet) for sheet, record in sheets.items()]


def _beyond_search(question: str, matches: Sequence[SheetMatch], has_model: bool) -> list[SheetMatch]:
    """A text states most of its figures, and adding up a financial statement's lines makes no sense."""
    return [
        each
        for each in matches
        if (each.plan or (has_model and each.sheet.rows >= LONG_TABLE))
        and each.tagged("column")
        and not each.sheet.is_statement
        and not is_look_up(question, each.sheet, each.record.name)
    ]


async def query_table(context: ToolContext, question: TableQuestion) -> ToolResult:
    """By SQL that Footnote plans where it understands every word, and that the model writes otherwise."""
    result = await _query(context, question)
    return replace(result, notices=[*result.notices, *unconsidered(context)])


async def _query(context: ToolContext, question: TableQuestion) -> ToolResult:
    if not question.candidates:
        return reply(NO_SHEET, "not_found")
    best, model = question.candidates[0], context.model
    if not best.plan and not model:
        return reply(_needs_a_model(best), "not_found")
    equal = [each for each in question.candidates if each.fit == best.fit]
    if len(equal) > MOST_TABLES or (
        question.has_unopened and len({each.record.id for each in equal}) == MOST_TABLES
    ):
        names = ", ".join(place(each.record, each.sheet) for each in equal[:3])
        words = f"More than {MOST_TABLES} tables fit this question, such as {names}."
        return reply(f"{escape(words)} Name or tick the one you mean.", "not_found")
    if best.plan or not model:
        return await _compute(context, equal)
    asked = ", and then instead: ".join(each.strip() for each in question.thread)
    return await _write(context, model, asked, question.candidates[:MOST_TABLES])


def _needs_a_model(best: SheetMatch) -> str:
    columns = best.sheet.columns
    unknown = ", ".join(f"“{word}”" for word in best.unknown[:4])
    measure = next((each.title for each in columns if each.is_measure), None)
    label = next((each.title for each in columns if each.cells.kind == "text" and not each.is_unique), None)
    example = (f"Total {measure}" if measure else "How many rows") + (f" by {label}" if label else "")
    return escape(
        " ".join(
            [
                "I can't compute this without a language model"
                + (f": I could not match {unknown} to the table." if unknown else "."),
                *(note for each in best.tags if each.column for note in each.column.notes),
                *best.record.warnings,
                f"The columns of {place(best.record, best.sheet)} are",
                ", ".join(each.title for each in columns[:20]) + (" and more." if columns[20:] else "."),
                f"Choose a model, or ask in those words, as in “{example}”.",
            ]
        )
    )


async def _compute(context: ToolContext, candidates: Sequence[SheetMatch]) -> ToolResult:
    findings, coverage, notices = [], [], []
    for each in candidates:
        assert each.plan
        await context.progress.status("searching", f"Computing over {each.record.name}")
        try:
            with context.progress.timed("computation"):
                done = await asyncio.to_thread(compute, each.plan)
        except QueryFailed as failure:
            raise InvalidInput(f"The computation over {each.record.name} failed. {failure}") from None
        outputs = each.plan.outputs
        titles, columns = [one.title for one in outputs], [one.column for one in outputs]
        heading = each.plan.heading + each.plan.conditions
        findings.append(
            Finding(each.record, each.sheet, each.plan.sql, done.result, heading, titles, columns)
        )
        if done.without_doubtful:
            labels = list(each.sheet.doubtful.values())
            named = (
                f"“{labels[0]}” is a summary row"
                if len(labels) == 1
                else f"{len(labels)} rows such as “{labels[0]}” are summary rows"
            )
            sql = f"-- without the rows that may be summary rows\n{each.plan.sql}"
            other = replace(findings[-1], result=done.without_doubtful, sql=sql, is_alternative=True)
            findings.append(replace(other, heading=f"if {named}, {heading}"))
        matching = f" ({done.matched:,} matching)" if each.plan.request.filters else ""
        coverage.append(f"{count(each.sheet.rows, 'row')} of {findings[-1].place}{matching}")
        notes = [*done.notes, *each.record.warnings]
        notices += [f"{findings[-1].place}: {note}" if candidates[1:] else note for note in notes]
    if candidates[1:]:
        notices.append(f"{len(candidates)} tables fit the question, so each was computed separately.")
    result = _result(context, findings, context.unchecked, coverage, notices)
    filters = [one for each in candidates if each.plan for one in each.plan.request.filters]
    keys = [one.words for one in filters if one.is_choice and one.column.is_key]
    if len(keys) == len(filters) > 0 and all(each.is_empty for each in findings):
        return replace(reply(escape(f"There is no row where {keys[0]}."), "not_found"), trace=result.trace)
    return result


async def _write(
    context: ToolContext, model: ChatModel, question: str, candidates: Sequence[SheetMatch]
) -> ToolResult:
    writer = await asyncio.to_thread(
        QueryWriter, model, question, [(c.record.name, c.sheet) for c in candidates]
    )
    with context.progress.timed("generation"):
        await writer.run(context.progress)
    queries = [writer.sql] if writer.result or writer.failure else []
    trace = Trace(queries=queries, prompt=[asdict(message) for message in writer.messages])
    if writer.result is None:
        words = f"{model.model} found nothing in the tables to compute this from."
        if writer.failure:
            words = f"{model.model} could not write a query that works, so I have no result. {writer.failure}"
        return replace(reply(escape(words), "not_found"), trace=trace)
    used = [(each.record, each.sheet) for each in candidates if each.sheet in writer.used.values()]
    notices = [
        f"{model.model} wrote the query, which is shown in the source.",
        *([f"It assumed: {writer.assumed.rstrip('.')}."] if writer.assumed else []),
        *notes_on(used, writer.sql),
    ]
    finding = written(used, writer.sql, writer.result)
    return replace(_result(context, [finding], BY_MODEL, rows_read(used), notices), trace=trace)


def _result(
    context: ToolContext,
    findings: Sequence[Finding],
    doubt: str | None,
    coverage: list[str],
    notices: list[str],
) -> ToolResult:
    notices += [note for each in findings for note in size_note(each.result)]
    answer = report(findings, doubt, context.evidence)
    return ToolResult(
        list(context.evidence),
        answer,
        coverage=f"Computed over {'; '.join(coverage)}.",
        notices=notices,
        table=_joined(findings),
        value=None if findings[1:] else findings[0].value,
        trace=Trace(queries=[each.sql for each in findings]),
    )


def _joined(findings: Sequence[Finding]) -> Table | None:
    """None if the results have different columns."""
    first, findings = findings[0].table, [each for each in findings if not each.is_alternative]
    if len(findings) == 1:
        return first
    if any(list(each.titles) != first.columns for each in findings):
        return None
    rows = [[each.place, *row] for each in findings for row in each.table.rows]
    return Table(
        columns=["Table", *first.columns], rows=rows, query=";\n".join(each.sql for each in findings)
    )
