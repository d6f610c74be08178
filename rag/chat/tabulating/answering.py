"""Fills a planned table row by row, picks and sorts its rows, and says what they come to."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from rag.chat.redaction import SOME_WITHDRAWN
from rag.chat.tabulating.asking import can_plan, judged, reworded
from rag.chat.tabulating.conditions import Condition, Order, Plan, combined
from rag.chat.tabulating.layout import Line, as_table, origin_of, stands, with_lead
from rag.chat.tabulating.leads import lead
from rag.chat.tabulating.measures import sizes
from rag.errors import ProviderError
from rag.events import Event, Status
from rag.grids.columns import MOST_COLUMNS
from rag.grids.estimating import Work, estimate
from rag.grids.filling import fill
from rag.grids.planning import rows_at_once
from rag.grids.service import MOST_ROWS as MOST_GRID_ROWS
from rag.grids.types import Cell, Estimate
from rag.grids.values import NOT_FOUND
from rag.models.providers.faults import BadJson
from rag.text.markdown import escape
from rag.text.wording import count
from rag.tools.base import Progress, ToolContext, ToolResult, reply
from rag.types import Column, Passage, Trace
from storage.documents import DocumentRecord
from storage.records import by_id, readable

MOST_ROWS, MOST_CELLS, MOST_CALLS, MOST_SECONDS = 100, 600, 120, 900  # of an answer in the chat
NOTABLE_SECONDS = 10

MEANING = f"“{NOT_FOUND}” means that nothing on the point was found there. Unusual wording can be missed."
NO_MODEL = "No language model was used: the values were read from your documents on this computer."
NONE_LEFT = "The documents of that table have been unticked or removed. Ask the question again."
UNCLEAR = (
    "I cannot tell what to look for, so I have left the table as it is. Name a column or a point, as in "
    "“only those with a fee over $5,000” or “which expires first?”."
)
TOO_LARGE_FOR_A_GRID = (
    "That means going through {}, so I have read none of them. "
    f"The chat takes {MOST_ROWS} at once, and a grid {MOST_GRID_ROWS:,}. "
    "Tick fewer, name those that you mean, or ask about the subject itself to get the best passages."
)
TOO_LARGE = (
    "That is too much for an answer in the chat, so I have read none of the {}. {} "
    "Open it as a grid, which can be stopped and resumed, or tick fewer documents."
)


async def tabulate(
    context: ToolContext, request: str, plan: Plan, otherwise: Callable[[], Awaitable[ToolResult]] | None
) -> ToolResult:
    """`otherwise` answers if a model says that no table can."""
    model, notices = context.model, list[str]()
    if len(plan.lines) > MOST_GRID_ROWS:
        return reply(TOO_LARGE_FOR_A_GRID.format(count(len(plan.lines), "document")), "not_found")
    if model and can_plan(model) and plan.columns[plan.kept :]:
        await context.progress.status("searching", f"Asking {model.model} for the table's columns")
        try:
            with context.progress.timed("rewriting"):
                better = await reworded(model, context.progress, request, plan)
        except BadJson as error:
            better, notices = plan, [f"The columns are in your own words. {error.message}"]
        if not better and otherwise:
            return replace(await otherwise(), route="search")
        plan = better or plan
    if plan.is_unclear:
        return reply(UNCLEAR, "not_found")
    if len(plan.columns) > MOST_COLUMNS:
        return reply(f"A table may have {MOST_COLUMNS} columns at most. Ask for fewer.", "not_found")

    records = by_id(context.ticked or context.scope)
    held = [(x, record) for x in plan.lines if (record := records.get(x.origin.document_id))]
    if not held:
        return reply(NONE_LEFT, "not_found")
    notices += [SOME_WITHDRAWN] * (len(held) < len(plan.lines))
    plan.lines = [_current(*each) for each in held]
    work = [(records[each.origin.document_id], plan.columns[len(each.cells) :]) for each in plan.lines]
    cost = await asyncio.to_thread(estimate, context, work)
    if _is_too_large(context, cost, len(work)):
        words = TOO_LARGE.format(count(len(work), "document"), cost.summary)
        table = as_table(plan.columns, [Line(each.origin) for each in plan.lines], context.evidence).table
        return replace(reply(words, "not_found"), table=table, notices=notices)

    given = await _fill(context, plan, work, cost) if cost.cells else []
    result = await _concluded(context, plan, is_read=bool(cost.cells))
    for passage in given:  # last, so that the cited ones have the low numbers
        context.evidence.add(passage)
    return replace(result, sources=list(context.evidence), nearest=[], notices=[*notices, *result.notices])


async def _fill(context: ToolContext, plan: Plan, work: Work, cost: Estimate) -> list[Passage]:
    """Shows the plan's lines as they get their cells. Gives what a model was shown."""
    progress, lines, given = context.progress, plan.lines, list[Passage]()
    forecast = cost.summary if cost.calls > 1 or (cost.seconds or 0) >= NOTABLE_SECONDS else ""
    is_stand_in = _is_stand_in(context, plan)
    async with aclosing(_rows(context, work, given)) as rows:
        for done, line in enumerate(lines, 1):
            said = f"Reading {line.origin.document} ({done} of {len(lines)}). {forecast}"
            await progress.status("searching", said.strip())
            lines[done - 1] = _without_details(plan, replace(line, cells=[*line.cells, *await anext(rows)]))
            so_far = _shown(context, plan, [*lines[:done], *(Line(each.origin) for each in lines[done:])])
            read = f"Read {done} of {count(len(lines), 'document')}."
            await progress.show(replace(so_far, outcome="stopped", coverage=read, is_stand_in=is_stand_in))
    return given


