"""Chooses how a question is answered. Each route is a plan of one step: a tool, with its arguments."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from rag.chat import pictures, requests, surveying
from rag.chat.answering import SearchOptions, answer_from_search, passages_to_write_from, research_sheets
from rag.chat.research import NO_TOOLS, ToolsRefused
from rag.chat.rework import rework
from rag.chat.tabulating import follow_ups, reading
from rag.chat.tabulating.answering import MOST_ROWS, tabulate
from rag.chat.tabulating.conditions import Plan
from rag.models.encoders.scheduling import at_length
from rag.retrieval.glossary import needs_of
from rag.retrieval.intents import REWORK, SMALL_TALK, Intent
from rag.retrieval.provisions import asks_only_for_parts, references_in
from rag.text.markdown import escape
from rag.tools.arithmetic import SumOfRates, Uncertain, problem_of, solve
from rag.tools.base import ToolContext, ToolResult, reply
from rag.tools.cards.making import cards_on, make_cards
from rag.tools.documents import still_being_read
from rag.tools.focus import kinds_of, without_names
from rag.tools.quotes.cells.figures import are_stated
from rag.tools.quotes.units.named import is_to_be_shown
from rag.tools.summaries.outline import outline
from rag.tools.summaries.parts import without_archives
from rag.tools.summaries.subjects import MOST_OPENED, Portion, Subjects, Unclear
from rag.tools.summaries.summarise import summarise
from rag.tools.tables.cache import is_sheet, large_sheets_in, without_sheets
from rag.tools.tables.choosing import table_question
from rag.tools.tables.phrases import follow_up
from rag.tools.tables.query import query_table
from rag.types import Outcome, Route, Turn
from storage.records import readable, with_ids

FEW_DOCUMENTS = 12
FEW_CALLS = 6

NOTHING_TO = "There is nothing to {} yet. Add a document, or tick one, and ask again."
WHICH_TO_OUTLINE = "Which document do you mean? Name it, or tick it."
WHICH_TO_SUMMARISE = "Which document do you mean? Name it or tick it, or ask about “all documents”."
NO_SUCH_PART = "“{}” was not found in the ticked documents. Ask for an outline to see their parts."
TOO_MANY_TO_STUDY = f"Cards are made for up to {MOST_OPENED} documents at once. Name one, or tick fewer."
ALL_OF_THEM = "No document or section was named, so this covers all of them."
NOT_IN_TABLES = "The model found nothing in the tables to compute this from, so the texts were searched."
NOT_CALCULATED = "Nothing was calculated, since it is not certain which cells are meant."
ONLY_QUOTED = f"{NOT_CALCULATED} Any figure here is only quoted."
NO_SUM_OF_RATES = (
    "Nothing was calculated, since percentages of several years do not add up. Ask for their average."
)
NAME_THE_CELLS = f"{NOT_CALCULATED} Name the rows and the years as the table does."
TOO_FEW_TO_COMPARE = "A comparison needs at least two documents. Tick those you want."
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
    keeps_focus: bool = True  # False if it has chosen its documents by itself


def plan(context: ToolContext, request: ChatRequest) -> AnswerPlan:
    """The first route that fits, unless the user has chosen one. It calls no language model."""
    intent = context.kit.intents.of(request.text)
    if request.route == "cards" or (intent.kind == "cards" and not request.route):
        return AnswerPlan("cards", _cards(context, request, intent), still_being_read(context.scope))
    if intent.kind in SMALL_TALK:
        return AnswerPlan("chat", _say(requests.reply_to(intent)))
    if request.route in (None, "compare") and (
        table := follow_ups.follow_up(context, request.text, request.history, intent)
    ):
        return AnswerPlan("compare", _tabulate(context, request, table), still_being_read(context.scope))
    if not request.route and (survey := _survey(context, request, intent)):
        return survey
    if request.route in (None, "search") and intent.kind != "catalog":
        search = partial(answer_from_search, context, request.text, request.history, request.options)
        if step := pictures.step_for(context, request.text, request.history, intent, search):
            return AnswerPlan("search", step, still_being_read(context.scope))
    if _lacks_a_writer(context, request, intent):
        passages = partial(passages_to_write_from, context, request.text, request.history, request.options)
        return AnswerPlan("search", partial(asyncio.to_thread, passages), still_being_read(context.scope))
    is_quoted_whole = not (context.model or request.route) and is_to_be_shown(request.text)
    doubt = None
    for route, step_for in ROUTES.items():
        if route in ("outline", "summary") and is_quoted_whole:
            continue
        if route == "table" and doubt and not _is_for_a_sheet(context, request):
            continue  # a document's table has the words, so another's columns are no help
        try:
            if request.route in (None, route) and (step := step_for(context, request, intent)):
                return AnswerPlan(route, step, still_being_read(context.scope))
        except SumOfRates:
            doubt = NO_SUM_OF_RATES
            break
        except Uncertain:
            doubt = ONLY_QUOTED
    notice = " ".join(filter(None, [doubt, still_being_read(context.scope)]))
    return AnswerPlan("search", _search(context, request), notice or None)


def _lacks_a_writer(context: ToolContext, request: ChatRequest, intent: Intent) -> bool:
    """Choosing a way gets quotes all the same. Another form of the last answer is for `rework` to refuse."""
    if context.model or request.route or not intent.needs_writing or reading.is_a_check(request.text):
        return False
    return not (intent.kind in REWORK and request.history)


def _is_for_a_sheet(context: ToolContext, request: ChatRequest) -> bool:
    query = table_question(context, request.text, request.history)
    return query is not None and (query.is_planned or query.candidates[0].is_the_subject)


def _search(context: ToolContext, request: ChatRequest) -> Step:
    async def step() -> ToolResult:
        result = await answer_from_search(context, request.text, request.history, request.options)
        intent = await asyncio.to_thread(context.kit.intents.of, request.text)
        return surveying.as_partial(context, result) if intent.survey else result

    return step


def _survey(context: ToolContext, request: ChatRequest, intent: Intent) -> AnswerPlan | None:
    """What the list of documents or the keyword index answers exactly, however many there are."""
    ticked = replace(context, scope=context.ticked or context.scope)
    if intent.survey == "mentions" and surveying.is_one_phrase(intent.sought):
        before, _, after = request.text.rpartition(intent.sought)
        chosen = surveying.choose(ticked, f"{before} {after}")
    elif intent.survey == "inventory" and intent.kind != "catalog":
        chosen = surveying.choose(surveying.whole_collection(context), request.text)
    else:
        return None
    if chosen.unused or not without_sheets(chosen.records) or _is_for_a_sheet(context, request):
        return None
    # A table also finds what is said in other words, so it is better where there is time for one.
    is_small = len(ticked.scope) <= MOST_ROWS
    if is_small and _compare(context, request, intent):
        return None
    if intent.survey == "inventory":
        return AnswerPlan(
            "catalog", partial(asyncio.to_thread, surveying.listed, context, chosen), None, False
        )
    found = surveying.find_mentions(context, chosen, intent.sought)
    if not found.total and (is_small or not found.is_complete):
        return None
    step = partial(asyncio.to_thread, surveying.mentioned, context, found)
    return AnswerPlan("search", step, still_being_read(ticked.scope), keeps_focus=False)


def _rework(context: ToolContext, request: ChatRequest, intent: Intent) -> Step | None:
    if intent.kind == "summary" and _subjects(context, request.history).is_last_answer(intent.subject):
        return partial(rework, context, request.text, request.history, "shorter")
    if not request.route:
        if not (request.history and intent.kind in REWORK):
            return None
        computed = follow_up(request.text) and table_question(context, request.text, request.history)
        if computed and computed.is_planned:
            return None  # "In French" may name a value in the sheet
    form = "reword" if requests.counts_words(request.text) else intent.kind
    return partial(rework, context, request.text, request.history, form)


def _catalog(context: ToolContext, request: ChatRequest, intent: Intent) -> Step | None:
    if intent.kind != "catalog" and not request.route:
        return None
    chosen = surveying.for_a_list(context, request.text, intent)
    return partial(asyncio.to_thread, surveying.listed, context, chosen)


def _outline(context: ToolContext, request: ChatRequest, intent: Intent) -> Step | None:
    asked = requests.subject_of(request.text, intent) if intent.kind == "outline" else None
    if asked is None and not request.route:
        return None
    subject = (intent.subject or request.text) if asked is None else asked
    # An answer has no chapters, so without a subject the documents are meant.
    subjects = _subjects(context, request.history if subject else ())
    try:
        portions = subjects.find(subject)
    except Unclear as unclear:
        return _ask_which(context, request, unclear, WHICH_TO_OUTLINE)
    if portions is None and not request.route:
        return None
    portions = without_archives(portions or [Portion(each) for each in context.scope], context.scope)
    if not portions:
        return _say(NOTHING_TO.format("outline"), "not_found")
    if len(portions) > MOST_OPENED:
        return _say(WHICH_TO_OUTLINE)
    return _of(subjects, portions, partial(asyncio.to_thread, outline, context, portions))


def _summary(context: ToolContext, request: ChatRequest, intent: Intent) -> Step | None:
    asked = requests.subject_of(request.text, intent) if intent.kind == "summary" else None
    bare = without_names(context, request.text)
    is_a_clause = references_in(bare, is_question=True) and asks_only_for_parts(
        bare
    )  # "What does 12(b) say?"
    if (asked is None or is_a_clause) and not request.route:
        return None
    try:
        subjects = _subjects(context, () if request.route else request.history)
        named = subjects.find(request.text if asked is None else asked)
    except Unclear as unclear:
        return _ask_which(context, request, unclear, WHICH_TO_SUMMARISE)
    if named is None and not request.route:
        return None
    portions = without_archives(
        [Portion(each) for each in context.scope] if named is None else named, context.scope
    )
    if not portions:
        return _say(NOTHING_TO.format("summarise"), "not_found")
    is_of_each = (asked or "").lower().startswith(("each", "every ")) and 1 < len(portions) <= FEW_DOCUMENTS
    is_one_call = (is_of_each or _is_short_thread(context, portions)) and not subjects.notices
    if is_one_call and context.model and not request.route:
        return None  # it takes one call, in which the model sees the request itself
    wish = requests.SummaryWish()
    if asked is not None:
        wish = requests.summary_wish(request.text, asked, intent.language)

    async def step() -> ToolResult:
        result = await summarise(context, portions, wish.sentences, wish.language, request.is_repeat)
        return result if named else replace(result, notices=[ALL_OF_THEM, *result.notices])

    return _of(subjects, portions, step)


def _cards(context: ToolContext, request: ChatRequest, intent: Intent) -> Step:
    subject, wanted = requests.cards_wish(request.text, intent)
    subjects = _subjects(context, request.history)
    try:
        portions = subjects.find(subject)
    except Unclear as unclear:
        return _say(_with_options(WHICH_TO_SUMMARISE, unclear))
    if portions is None and context.scope:
        if requests.names_a_part(subject):
            return _say(escape(NO_SUCH_PART.format(subject)), "not_found")
        return partial(cards_on, context, subject, wanted)
    if not (portions := without_archives(portions or [], context.scope)):
        return _say(NOTHING_TO.format("study"), "not_found")
    if len(portions) > MOST_OPENED:
        return _say(TOO_MANY_TO_STUDY)
    return _of(subjects, portions, partial(make_cards, context, portions, wanted))


def _of(subjects: Subjects, portions: Sequence[Portion], step: Step) -> Step:
    async def run() -> ToolResult:
        with at_length():
            result = await step()
        notices = [*result.notices, *subjects.notices]
        return replace(result, read={each.record.id for each in portions}, notices=notices)

    return run


def _with_options(words: str, unclear: Unclear) -> str:
    """Only for a kind of document, and only a few: the others are in the list of documents."""
    options = readable(unclear.options)
    if not (unclear.has_kind and 0 < len(options) <= FEW_DOCUMENTS):
        return words
    return "\n".join([words, "", *(f"- {escape(each.name)}" for each in options)])


def _is_short_thread(context: ToolContext, portions: Sequence[Portion]) -> bool:
    if not 1 < sum(each.record.passages for each in portions) <= FEW_CALLS:
        return False
    threads = {context.kit.library.about(each.record).thread for each in portions}
    return len(threads) == 1 and None not in threads


def _ask_which(context: ToolContext, request: ChatRequest, unclear: Unclear, words: str) -> Step | None:
    """A model may make something of "the contract", but nothing can be searched for "this file"."""
    is_for_the_model = context.model and unclear.has_kind and not request.route
    return None if is_for_the_model else _say(_with_options(words, unclear))


def _calculate(context: ToolContext, request: ChatRequest, intent: Intent) -> Step | None:
    """Raises `Uncertain`, so that what is quoted instead does not pass for the result."""
    if request.route:
        with suppress(Uncertain):
            if problem := problem_of(context, request.text, request.history):
                return partial(asyncio.to_thread, solve, context, problem)
        return _say(NAME_THE_CELLS, "not_found")
    if context.model or (large_sheets_in(context.scope) and _is_planned_for_a_sheet(context, request)):
        return None  # looking for single cells in it would take longer than the query
    problem = problem_of(context, request.text, request.history)
    if not problem or _is_planned_for_a_sheet(context, request):
        return None
    return partial(asyncio.to_thread, solve, context, problem)


def _is_planned_for_a_sheet(context: ToolContext, request: ChatRequest) -> bool:
    query = table_question(context, request.text, request.history)
    return bool(query and query.is_planned and is_sheet(query.candidates[0].record))


def _table(context: ToolContext, request: ChatRequest, intent: Intent) -> Step | None:
    question = table_question(context, request.text, request.history, bool(request.route))
    if question is None:
        return None
    # Without the sheets, or the model would add up the rows that it was given.
    texts = without_sheets(readable(context.scope))

    async def step() -> ToolResult:
        if not (context.researches and (model := context.model)):
            return await in_one_step()
        try:
            return await research_sheets(context, model, request.text, request.history, request.options)
        except ToolsRefused:
            result = await in_one_step()
            return replace(result, notices=[*result.notices, NO_TOOLS])

    async def in_one_step() -> ToolResult:
        result = await query_table(context, question)
        is_declined = result.trace.prompt and not result.trace.queries
        if request.route or not (is_declined and texts):
            return result
        found = await _search(replace(context, scope=texts, researches=False), request)()
        return replace(found, notices=[NOT_IN_TABLES, *found.notices])

    return step


def _compare(context: ToolContext, request: ChatRequest, intent: Intent) -> Step | None:
    table = reading.new_table(context, request.text, intent, bool(request.route))
    if table is None:
        return None
    if request.route and len(table.lines) < 2:
        return _say(TOO_FEW_TO_COMPARE, "not_found")
    if not request.route and _is_for_a_search(context, request, intent, table):
        return None
    return _tabulate(context, request, table) if table.columns else _say(WHAT_TO_COMPARE)


def _is_for_a_search(context: ToolContext, request: ChatRequest, intent: Intent, table: Plan) -> bool:
    """Statements are read better as tables, and a model can write and calculate as no cell can."""
    ids = {each.origin.document_id for each in table.lines}
    meant = replace(context, scope=with_ids(context.scope, ids))
    if context.model and (not table.columns or needs_of(request.text).is_computed):
        return True
    if context.model and intent.needs_writing and not reading.is_a_check(request.text):
        return True
    if table.order and all("report" in kinds_of(context, each) for each in meant.scope):
        return True
    return are_stated(meant, request.text, request.history)


def _tabulate(context: ToolContext, request: ChatRequest, table: Plan) -> Step:
    otherwise = None if request.route else _search(context, request)

    async def step() -> ToolResult:
        with at_length():
            return await tabulate(context, request.text, table, otherwise)

    return step


# In the order in which they are tried. What none of them takes is searched for.
ROUTES: dict[Route, Callable[[ToolContext, ChatRequest, Intent], Step | None]] = {
    "rework": _rework,
    "catalog": _catalog,
    "outline": _outline,
    "summary": _summary,
    "calculate": _calculate,
    "table": _table,
    "compare": _compare,
}


def _say(text: str, outcome: Outcome = "answered") -> Step:
    async def step() -> ToolResult:
        return reply(text, outcome)

    return step


def _subjects(context: ToolContext, history: Sequence[Turn]) -> Subjects:
    return Subjects(context.kit.library, context.user, context.scope, history, context.named_as)
