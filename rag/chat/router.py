"""Chooses how a question is answered. Each route is a plan of one step: a tool, with its arguments."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rag.chat import requests
from rag.chat.answering import SearchOptions, answer_from_search
from rag.chat.requests import read_comparison
from rag.chat.rework import rework
from rag.library.documents import public_status
from rag.text.markdown import escape
from rag.text.wording import count
from rag.tools.base import ToolContext, ToolResult, reply
from rag.tools.documents import list_documents
from rag.tools.extract import compare
from rag.tools.summaries.outline import outline
from rag.tools.summaries.parts import without_archives
from rag.tools.summaries.subjects import MOST_OPENED, Portion, Subjects, Unclear
from rag.tools.summaries.summarise import summarise
from rag.tools.tables import phrases
from rag.tools.tables.cache import is_sheet
from rag.tools.tables.planning import is_look_up, names_a_total
from rag.tools.tables.query import TableQuestion, match_tables, query_table
from rag.tools.tables.tagging import tag
from rag.types import Message, Outcome, Route, Turn
from storage.documents import DocumentRecord

MOST_COMPARED = 50  # documents
MOST_FOLLOW_UPS = 8  # of a question about a sheet

NOTHING_TO = "There is nothing to {} yet. Add a document, or tick one, and ask again."
WHICH_TO_OUTLINE = "Which document do you mean? Name it, or tick it."
WHICH_TO_SUMMARISE = "Which document do you mean? Name it or tick it, or ask about “all documents”."
ALL_OF_THEM = "No document or section was named, so this covers all of them."
WHAT_TO_COMPARE = (
    "What should I compare? Name a point or two, as in “Compare the notice periods in these contracts”."
)

Step = Callable[[], Awaitable[ToolResult]]


@dataclass(frozen=True)
class ChatRequest:
    text: str
    history: Sequence[Turn]  # `Message`s, with their answers, if the conversation is stored
    options: SearchOptions
    route: Route | None = None  # chosen by the user: it answers, or says why it cannot
    is_repeat: bool = False  # Regenerate: nothing cached may be given again


@dataclass(frozen=True)
class AnswerPlan:
    route: str
    run: Step
    notice: str | None = None


def plan(context: ToolContext, request: ChatRequest) -> AnswerPlan:
    """The first route that fits, unless the user has chosen one. It calls no language model."""
    if greeting := requests.greeting_for(request.text):
        return AnswerPlan("chat", _say(greeting))
    for route, step_for in ROUTES.items():
        if request.route in (None, route) and (step := step_for(context, request)):
            return AnswerPlan(route, step, _unread(context.scope))
    step = partial(answer_from_search, context, request.text, request.history, request.options)
    return AnswerPlan("search", step, _unread(context.scope))


def _rework(context: ToolContext, request: ChatRequest) -> Step | None:
    if request.route or (request.history and requests.rework_request(request.text)):
        return partial(rework, context, request.text, request.history)
    return None


def _catalog(context: ToolContext, request: ChatRequest) -> Step | None:
    asked = requests.catalog_request(request.text)
    if asked or request.route:
        return partial(asyncio.to_thread, _list_collection, context, asked.subject if asked else "")
    return None


def _outline(context: ToolContext, request: ChatRequest) -> Step | None:
    asked = requests.outline_request(request.text)
    if not (asked or request.route):
        return None
    subject = asked.subject if asked else request.text
    try:  # an answer has no chapters, so without a subject the documents are meant
        portions = _subjects(context, request.history if subject else ()).find(subject)
    except Unclear:
        return _say(WHICH_TO_OUTLINE)
    if portions is None and not request.route:
        return None
    portions = without_archives(portions or [Portion(each) for each in context.scope], context.scope)
    if not portions:
        return _say(NOTHING_TO.format("outline"), "not_found")
    if len(portions) > MOST_OPENED:
        return _say(WHICH_TO_OUTLINE)
    return partial(asyncio.to_thread, outline, context, portions)


def _summary(context: ToolContext, request: ChatRequest) -> Step | None:
    asked = requests.summary_request(request.text)
    if not (asked or request.route):
        return None
    wish = asked or requests.SubjectRequest(request.text)
    try:
        named = _subjects(context, () if request.route else request.history).find(wish.subject)
    except Unclear:
        return _say(WHICH_TO_SUMMARISE)
    if named is None and not request.route:
        return None
    portions = without_archives(
        [Portion(each) for each in context.scope] if named is None else named, context.scope
    )
    if not portions:
        return _say(NOTHING_TO.format("summarise"), "not_found")

    async def step() -> ToolResult:
        result = await summarise(context, portions, wish.sentences, wish.language, request.is_repeat)
        return result if named else replace(result, notices=[ALL_OF_THEM, *result.notices])

    return step


def _table(context: ToolContext, request: ChatRequest) -> Step | None:
    sheets, thread = sum(map(is_sheet, context.scope)), _thread(request)
    if not (request.route or (phrases.may_be_a_query if sheets else phrases.asks_to_compute)(thread[0])):
        return None
    among_texts = not request.route and sum(each.passages > 0 for each in context.scope) > sheets
    question = match_tables(context, thread, among_texts)
    if len(thread) > 1 and not question.is_planned and phrases.asks_to_compute(request.text):
        alone = match_tables(context, [request.text], among_texts)
        question = alone if alone.is_planned else question
    return partial(query_table, context, question) if request.route or _is_for_tables(question) else None


def _compare(context: ToolContext, request: ChatRequest) -> Step | None:
    asked = read_comparison(
        request.text, [each for each in context.scope if each.passages], bool(request.route)
    )
    if asked is None:
        return None
    if not 1 < (size := len(asked.documents)) <= MOST_COMPARED:
        words = f"I can compare from 2 to {MOST_COMPARED} documents, not {size:,}. Tick those you want."
        return _say(words, "not_found")
    return partial(compare, context, asked.documents, asked.topics) if asked.topics else _say(WHAT_TO_COMPARE)


# In the order in which they are tried. What none of them takes is searched for.
ROUTES: dict[Route, Callable[[ToolContext, ChatRequest], Step | None]] = {
    "rework": _rework,
    "catalog": _catalog,
    "outline": _outline,
    "summary": _summary,
    "table": _table,
    "compare": _compare,
}


def _say(text: str, outcome: Outcome = "answered") -> Step:
    async def step() -> ToolResult:
        return reply(text, outcome)

    return step


def _subjects(context: ToolContext, history: Sequence[Turn]) -> Subjects:
    return Subjects(context.kit.library, context.user, context.scope, history)


def _unread(scope: Sequence[DocumentRecord]) -> str | None:
    names = [
        record.name for record in scope if record.status in ("queued", "reading", "scanning") or record.scans
    ]
    if not names:
        return None
    subject = f"{names[0]} is" if len(names) == 1 else f"{len(names):,} documents are"
    return f"{subject} still being read, so there may be more to find in a moment."


def _list_collection(context: ToolContext, file_type: str) -> ToolResult:
    """All of it, ticked or not."""
    records = list_documents(context.kit.context(context.user, context.collection), file_type=file_type)
    noun = f"{file_type.upper()} file" if file_type else "document"
    place = f"“{context.kit.library.collection_name(context.collection)}”"
    if not records:
        return reply(escape(f"There are no {noun}s in {place}."))
    ticked = {record.id for record in context.scope}
    lines = [_catalog_line(record, record.id in ticked) for record in records]
    text = "\n".join([escape(f"{place} has {count(len(records), noun)}:"), "", *lines])
    return replace(reply(text), coverage=f"Listed every {noun} in the collection.")


def _catalog_line(record: DocumentRecord, is_searched: bool) -> str:
    remarks = [count(record.pages, "page")] if record.pages else []
    status = public_status(record)
    if status in ("queued", "reading"):
        remarks.append("still being read")
    if not is_searched:
        remarks.append("not ticked")
    if status == "failed":
        kept = " The earlier version is searched." if record.passages else ""
        remarks.append(f"**failed**: {escape(' '.join((record.error or '').split()))}{kept}")
    return f"- {escape(record.name)}" + (f" — {', '.join(remarks)}" if remarks else "")


def _thread(request: ChatRequest) -> list[str]:
    """The last question that stood alone, and what each follow-up since has changed."""
    changes: list[str] = []
    question = request.text
    for turn in reversed(request.history[-2 * MOST_FOLLOW_UPS :]):
        change = phrases.follow_up(question)
        if change is None or (isinstance(turn, Message) and turn.answer and turn.answer.route != "table"):
            break
        if turn.role == "user":
            question, changes = turn.content, [change, *changes]
    return [question, *changes] if phrases.may_be_a_query(question) else [request.text]


def _is_for_tables(matched: TableQuestion) -> bool:
    if not matched.candidates:
        return False
    best, thread, question = matched.candidates[0], matched.thread, " ".join(matched.thread)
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
