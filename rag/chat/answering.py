"""The usual answer: search, and have the model write from what was found while its sentences are checked."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

from rag import events
from rag.chat.queries import SearchQueries, write_queries
from rag.errors import InvalidInput, ProviderError
from rag.grounding.citations import UNFINISHED, Grounded, Grounder
from rag.grounding.claims import declines
from rag.grounding.declining import DeclineFilter
from rag.grounding.statements import split_answer
from rag.grounding.streaming import LiveCheck, final_statements
from rag.models.providers.base import ChatModel, Finish, Text, Waiting
from rag.models.providers.thinking import Retraction
from rag.retrieval.search import DEFAULT_SIZE
from rag.text.language import cannot_answer
from rag.tools import quotes
from rag.tools.base import ToolContext, ToolResult
from rag.tools.gathering.briefing import brief, searched
from rag.tools.gathering.enquiry import Enquiry
from rag.tools.prompts import Prompt
from rag.tools.search import find
from rag.types import Outcome, SearchMode, Turn

BEARS_AT_ALL = -0.12  # the strength of a search below which a model is not even asked
OUTCOMES: dict[str, Outcome] = {"complete": "answered", "truncated": "truncated", "refused": "refused"}
NOTHING_TO_SEARCH = "There is nothing to search yet. Add a document, or tick one, and ask again."
FEWER_PASSAGES = "The provider found the request too large, so it was given fewer passages."


@dataclass(frozen=True)
class SearchOptions:
    mode: SearchMode = "mix"
    passages: int | None = None  # None: what suits the provider
    multi_query: bool = False
    hyde: bool = False


async def answer_from_search(
    context: ToolContext, question: str, history: Sequence[Turn], options: SearchOptions
) -> ToolResult:
    model, queries = context.model, SearchQueries(question, history)
    if model and context.scope:
        queries = await write_queries(model, context.progress, queries, options.multi_query, options.hyde)
    size = model.limits.passages if model else options.passages or DEFAULT_SIZE
    found = await asyncio.to_thread(
        find, context, queries.query, size, options.mode, queries.history, queries.wordings
    )
    result = ToolResult(notices=[*queries.notices, *found.notices], trace=found.trace)
    if model and found.passages:
        enquiry = await asyncio.to_thread(Enquiry, context, queries.query, queries.history, found)
        if found.strength >= BEARS_AT_ALL or await asyncio.to_thread(lambda: enquiry.is_about_the_documents):
            is_fixed = options.mode != "mix" or options.passages is not None
            fit = partial(brief, context, model, question, history, found if is_fixed else enquiry)
            return await write_answer(context, model, question, fit, result)
    sources = [context.evidence.add(passage) for passage in (*found.passages, *found.further)]
    miss = await asyncio.to_thread(quotes.near_miss, question, found, sources) if found.relevant else None
    if miss or not found.relevant:
        return replace(
            result,
            sources=sources,
            answer=Grounded(cannot_answer(question) if sources else NOTHING_TO_SEARCH, []),
            outcome="not_found",
            coverage=searched(context.scope, 0) if sources else None,
            notices=[*result.notices, miss] if miss else result.notices,
        )
    with context.progress.timed("generation"):
        chosen = await asyncio.to_thread(quotes.quotes_for, found, sources)
    return replace(
        result,
        sources=sources,
        answer=quotes.as_answer(chosen, context.verify),
        coverage=searched(context.scope, len(sources)),
        notices=[*result.notices, quotes.NOTICE],
    )


async def write_answer(
    context: ToolContext,
    model: ChatModel,
    question: str,
    fit: Callable[[int], Prompt],
    result: ToolResult,
    may_inherit_citations: bool = False,
) -> ToolResult:
    """Fills in `result`. `fit` takes a budget in tokens."""

    def attempt(prompt: Prompt, *notices: str) -> Generation:
        given = replace(
            result,
            sources=prompt.sources,
            outcome="stopped",
            coverage=prompt.coverage or result.coverage,
            nearest=prompt.nearest,
            notices=[*result.notices, *prompt.notices, *notices],
            trace=result.trace.model_copy(
                update={"prompt": [{"role": x.role, "content": x.content} for x in prompt.messages]}
            ),
        )
        return Generation(context, question, given, may_inherit_citations)

    with context.progress.timed("retrieval"):
        prompt = await asyncio.to_thread(fit, model.limits.prompt_tokens)
    try:
        return await attempt(prompt).run(model, prompt)
    except ProviderError as error:
        if error.type != "too_large" or context.progress.streamed:
            raise
        try:  # waiting never helps with a request that is too large
            sent = sum(model.count_tokens(message.content) for message in prompt.messages)
            prompt = await asyncio.to_thread(fit, sent // 2)
        except InvalidInput:
            raise error from None
    return await attempt(prompt, FEWER_PASSAGES).run(model, prompt)


class Generation:
    """One streamed reply of a model."""

    def __init__(
        self, context: ToolContext, question: str, result: ToolResult, may_inherit_citations: bool
    ) -> None:
        self._context = context
        self._question = question
        self._result = result
        self._may_inherit_citations = may_inherit_citations
        self._grounder = Grounder(context.kit.checker, result.sources, question)
        self._text = ""

    async def run(self, model: ChatModel, prompt: Prompt) -> ToolResult:
        progress, verify = self._context.progress, self._context.verify
        progress.current, check = self, LiveCheck(self._grounder)
        new_filter = partial(DeclineFilter, self._question, prompt.messages[-1].content)
        declining = new_filter()
        await progress.emit(events.Sources(sources=prompt.sources))
        await progress.status("generating", f"Asking {model.model}")
        with progress.timed("generation"):
            async with aclosing(model.stream(prompt.messages)) as parts:
                async for part in parts:
                    if isinstance(part, Retraction):
                        self._text, check, declining = "", LiveCheck(self._grounder), new_filter()
                    if isinstance(part, Waiting | Finish):
                        await progress.note(part)
                    text = declining.feed(part.text) if isinstance(part, Text) else ""
                    if text := declining.finish() if isinstance(part, Finish) else text:
                        self._text += text
                        await progress.token(text)
                        if verify and (sentences := check.poll(self._text)):
                            await progress.emit(events.Verification(sentences=sentences))
                    if isinstance(part, Finish):
                        self._end(model, OUTCOMES[part.reason])
        if verify:
            await progress.status("checking", "Checking against the sources")
            with progress.timed("verification"):
                sentences = await check.finish(self._text)
            if sentences:
                await progress.emit(events.Verification(sentences=sentences))
        return await asyncio.to_thread(self.so_far)

    def so_far(self) -> ToolResult:
        result = self._result
        answer = self._grounder.ground(self._text, self._context.unchecked or UNFINISHED)
        is_declined = result.outcome == "answered" and declines(answer.sentences)
        return replace(result, answer=answer, outcome="not_found" if is_declined else result.outcome)

    def final_part(self, known: int) -> Grounded | None:
        split = final_statements if self._result.outcome == "stopped" else split_answer
        text, statements = split(self._text, self._grounder.highest)
        if len(statements) <= known:
            return None
        final = self._grounder.mend(text, statements, self._context.unchecked)
        return None if self._may_inherit_citations and is_uncited(final) else final

    def _end(self, model: ChatModel, outcome: Outcome) -> None:
        why = {
            "truncated": ["The answer reached the length limit. LLM_MAX_TOKENS raises it."],
            "refused": [f"{model.model} declined to answer."],
        }
        self._result = replace(
            self._result, outcome=outcome, notices=[*self._result.notices, *why.get(outcome, [])]
        )


def is_uncited(answer: Grounded) -> bool:
    """As a translation without marks is, which cannot be matched to its sources by its words."""
    return all(each.verdict in ("unchecked", "no_claim") and not each.citations for each in answer.sentences)
