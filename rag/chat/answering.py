"""The usual answer: search, and have the model write from what was found while its sentences are checked."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import asdict, dataclass, replace
from functools import partial

from rag import events
from rag.chat.queries import SearchQueries, write_queries
from rag.errors import InvalidInput, ProviderError
from rag.grounding.citations import UNFINISHED, Grounded, Grounder
from rag.grounding.claims import declines
from rag.grounding.statements import split_answer
from rag.grounding.streaming import LiveCheck, final_statements
from rag.models.providers.base import ChatModel, Finish, Text, Waiting
from rag.models.providers.thinking import Retraction
from rag.retrieval.links import REFERRED_TO
from rag.retrieval.search import DEFAULT_SIZE
from rag.text.language import cannot_answer
from rag.text.tokens import count_tokens
from rag.text.wording import count
from rag.tools import quotes
from rag.tools.base import ToolContext, ToolResult
from rag.tools.prompts import Prompt, build_prompt
from rag.tools.search import search
from rag.types import Outcome, SearchMode, Source, Turn
from storage.documents import DocumentRecord

CHARACTERS_A_TOKEN = 2  # of passages, in a prompt that holds more than them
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
    room = CHARACTERS_A_TOKEN * model.limits.prompt_tokens if model else None
    results = await asyncio.to_thread(
        search, context, queries.query, size, options.mode, queries.history, queries.wordings, room
    )
    found, sources = results.found, results.sources
    result = ToolResult(sources, notices=[*queries.notices, *results.notices], trace=results.trace)
    miss = None
    if found.relevant and not model:
        miss = await asyncio.to_thread(quotes.near_miss, question, found, sources)
    if miss or not found.relevant:
        return replace(
            result,
            answer=Grounded(cannot_answer(question) if sources else NOTHING_TO_SEARCH, []),
            outcome="not_found",
            coverage=_coverage(context.scope, 0) if sources else None,
            notices=[*result.notices, miss] if miss else result.notices,
        )
    if model:
        fit = partial(build_prompt, question, _links_early(sources), history)
        return await write_answer(context, model, question, fit, result, partial(_coverage, context.scope))
    with context.progress.timed("generation"):
        chosen = await asyncio.to_thread(quotes.quotes_for, found, sources)
    return replace(
        result,
        answer=quotes.as_answer(chosen, context.verify),
        coverage=_coverage(context.scope, len(sources)),
        notices=[*result.notices, quotes.NOTICE],
    )


async def write_answer(
    context: ToolContext,
    model: ChatModel,
    question: str,
    fit: Callable[[int], Prompt],
    result: ToolResult,
    coverage: Callable[[int], str],
    may_inherit_citations: bool = False,
) -> ToolResult:
    """Fills in `result`. `fit` takes a budget in tokens, and `coverage` the number of sources that fitted."""

    def attempt(prompt: Prompt, *notices: str) -> Generation:
        given = replace(
            result,
            sources=prompt.sources,
            outcome="stopped",
            coverage=coverage(len(prompt.sources)),
            notices=[*result.notices, *notices],
            trace=result.trace.model_copy(update={"prompt": [asdict(each) for each in prompt.messages]}),
        )
        return Generation(context, question, given, may_inherit_citations)

    prompt = fit(model.limits.prompt_tokens)
    try:
        return await attempt(prompt).run(model, prompt)
    except ProviderError as error:
        if error.type != "too_large" or context.progress.streamed:
            raise
        try:  # waiting never helps with a request that is too large
            prompt = fit(sum(count_tokens(message.content) for message in prompt.messages) // 2)
        except InvalidInput:
            raise error from None
    return await attempt(prompt, FEWER_PASSAGES).run(model, prompt)


class Generation:
    """One streamed reply of a model."""

    def __init__(
        self, context: ToolContext, question: str, result: ToolResult, may_inherit_citations: bool
    ) -> None:
        self._context = context
        self._result = result
        self._may_inherit_citations = may_inherit_citations
        self._grounder = Grounder(context.kit.checker, result.sources, question)
        self._text = ""

    async def run(self, model: ChatModel, prompt: Prompt) -> ToolResult:
        progress, verify = self._context.progress, self._context.verify
        progress.current, check = self, LiveCheck(self._grounder)
        await progress.emit(events.Sources(sources=prompt.sources))
        await progress.status("generating", f"Asking {model.model}")
        with progress.timed("generation"):
            async with aclosing(model.stream(prompt.messages)) as parts:
                async for part in parts:
                    if isinstance(part, Retraction):
                        self._text, check = "", LiveCheck(self._grounder)
                    if isinstance(part, Text):
                        self._text += part.text
                        await progress.token(part.text)
                        if verify and (sentences := check.poll(self._text)):
                            await progress.emit(events.Verification(sentences=sentences))
                    elif isinstance(part, Waiting | Finish):
                        await progress.note(part)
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


def _links_early(sources: Sequence[Source]) -> list[Source]:
    """In a prompt that cannot hold all, a clause that the best passages depend on beats a weaker hit."""
    return [
        *sources[:2],
        *sorted(sources[2:], key=lambda source: not (source.link or "").startswith(REFERRED_TO)),
    ]


def _coverage(scope: Sequence[DocumentRecord], read: int) -> str:
    total = sum({record.served_id: record.passages for record in scope}.values())
    readable = sum(record.status != "failed" or record.passages > 0 for record in scope)
    searched = f"Searched {count(total, 'passage')} in {count(readable, 'document')}"
    return f"{searched}, and read the best {read}." if 0 < read < total else f"{searched}."
