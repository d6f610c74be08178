"""Lets a model look further and calculate before it answers, within limits on steps, tokens and time."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from rag.chat.generation import FEWER_PASSAGES, Generation
from rag.chat.research.actions import Actions, specs
from rag.chat.research.dialogue import Dialogue
from rag.errors import InvalidInput, NotFound, ProviderError
from rag.grounding.declining import NOT_FOUND
from rag.models.providers.base import CallMessage, ChatModel, PromptMessage, ResultMessage, ToolCall
from rag.models.providers.model import count_prompt
from rag.pictures.looking import Look, most_looks, sees, with_looks
from rag.tools.base import ToolContext, ToolResult
from rag.tools.prompts import ANSWERING, INSTRUCTIONS, Prompt, as_data, asking, fit_prompt
from rag.tools.tables.workspace import Workspace
from rag.types import Turn
from storage.records import with_ids

RESEARCHING = (
    f"{ANSWERING} If the sources are enough, answer at once. If not, use the tools, and say nothing until "
    "you answer. Never work out a figure or a date yourself: use calculate, or query_table for a table's "
    "rows, and cite its result. "
    f"If the documents lack the answer, or have no such clause, reply only: {NOT_FOUND}"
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
KEEPS_CALLING = "{} keeps making tool calls that cannot be read. Turn research off, and ask again."
NO_TOOLS = "The server did not take tools, so this was answered in one step."
CANNOT_RESEARCH = "Research takes a language model that can call tools, so this was answered in one step."


def researches(model: ChatModel, wanted: bool | None) -> bool:
    if "tools" not in model.capabilities or wanted is not None:
        return "tools" in model.capabilities and bool(wanted)
    return model.is_capable


class ToolsRefused(Exception):
    """The server takes none, whatever its list of models says."""


class Research:
    """For one answer. `fit` makes its first prompt, of the instructions, a preface and a budget."""

    def __init__(
        self,
        context: ToolContext,
        model: ChatModel,
        question: str,
        history: Sequence[Turn],
        fit: Callable[[str, str, int], Prompt],
        looks: Sequence[Look] = (),
    ) -> None:
        self._context = context
        self._model = model
        self._question = question
        self._history = history
        self._fit = fit
        self._tables = Workspace(replace(context, scope=context.ticked or context.scope), question)
        self._actions = Actions(context, self._tables, looks)
        self._generation = Generation(context, question)
        self._budget = model.limits.prompt_tokens
        self._made: set[str] = set()
        self._computed: list[ToolResult] = []
        self._rounds = self._sent = self._faults = 0

    async def run(self, start: ToolResult) -> ToolResult:
        with self._context.progress.timed("retrieval"):
            first = await asyncio.to_thread(self._first, self._budget)
        dialogue = Dialogue(self._context, self._model, first)
        while not (limit := await asyncio.to_thread(self._limit, dialogue)):
            prompt = replace(first, messages=dialogue.messages, sources=list(dialogue.sources.values()))
            try:
                reply = await self._generation.run(self._model, prompt, start, specs(sees(self._model)))
            except ProviderError as error:
                if self._rounds == 1 and _refuses_tools(error):
                    raise ToolsRefused from None
                if error.type == "bad_tool_call":
                    await self._fault()
                    dialogue.say(PromptMessage("user", UNREADABLE))
                    continue
                if error.type != "too_large" or self._budget < self._model.limits.prompt_tokens:
                    raise
                self._budget = await asyncio.to_thread(lambda: dialogue.tokens // 2)
                if self._rounds == 1:
                    self._rounds = 0
                    return await self.run(replace(start, notices=[*start.notices, FEWER_PASSAGES]))
                continue
            if reply is None:
                return self._with_computed(await self._generation.finish())
            await self._act(dialogue, reply)
        notice = f"The research was ended by {limit}, so the answer may be incomplete."
        return await self._conclude(first, dialogue, replace(start, notices=[*start.notices, notice]))

    async def _conclude(self, first: Prompt, dialogue: Dialogue, start: ToolResult) -> ToolResult:
        last = await asyncio.to_thread(self._last, dialogue, self._budget)
        sources = list(dialogue.sources.values())
        try:
            await self._generation.run(
                self._model, replace(first, messages=last.messages, sources=sources), start
            )
        except ProviderError as error:
            if error.type != "bad_tool_call":
                raise
            raise ProviderError(KEEPS_CALLING.format(self._model.model), type=error.type) from None
        return self._with_computed(await self._generation.finish())

    def _first(self, budget: int) -> Prompt:
        budget -= count_prompt([], specs(sees(self._model)), self._model.count_tokens)
        tables = self._tables.describe(min(budget // 3, 4000), self._model.count_tokens)
        return self._fit(RESEARCHING, tables and f"{TABLES}{tables}", budget)

    def _last(self, dialogue: Dialogue, budget: int) -> Prompt:
        """With no trace of tools: some models go on calling them when they are no longer offered."""
        ask, about = asking(self._question, LAST_WORD), self._context.kit.library.about
        texts = [source for source in dialogue.by_worth() if not source.picture]
        records = with_ids(self._context.ticked or self._context.scope, (each.document_id for each in texts))
        abouts = {record.id: about(record) for record in records}

        def fit(room: int) -> Prompt:
            return fit_prompt(INSTRUCTIONS, ask, texts, self._history, room, self._model.count_tokens, abouts)

        return with_looks(
            self._model, self._actions.looks[::-1][: most_looks(self._model, budget)], fit, budget
        )

    def _limit(self, dialogue: Dialogue) -> str | None:
        """What ends it, if anything does. Otherwise it makes room for another round, and counts that."""
        wait = self._model.limits.wait
        if self._faults >= MOST_FAULTS:
            return "tool calls that did not work"
        if self._rounds >= MOST_ROUNDS[wait]:
            return "its limit on steps"
        if self._rounds and self._context.progress.elapsed > MOST_SECONDS[wait]:
            return "its limit on time"
        is_spent = self._sent > (MOST_PROMPTS[wait] - 1) * self._budget
        if self._rounds and (is_spent or not dialogue.fit(self._budget)):
            return "its limit on tokens"
        self._rounds, self._sent = self._rounds + 1, self._sent + dialogue.tokens
        return None

    async def _act(self, dialogue: Dialogue, reply: CallMessage) -> None:
        calls, has_worked = reply.calls[:MOST_CALLS], False
        dialogue.say(replace(reply, calls=calls))
        seen = len(self._actions.looks)
        for call in calls:
            try:
                observation = await self._actions.run(self._new(call))
            except (InvalidInput, NotFound) as fault:
                dialogue.say(ResultMessage(f"Error: {as_data(fault.message)}", call, failed=True))
                continue
            has_worked = True
            self._computed += [observation.result] if observation.result else []
            room = self._budget * 2 // 5 // len(calls)
            await asyncio.to_thread(dialogue.observe, call, observation, room)
        for look in self._actions.looks[seen:]:  # only after all the results, and in a message of the user's
            dialogue.show(look)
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
