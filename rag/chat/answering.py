"""The usual answer: search, and then quote what was found or have the model work from it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from rag.chat.generation import write_answer
from rag.chat.queries import SearchQueries, write_queries
from rag.chat.research import NO_TOOLS, Research, ToolsRefused
from rag.grounding.citations import Grounded
from rag.library.origins import without_saved_answers
from rag.models.providers.base import ChatModel
from rag.pictures.looking import Look, with_looks
from rag.retrieval.search import DEFAULT_SIZE, Found
from rag.text.language import cannot_answer
from rag.text.markdown import escape
from rag.tools import quotes
from rag.tools.base import ToolContext, ToolResult, reply
from rag.tools.documents import still_being_read
from rag.tools.gathering.briefing import brief, searched
from rag.tools.gathering.enquiry import Enquiry
from rag.tools.prompts import INSTRUCTIONS, Prompt
from rag.tools.search import find
from rag.tools.summaries.parts import why_unread
from rag.tools.summaries.subjects import Portion
from rag.tools.tables.cache import without_sheets
from rag.types import SearchMode, Turn

BEARS_AT_ALL = -0.12  # the strength of a search below which a model is not even asked
AS_GOOD = 4.0  # how far the cross-encoder may put a passage below the best, if it is said to bear too
NEEDS_WRITING = "This needs writing, which takes a language model. Without one I can only quote."
NONE_BEARS = "I found no passage that bears on it."
NOT_READ_YET = "The documents are still being read. Ask again in a moment."
NOTHING_TO_SEARCH = "There is nothing to search yet. Add a document, or tick one, and ask again."


@dataclass(frozen=True)
class SearchOptions:
    mode: SearchMode = "mix"
    passages: int | None = None  # None: what suits the provider
    multi_query: bool = False
    hyde: bool = False


async def answer_from_search(
    context: ToolContext,
    question: str,
    history: Sequence[Turn],
    options: SearchOptions,
    looks: Sequence[Look] = (),
) -> ToolResult:
    """`looks` are the pictures that the model is to be sent."""
    model = context.model
    originals = without_saved_answers(context.scope)
    if not model and 0 < len(originals) < len(context.scope):
        # A saved answer fits its question best, and would be quoted in place of what it was written from.
        first = await answer_from_search(replace(context, scope=originals), question, history, options)
        if first.outcome != "not_found":
            return first
    queries, found, result = await _search(context, question, history, options)
    result = replace(result, pictures=[look.source for look in looks])
    if model and (found.passages or looks):
        enquiry = await asyncio.to_thread(Enquiry, context, queries.query, queries.history, found)
        if (
            looks
            or found.strength >= BEARS_AT_ALL
            or await asyncio.to_thread(lambda: enquiry.is_about_the_documents)
        ):
            is_fixed = options.mode != "mix" or options.passages is not None or not found.passages
            briefed = partial(brief, context, model, question, history, found if is_fixed else enquiry)

            def fit(instructions: str, preface: str, budget: int) -> Prompt:
                return with_looks(model, looks, partial(briefed, instructions, preface), budget)

            if context.researches:
                try:
                    return await Research(context, model, question, history, fit, looks).run(result)
                except ToolsRefused:
                    result = replace(result, notices=[*result.notices, NO_TOOLS])
            return await write_answer(context, model, question, partial(fit, INSTRUCTIONS, ""), result)
    sources = [context.evidence.add(passage) for passage in (*found.passages, *found.further)]
    if not sources:
        return replace(result, answer=Grounded(_nothing_in(context), []), outcome="not_found")
    if model:
        return replace(
            result,
            sources=sources,
            answer=Grounded(cannot_answer(question), []),
            outcome="not_found",
            coverage=searched(context.scope, 0),
        )
    with context.progress.timed("generation"):
        quoted = await asyncio.to_thread(
            quotes.answer, quotes.Asked(context, question, history, found, sources)
        )
    return replace(quoted, notices=[*result.notices, *quoted.notices], trace=found.trace)


def passages_to_write_from(
    context: ToolContext, request: str, history: Sequence[Turn], options: SearchOptions
) -> ToolResult:
    """For a request that needs writing, when there is no model: quotes would pass for what was asked."""
    found = find(context, request, options.passages or DEFAULT_SIZE, options.mode, history, ())
    if not found.passages:
        return reply(_nothing_in(context), "not_found")
    bears = found.strength >= BEARS_AT_ALL or context.focus or len(context.scope) == 1
    passages = found.passages if bears else []
    if found.scorer and passages:
        fits = found.scorer(request, [passage.text for passage in passages])
        passages = [each for each, fit in zip(passages, fits, strict=True) if fit >= max(fits) - AS_GOOD]
    return replace(
        reply(NEEDS_WRITING if bears else f"{NEEDS_WRITING} {NONE_BEARS}", "not_found"),
        sources=[context.evidence.add(passage) for passage in passages],
        needs_model=True,
        coverage=searched(context.scope, 0),
        notices=found.notices,
        trace=found.trace,
    )


async def research_sheets(
    context: ToolContext, model: ChatModel, question: str, history: Sequence[Turn], options: SearchOptions
) -> ToolResult:
    """Sheets are left to the model's queries, or it would add up the rows that it was given."""
    texts = without_sheets(context.scope)
    context = replace(context, scope=texts, ticked=context.ticked or context.scope, focus=())
    _, found, result = await _search(context, question, history, options)
    fit = partial(brief, context, model, question, history, found)
    return await Research(context, model, question, history, fit).run(result)


async def _search(
    context: ToolContext, question: str, history: Sequence[Turn], options: SearchOptions
) -> tuple[SearchQueries, Found, ToolResult]:
    model, queries = context.model, SearchQueries(question, history)
    if model and context.scope:
        queries = await write_queries(model, context.progress, queries, options.multi_query, options.hyde)
    size = model.limits.passages if model else options.passages or DEFAULT_SIZE
    found = await asyncio.to_thread(
        find, context, queries.query, size, options.mode, queries.history, queries.wordings
    )
    return queries, found, ToolResult(notices=[*queries.notices, *found.notices], trace=found.trace)


def _nothing_in(context: ToolContext) -> str:
    if not context.focus:
        return NOT_READ_YET if still_being_read(context.scope) else NOTHING_TO_SEARCH
    return escape(f"There is nothing to search: {why_unread([Portion(each) for each in context.focus])}")
