"""Computes the answer over the whole of a sheet."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import asdict, dataclass

from rag import events
from rag.chat.asking import Asking, Steps, say, saying, telling
from rag.chat.draft import Draft
from rag.errors import InvalidInput
from rag.grounding.citations import NOT_ASKED
from rag.library.documents import Library
from rag.library.ingestion.indexer import Indexer
from rag.models.providers.base import ChatModel
from rag.text.markdown import escape
from rag.text.wording import count
from rag.text.words import FUNCTION_WORDS
from rag.tools.tables import phrases
from rag.tools.tables.database import MOST_ROWS, QueryFailed
from rag.tools.tables.planning import Plan, compute, is_look_up, names_a_total, plan
from rag.tools.tables.report import SHOWN_ROWS, Finding, place, report
from rag.tools.tables.sheets import Sheet
from rag.tools.tables.shelf import Shelf, is_sheet
from rag.tools.tables.tagging import Tag, tag
from rag.tools.tables.writing import Writing
from rag.types import Message, Route, Table
from storage.documents import DocumentRecord

MOST_TABLES = 6  # documents that are typed for one question, and tables that one answer covers
MOST_FOLLOW_UPS = 8
KNOWN_SHARE = 0.65  # of a question's subject words, for it to be about a sheet rather than a text

NO_SHEET = "There is no spreadsheet or CSV file with a table among these documents."
BY_MODEL = "A language model wrote the query. Open the source to see whether it asks what you meant."


@dataclass(frozen=True)
class _Candidate:
    record: DocumentRecord
    sheet: Sheet
    tags: list[Tag]
    plan: Plan | None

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
        known = self.tagged("column", "name", "value", "unit", "rows")
        return bool(self.tagged("column")) and known >= max(2, KNOWN_SHARE * (known + len(self.unknown)))


class Tabulating:
    route: Route = "table"

    def __init__(self, library: Library, indexer: Indexer) -> None:
        self.shelf = Shelf(library)
        indexer.on_change(self.shelf.sweep)

    def take(self, asking: Asking, insist: bool) -> Steps | None:
        draft, records = asking.draft, list(filter(is_sheet, asking.scope))
        if not records:
            return saying(draft, NO_SHEET, "not_found") if insist else None
        thread = _thread(asking)
        if not (insist or phrases.may_be_a_query(thread[0])):
            return None
        has_texts = sum(each.passages > 0 for each in asking.scope) > len(records)
        candidates, unopened = self._candidates(asking, records, thread, has_texts and not insist)
        if (
            len(thread) > 1
            and not (candidates and candidates[0].plan)
            and phrases.asks_to_compute(asking.text)
        ):
            alone = self._candidates(asking, records, [asking.text], has_texts and not insist)
            if alone[0] and alone[0][0].plan:
                thread, (candidates, unopened) = [asking.text], alone
        if not candidates:
            return saying(draft, NO_SHEET, "not_found") if insist else None
        best, question = candidates[0], " ".join(thread)
        equal = [each for each in candidates if each.fit == best.fit]
        if not insist and not _is_for_tables(best, thread):
            return None
        if not best.plan and not asking.model:
            return saying(draft, _needs_a_model(best), "not_found")
        if len(equal) > MOST_TABLES or (unopened and len({each.record.id for each in equal}) == MOST_TABLES):
            names = ", ".join(place(each.record, each.sheet) for each in equal[:3])
            words = f"More than {MOST_TABLES} tables fit this question, such as {names}."
            return saying(draft, f"{escape(words)} Name or tick the one you mean.", "not_found")
        if best.plan or not asking.model:
            return _compute(draft, equal)
        question = ", and then instead: ".join(each.strip() for each in thread) if thread[1:] else question
        return _write(draft, asking.model, question, candidates[:MOST_TABLES])

    def _candidates(
        self, asking: Asking, records: Sequence[DocumentRecord], thread: Sequence[str], is_mixed: bool
    ) -> tuple[list[_Candidate], bool]:
        """The best first, and whether documents that look as good were left unopened."""
        question = " ".join(thread)
        ranked = self.shelf.ranked(asking.user, records, question)
        if is_mixed and "rows" not in question.lower():
            ranked = [each for each in ranked if each[0]]
        candidates = [
            _Candidate(record, sheet, tag(question, sheet, record.name), plan(thread, sheet, record.name))
            for _, record in ranked[:MOST_TABLES]
            for sheet in self.shelf.sheets(asking.user, record)
        ]
        candidates = [each for each in candidates if each.is_the_subject or not is_mixed]
        unopened = len(ranked) > MOST_TABLES and ranked[MOST_TABLES][0] == ranked[MOST_TABLES - 1][0]
        return sorted(candidates, key=lambda each: each.fit, reverse=True), unopened


def _thread(asking: Asking) -> list[str]:
    """The last question that stood alone, and what each follow-up since has changed."""
    changes: list[str] = []
    question = asking.text
    for turn in reversed(asking.history[-2 * MOST_FOLLOW_UPS :]):
        change = phrases.follow_up(question)
        if change is None or (isinstance(turn, Message) and turn.answer and turn.answer.route != "table"):
            break
        if turn.role == "user":
            question, changes = turn.content, [change, *changes]
    return [question, *changes] if phrases.may_be_a_query(question) else [asking.text]


def _is_for_tables(best: _Candidate, thread: Sequence[str]) -> bool:
    question = " ".join(thread)
    if best.plan:
        return not names_a_total(question, best.sheet)
    changes = [each for change in thread[1:] for each in tag(change, best.sheet, best.record.name)]
    if changes and all(each.kind == "unknown" for each in changes) and len(changes) > 2:
        return False  # "And who signed the lease?"
    if best.sheet.has_prose and not best.is_the_subject:
        return False  # the answer to "How many days of leave do I get?" may be written in a cell
    if not (best.tagged("column", "rows") or phrases.asks_for_a_figure(question)):
        return False
    return phrases.asks_to_compute(question) and not is_look_up(question, best.sheet, best.record.name)


def _needs_a_model(best: _Candidate) -> str:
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


async def _compute(draft: Draft, candidates: Sequence[_Candidate]) -> Steps:
    findings, coverage = [], []
    for each in candidates:
        assert each.plan
        yield events.Status(stage="searching", message=f"Computing over {each.record.name}")
        try:
            with draft.timed("computation"):
                done = await asyncio.to_thread(compute, each.plan)
        except QueryFailed as failure:
            raise InvalidInput(f"The computation over {each.record.name} failed. {failure}") from None
        outputs = each.plan.outputs
        titles, columns = [one.title for one in outputs], [one.column for one in outputs]
        heading = each.plan.heading + each.plan.conditions
        findings.append(
            Finding(each.record, each.sheet, each.plan.sql, done.result, heading, titles, columns)
        )
        matching = f" ({done.matched:,} matching)" if each.plan.request.filters else ""
        coverage.append(f"{count(each.sheet.rows, 'row')} of {findings[-1].place}{matching}")
        notes = [*done.notes, *each.record.warnings]
        draft.notices += [f"{findings[-1].place}: {note}" if candidates[1:] else note for note in notes]
    if candidates[1:]:
        draft.notices.append(f"{len(candidates)} tables fit the question, so each was computed separately.")
    draft.coverage = f"Computed over {'; '.join(coverage)}."
    async for event in _tell(draft, findings, None if draft.verify else NOT_ASKED):
        yield event


async def _write(draft: Draft, model: ChatModel, question: str, candidates: Sequence[_Candidate]) -> Steps:
    writing = await asyncio.to_thread(
        Writing, model, question, [(c.record.name, c.sheet) for c in candidates]
    )
    with draft.timed("generation"):
        async with aclosing(writing.steps(draft)) as steps:
            async for status in steps:
                yield status
    draft.trace.prompt = [asdict(message) for message in writing.messages]
    if writing.result is None:
        words = f"{model.model} found nothing in the tables to compute this from."
        if writing.failure:
            words = (
                f"{model.model} could not write a query that works, so I have no result. {writing.failure}"
            )
            draft.trace.queries = [writing.sql]
        yield say(draft, escape(words), "not_found")
        return
    used = [each for each in candidates if each.sheet in writing.used.values()]
    columns = {column.name: column for each in used for column in each.sheet.columns}
    origins = [columns.get(name) for name in writing.result["columns"]]
    titles = [
        one.title if one else name for one, name in zip(origins, writing.result["columns"], strict=True)
    ]
    covered = (f"{count(each.sheet.rows, 'row')} of {place(each.record, each.sheet)}" for each in used)
    draft.coverage = f"Computed over {'; '.join(covered)}."
    draft.notices.append(f"{model.model} wrote the query, which is shown in the source.")
    draft.notices += [f"It assumed: {writing.assumed.rstrip('.')}."] if writing.assumed else []
    draft.notices += [note for each in used for note in (*each.sheet.notes, *each.record.warnings)]
    draft.notices += [
        note for name, one in columns.items() if name in writing.sql.lower() for note in one.notes
    ]
    finding = Finding(used[0].record, used[0].sheet, writing.sql, writing.result, "result", titles, origins)
    async for event in _tell(draft, [finding], BY_MODEL):
        yield event


async def _tell(draft: Draft, findings: Sequence[Finding], doubt: str | None) -> Steps:
    sources, grounded = report(findings, doubt)
    draft.cite_from(sources)
    draft.trace.queries = [each.sql for each in findings]
    draft.table = _joined(findings)
    for each in findings:
        if (size := len(each.result["rows"])) > SHOWN_ROWS:
            whole = f"more than {MOST_ROWS:,}" if each.result["cut"] else f"{size:,}"
            draft.notices.append(f"The result has {whole} rows, of which the first {SHOWN_ROWS} are shown.")
    async for event in telling(draft, grounded):
        yield event


def _joined(findings: Sequence[Finding]) -> Table | None:
    """None if the results have different columns."""
    first = findings[0].table
    if len(findings) == 1:
        return first
    if any(list(each.titles) != first.columns for each in findings):
        return None
    rows = [[each.place, *row] for each in findings for row in each.table.rows]
    return Table(
        columns=["Table", *first.columns], rows=rows, query=";\n".join(each.sql for each in findings)
    )
