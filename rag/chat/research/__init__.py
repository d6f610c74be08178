"""Lets a model look further and calculate before it answers, within limits on steps, tokens and time."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from rag.chat.generation import Generation, write_answer
from rag.chat.research.actions import Actions, specs
from rag.chat.research.dialogue import Dialogue
from rag.errors import InvalidInput, NotFound, ProviderError
from rag.grounding.declining import NOT_FOUND
from rag.models.providers.base import CallMessage, ChatModel, PromptMessage, ResultMessage, ToolCall
from rag.models.providers.model import count_prompt
from rag.tools.base import ToolContext, ToolResult
from rag.tools.prompts import ANSWERING, INSTRUCTIONS, Prompt, as_data, asking, fit_prompt
from rag.tools.tables.workspace import Workspace
from rag.types import Turn

RESEARCHING = (
    f"{ANSWERING} If the sources are enough, answer at once. If not, use the tools, and say nothing until "
    "you answer. Never work out a figure or a date yourself: use calculate, or query_table for a table's "
    f"rows, and cite its result. If the documents do not hold the answer, reply only: {NOT_FOUND}"
)
MOST_ROUNDS = {"quick": 3, "balanced": 8, "thorough": 16}  # replies that call tools
MOST_SECONDS = {"quick": 60, "balanced": 240, "thorough": 900}
MOST_PROMPTS = {"quick": 3, "balanced": 5, "thorough": 12}  # all tokens sent, in prompts of the full budget
MOST_CALLS = 12  # in one reply
MOST_FAULTS = 3  # replies in which no call worked

TABLES = "Tables for query_table. They are not sources: query them, and cite the result.\n"
REPEATED = "You have made this call already. Answer now, or try something else."
UNREADABLE = "That tool call could not be read. Call one tool with valid JSON arguments, or answer."
LAST_WORD = "You cannot look further. Answer from these sources, and say what is missing.\n"
NO_TOOLS = "The server did not take tools, so this was answered in one step."
CANNOT_RESEARCH = "Research takes a language model that can call tools, so this was answered in one step."


def researches(model: ChatModel, wanted: bool | None) -> bool:
    if "tools" not in model.capabilities or wanted is not None:
        return "tools" in model.capabilities and bool(wanted)
    return model.is_capable


class Research:
    """For one answer. `fit` makes its first prompt, of the instructions, a remark and a budget."""

    def __init__(
        self,
        context: ToolContext,
        model: ChatModel,
        question: str,
        history: Sequence[Turn],
        fit: Callable[[str, str, int], Prompt],
    ) -> None:
        self._context, self._model, self._question, self._history, self._fit = (
            context,
            model,
            question,
            history,
            fit,
        )
        self._tables = Workspace(replace(context, scope=context.ticked or context.scope), question)
        self._actions = Actions(context, self._tables)
        self._made: set[str] = set()
        self._computed: list[ToolResult] = []
        self._sent = self._faults = 0

    async def run(self, start: ToolResult) -> ToolResult:
        model, budget = self._model, self._model.limits.prompt_tokens
        with self._context.progress.timed("retrieval"):
            first = await asyncio.to_thread(self._first, budget)
        dialogue, generation = (
            Dialogue(self._context, model, first),
            Generation(self._context, self._question),
        )
        prompt, rounds = first, 0
        while not (limit := self._limit(rounds, dialogue)):
            rounds, self._sent = rounds + 1, self._sent + dialogue.tokens
            prompt = replace(prompt, messages=dialogue.messages, sources=list(dialogue.sources.values()))
            try:
                reply = await generation.run(model, prompt, start, specs())
            except ProviderError as error:
                if rounds == 1 and _refuses_tools(error):
                    return await self._one_step(replace(start, notices=[*start.notices, NO_TOOLS]))
                if error.type == "too_large":
                    limit, budget = "the provider's limit on a request", dialogue.tokens // 2
                    break
                if error.type != "bad_tool_call":
                    raise
                await self._fault()
                dialogue.say(PromptMessage("user", UNREADABLE))
                continue
            if reply is None:
                return self._with_computed(await generation.finish())
            await self._act(dialogue, reply)
        notice = f"The research was ended by {limit}, so the answer may be incomplete."
        last = await asyncio.to_thread(self._last, dialogue, budget)
        start = replace(start, notices=[*start.notices, notice])
        last = replace(first, messages=last.messages, sources=list(dialogue.sources.values()))
        await generation.run(model, last, start)
        return self._with_computed(await generation.finish())

    def _first(self, budget: int) -> Prompt:
        budget -= count_prompt([], specs(), self._model.count_tokens)
        tables = self._tables.describe(min(budget // 3, 4000), self._model.count_tokens)
        return self._fit(RESEARCHING, tables and f"{TABLES}{tables}", budget)

    def _last(self, dialogue: Dialogue, budget: int) -> Prompt:
        """With no trace of tools: some models go on calling them when they are no longer offered."""
        ask, about = asking(self._question, LAST_WORD), self._context.kit.library.about
        abouts = {record.id: about(record) for record in self._context.ticked or self._context.scope}
        return fit_prompt(
            INSTRUCTIONS, ask, dialogue.by_worth(), self._history, budget, self._model.count_tokens, abouts
        )

    async def _one_step(self, start: ToolResult) -> ToolResult:
        return await write_answer(
            self._context,
            self._model,
            self._question,
            lambda budget: self._fit(INSTRUCTIONS, "", budget),
            start,
        )

    def _limit(self, rounds: int, dialogue: Dialogue) -> str | None:
        limits = self._model.limits
        if not rounds:
            return None
        if self._faults >= MOST_FAULTS:
            return "tool calls that did not work"
        if rounds >= MOST_ROUNDS[limits.wait]:
            return "its limit on steps"
        if self._context.progress.elapsed > MOST_SECONDS[limits.wait]:
            return "its limit on time"
        is_spent = self._sent > (MOST_PROMPTS[limits.wait] - 1) * limits.prompt_tokens
        return "its limit on tokens" if is_spent or not dialogue.fit(limits.prompt_tokens) else None

    async def _act(self, dialogue: Dialogue, reply: CallMessage) -> None:
        calls, has_worked = reply.calls[:MOST_CALLS], False
        dialogue.say(replace(reply, calls=calls))
        for call in calls:
            try:
                observation = await self._actions.run(self._new(call))
            except (InvalidInput, NotFound) as fault:
                dialogue.say(ResultMessage(f"Error: {as_data(fault.message)}", call, failed=True))
                continue
            has_worked = True
            self._computed += [observation.result] if observation.result else []
            room = self._model.limits.prompt_tokens * 2 // 5 // len(calls)
            await asyncio.to_thread(dialogue.observe, call, observation, room)
        if not has_worked:
            await self._fault()

    async def _fault(self) -> None:
        self._faults += 1
        if self._context.progress.streamed:  # a step makes those words void
            await self._context.progress.step("correction", "Correcting a tool call")

    def _new(self, call: ToolCall) -> ToolCall:
        key = json.dumps([call.name, call.arguments, call.error], sort_keys=True)
        if key in self._made:
            self._faults += 1  # it has had its correction
            raise InvalidInput(REPEATED)
        self._made.add(key)
        return call

    def _with_computed(self, result: ToolResult) -> ToolResult:
        """The table and value of the computations that the answer cites."""
        cited = {n for sentence in result.answer.sentences for n in sentence.citations}
        used = [each for each in self._computed if any(source.n in cited for source in each.sources)]
        computed = [each.coverage for each in used]
        return replace(
            result,
            table=next((each.table for each in reversed(used) if each.table), None),
            value=used[0].value if len(used) == 1 else None,
            coverage=" ".join(filter(None, dict.fromkeys([result.coverage, *computed]))) or None,
            notices=[*dict.fromkeys([*result.notices, *(x for each in used for x in each.notices)])],
        )


def _refuses_tools(error: ProviderError) -> bool:
    return error.type in ("provider_error", "unsupported") and "tool" in error.message.lower()