async def _concluded(context: ToolContext, plan: Plan, is_read: bool) -> ToolResult:
    progress, lines, kept, notices = context.progress, plan.lines, plan.kept, list[str]()
    if plan.conditions:
        verdicts = [await _verdicts(context, plan, each, notices) for each in plan.conditions]
        matches = (combined(own, plan.needs_all) for own in zip(*verdicts, strict=True))
        lines = [replace(line, matches=each) for line, each in zip(lines, matches, strict=True)]
    lines = _sorted(plan.columns, plan.order, lines) if plan.order else lines
    words = lead(plan, lines)
    if is_read and not _is_stand_in(context, plan):
        result = with_lead(_shown(context, plan, lines), words, is_first=False)
    else:
        if is_read:  # for those who only read tokens
            await progress.token(f"\n\n{escape(words)}")
        chosen = _chosen(lines, may_filter=bool(kept)) if plan.conditions else lines
        result = with_lead(_shown(context, plan, chosen), words)

    cells = [cell for line in lines for cell in line.cells[kept:]]
    notices += [NO_MODEL] * (is_read and not context.model)
    notices += [MEANING] * any(each.state == "not_found" for each in cells)
    notices += dict.fromkeys(each.reason for each in cells if each.state == "failed" and each.reason)
    coverage = _coverage(len(lines), cells) if is_read else "Worked from the last answer's table."
    if not kept and (others := len(readable(context.scope)) - len(lines)) > 0:
        coverage += f" Left out {count(others, 'other document')}, going by kind, title and name."
    coverage += " It has only the rows that were picked before." * plan.is_filtered
    is_found = kept or any(each.state == "filled" for each in cells)
    return replace(
        result, outcome="answered" if is_found else "not_found", coverage=coverage, notices=notices
    )


def _is_stand_in(context: ToolContext, plan: Plan) -> bool:
    """The sentence goes above the rows at the end. A reader that cannot unsay gets it below, if they stay."""
    return context.progress.may_unsay or bool(plan.order or (plan.kept and plan.conditions))


def _shown(context: ToolContext, plan: Plan, lines: Sequence[Line]) -> ToolResult:
    is_filtered = plan.is_filtered or len(lines) < len(plan.lines)
    result = as_table(plan.columns, lines, context.evidence, plan.quoted, context.unchecked, is_filtered)
    return replace(result, trace=Trace(queries=[each.question for each in plan.columns[plan.kept :]]))


def _current(line: Line, record: DocumentRecord) -> Line:
    """A document that has changed is read again."""
    is_same = line.origin.version == record.sha256
    return replace(line, origin=origin_of(record), cells=line.cells if is_same else ())


