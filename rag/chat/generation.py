"""Has a model write from a prompt, while its sentences are checked."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from rag import events
from rag.errors import InvalidInput, ProviderError
from rag.grounding.citations import UNFINISHED, Grounded
from rag.grounding.claims import declines
from rag.grounding.declining import DeclineFilter
from rag.grounding.statements import split_answer
from rag.grounding.streaming import LiveCheck, final_statements, settled
from rag.models.providers.base import CallMessage, ChatModel, Finish, PromptMessage, Text, ToolSpec, Waiting
from rag.models.providers.thinking import Retraction
from rag.tools.base import ToolContext, ToolResult
from rag.tools.focus.scope import grounder_for
from rag.tools.prompts import Prompt
from rag.types import Outcome

OUTCOMES: dict[str, Outcome] = {"complete": "answered", "truncated": "truncated", "refused": "refused"}
FEWER_PASSAGES = "The provider found the request too large, so it was given fewer passages."


async def write_answer(
    context: ToolContext,
    model: ChatModel,
    question: str,
    fit: Callable[[int], Prompt],
    result: ToolResult,
    may_inherit_citations: bool = False,
) -> ToolResult:
    """Fills in `result`. `fit` takes a budget in tokens."""
    generation = Generation(context, question, may_inherit_citations)
    with context.progress.timed("retrieval"):
        prompt = await asyncio.to_thread(fit, model.limits.prompt_tokens)
    try:
        await generation.run(model, prompt, result)
    except ProviderError as error:
        if error.type != "too_large" or context.progress.streamed:
            raise
        try:  # waiting never helps with a request that is too large
            sent = sum(model.count_tokens(message.content) for message in prompt.messages)
            prompt = await asyncio.to_thread(fit, sent // 2)
        except InvalidInput:
            raise error from None
        await generation.run(model, prompt, replace(result, notices=[*result.notices, FEWER_PASSAGES]))
    return await generation.finish()


class Generation:
    """A model's streamed answer. Replies that call tools may come before it."""

    def __init__(self, context: ToolContext, question: str, may_inherit_citations: bool = False) -> None:
        self._context = context
        self._question = question
        self._may_inherit_citations = may_inherit_citations
        self._result = ToolResult(outcome="stopped")
        self._grounder = grounder_for(context, [], question)
        self._check = LiveCheck(self._grounder)
        self._text = ""
        self._may_call = self._has_settled = False

    async def run(
        self, model: ChatModel, prompt: Prompt, start: ToolResult, tools: Sequence[ToolSpec] = ()
    ) -> CallMessage | None:
        """One reply, which is given back if it calls tools. Otherwise `finish` gives the answer."""
        progress = self._context.progress
        self._begin(prompt, start, bool(tools))
        new_filter = partial(DeclineFilter, self._question, " ".join(each.text for each in prompt.sources))
        declining, kept = new_filter(), self._text
        await progress.emit(events.Sources(sources=prompt.sources))
        await progress.status("generating", f"Asking {model.model}")
        if kept and not progress.streamed:
            await progress.token(kept)
        with progress.timed("generation"):
            async with aclosing(model.stream(prompt.messages, tools=tools)) as parts:
                async for part in parts:
                    if isinstance(part, Retraction):
                        self._text, self._check, declining = kept, LiveCheck(self._grounder), new_filter()
                    if isinstance(part, Waiting | Finish):
                        await progress.note(part)
                    if not isinstance(part, Finish):
                        await self._add(declining.feed(part.text) if isinstance(part, Text) else "")
                    elif part.calls:
                        said, self._text = self._text[len(kept) :], self._settled_text()
                        return CallMessage(said, part.calls)
                    else:
                        await self._add(declining.finish())
                        self._end(model, OUTCOMES[part.reason])
        return None

    async def finish(self) -> ToolResult:
        progress = self._context.progress
        if self._context.verify:
            await progress.status("checking", "Checking against the sources")
            with progress.timed("verification"):
                sentences = await self._check.finish(self._text)
            if sentences:
                await progress.emit(events.Verification(sentences=sentences))
        return await asyncio.to_thread(self.so_far)

    def so_far(self) -> ToolResult:
        result = self._result
        answer = self._grounder.ground(self._text, self._context.unchecked or UNFINISHED)
        is_declined = result.outcome == "answered" and declines(answer.sentences)
        return replace(result, answer=answer, outcome="not_found" if is_declined else result.outcome)

    def final_part(self, known: int) -> Grounded | None:
        is_writing = self._result.outcome == "stopped"
        text, statements = (final_statements if is_writing else split_answer)(
            self._text, self._grounder.highest
        )
        # "Let me look that up" has no mark, and is dropped when its call comes.
        if len(statements) <= known or (
            is_writing and self._may_call and not any(x.marked for x in statements)
        ):
            return None
        if (count := settled(self._grounder, statements, self._context.unchecked)) < len(statements):
            if count <= known:
                return None
            text, statements = text[: statements[count - 1].end], statements[:count]
        final = self._grounder.mend(text, statements, self._context.unchecked)
        if self._may_inherit_citations and is_uncited(final):
            return None
        self._has_settled = True
        return final

    def _begin(self, prompt: Prompt, start: ToolResult, may_call: bool) -> None:
        sent = [{"role": each.role, "content": _as_text(each)} for each in prompt.messages]
        self._result = replace(
            start,
            sources=prompt.sources,
            outcome="stopped",
            coverage=prompt.coverage or start.coverage,
            nearest=prompt.nearest or None,
            notices=[*start.notices, *prompt.notices],
            trace=start.trace.model_copy(update={"prompt": sent}),
        )
        self._grounder = self._grounder.with_sources(prompt.sources, keep=self._has_settled)
        self._text, self._may_call, self._check = self._settled_text(), may_call, LiveCheck(self._grounder)
        self._context.progress.current = self

    def _settled_text(self) -> str:
        """A caller that cannot unsay has shown it, so the answer must begin with it."""
        return f"{self._text.rstrip()}\n\n" if self._has_settled else ""

    async def _add(self, text: str) -> None:
        if text:
            self._text += text
            await self._context.progress.token(text)
            if self._context.verify and (sentences := self._check.poll(self._text)):
                await self._context.progress.emit(events.Verification(sentences=sentences))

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


def _as_text(message: PromptMessage) -> str:
    calls = message.calls if isinstance(message, CallMessage) else ()
    return message.content + "".join(f"\n{call.name}({call.arguments})" for call in calls)