def _is_too_large(context: ToolContext, cost: Estimate, rows: int) -> bool:
    a_day = context.model and context.model.limits.tokens_a_day
    is_slow = cost.calls > MOST_CALLS or (cost.seconds or 0) > MOST_SECONDS
    return rows > MOST_ROWS or cost.cells > MOST_CELLS or is_slow or bool(a_day and cost.tokens > a_day)


async def _rows(context: ToolContext, work: Work, given: list[Passage]) -> AsyncGenerator[list[Cell], None]:
    """In the order of the work. What a model is shown goes into `given`."""
    progress, ahead = context.progress, rows_at_once(context.model)

    async def only_waits(event: Event) -> None:  # any other status would take the estimate's place
        if isinstance(event, Status) and event.stage == "waiting":
            await progress.emit(event)

    context = replace(context, progress=Progress(only_waits))
    context.progress.usage, context.progress.on_given = progress.usage, given.extend
    tasks: list[asyncio.Task[list[Cell]]] = []
    try:
        for place in range(len(work)):
            tasks += [asyncio.create_task(_row(context, *each)) for each in work[len(tasks) : place + ahead]]
            with progress.timed("generation"):
                row = await tasks[place]
            yield row
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _row(context: ToolContext, record: DocumentRecord, columns: Sequence[Column]) -> list[Cell]:
    if not columns:
        return []
    async with aclosing(fill(context, record, columns)) as filled:
        cells = {place: cell async for place, cell in filled}
    return [cells[place] for place in range(len(columns))]


def _without_details(plan: Plan, line: Line) -> Line:
    """A court is no answer to "Which arbitrate, and before what body?"."""
    asked = [(each, line.cells[each.column]) for each in plan.conditions]
    if any(cell.state == "filled" and each.test(cell) is not False for each, cell in asked):
        return line
    blank = [Cell(state="not_found") if at in plan.details else cell for at, cell in enumerate(line.cells)]
    return replace(line, cells=blank)


async def _verdicts(
    context: ToolContext, plan: Plan, condition: Condition, notices: list[str]
) -> list[bool | None]:
    """A row without a value is no match, and no mismatch."""
    model, cells = context.model, [each.cells[condition.column] for each in plan.lines]
    if condition.needs_knowledge and model and can_plan(model):
        await context.progress.status("generating", f"Asking {model.model} which rows fit")
        try:
            found = await judged(
                model, context.progress, plan.columns[condition.column], condition.words, cells
            )
            notices.append(f"{model.model} judged which rows fit, from their values and quotes.")
            return found
        except ProviderError as error:
            notices.append(f"The rows were judged without the model. {error.message}")
    return [condition.test(each) if stands(each) else None for each in cells]


def _sorted(columns: Sequence[Column], order: Order, lines: Sequence[Line]) -> list[Line]:
    """Each currency or unit by itself. What cannot be compared comes last, whichever the direction."""
    cells = [each.cells[order.column] for each in lines]
    texts = {at: (each.value or "").casefold() for at, each in enumerate(cells) if each.state == "filled"}
    kinds: Sequence[Mapping[int, Any]] = sizes(columns[order.column], cells) or [texts]
    known = [at for own in kinds for at in sorted(own, key=own.__getitem__, reverse=order.descending)]
    return [lines[at] for at in dict.fromkeys([*known, *range(len(lines))])]


def _chosen(lines: Sequence[Line], may_filter: bool) -> list[Line]:
    """Matches first. Of an earlier table, the rows that are known not to match are left out."""
    ranked = sorted(lines, key=lambda each: (True, None, False).index(each.matches))
    return (
        [each for each in ranked if each.matches is not False] if may_filter and ranked[0].matches else ranked
    )


def _coverage(documents: int, cells: Sequence[Cell]) -> str:
    """With what every "Not found" has in common, if they do."""
    said = {each.coverage for each in cells if each.state == "not_found" and each.coverage}
    own = f" Where nothing was found: {said.pop()}" if len(said) == 1 else ""
    return f"Asked each of {count(documents, 'document')} separately.{own}"
