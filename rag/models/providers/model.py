"""The one `ChatModel`: its token budget, and an adapter's reply without thinking, retried and ended."""

import asyncio
import importlib
import logging
import math
import re
from asyncio import sleep
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from rag.characters import Public, storable
from rag.errors import ProviderError
from rag.models.providers import faults
from rag.models.providers.base import Finish, ModelFacts, PromptMessage, Text, Waiting
from rag.models.providers.endpoint import Endpoint
from rag.models.providers.thinking import ThinkingFilter
from rag.settings import Settings
from rag.text.tokens import MESSAGE_OVERHEAD, count_tokens
from rag.vendors import Limits, Vendor

PASSAGE_TOKENS = 300
TEMPLATE_TOKENS = 64  # role marks and whatever else the server wraps around the messages
WINDOW_STEP = 4096
REASONING_TOKENS = 4096  # beside the answer's, for a model that cannot be kept from reasoning


@dataclass(frozen=True)
class Budget(Limits):
    reasoning_window: int  # the window for such a model

    def with_reasoning(self, prompt_tokens: int) -> int:
        """The tokens for its reasoning and its answer together, after a prompt of that size."""
        free = self.reasoning_window - TEMPLATE_TOKENS - prompt_tokens
        return max(self.answer_tokens, min(self.answer_tokens + REASONING_TOKENS, free))


def plan(vendor: Vendor, model: ModelFacts, settings: Settings) -> tuple[Budget, int]:
    """The limits, and the window that holds them. No question changes it: a new `num_ctx` reloads a model."""
    usual = vendor.limits
    passages = settings.top_k_chunks or usual.passages
    prompt = usual.prompt_tokens + max(0, passages - usual.passages) * PASSAGE_TOKENS
    answer = settings.llm_max_tokens or usual.answer_tokens
    answer = min(answer, model.longest_answer or answer)

    enough = -(-(prompt + answer + TEMPLATE_TOKENS) // WINDOW_STEP) * WINDOW_STEP
    window = settings.context_window or vendor.window or enough
    window = min(window, model.window or window)

    room = window - TEMPLATE_TOKENS
    # Where both cannot have their wish, the answer gives way first, down to a third.
    answer = min(answer, max(room - prompt, room // 3))
    prompt = room - answer if settings.context_window else min(prompt, room - answer)
    wider = settings.context_window or vendor.window or enough + REASONING_TOKENS
    return Budget(prompt, answer, passages, min(wider, model.window or wider)), window


log = logging.getLogger(__name__)

# An adapter is a module with `async def generate(chat, messages, emit) -> Finish | None`. It makes one
# request, passes each piece of text to `emit`, and returns None if the stream named no finish reason.
Emit = Callable[[str], None]

LOW_TEMPERATURE = 0.2  # where none is set and every model takes one: answers should follow the sources

ATTEMPTS = 4
LONGEST_WAIT = 90  # seconds over all attempts; enough for a limit that is counted by the minute


# OpenAI's protocol does not say which models always reason, so at first the name must tell.
REASONING_NAME = re.compile(
    r"(?<![a-z])(?<!no[-_])(?<!non[-_])(think(ing)?|reason(ing|er)|qwq|r1)(?![a-z0-9])", re.I
)
# By address and model: whether its last reply began with reasoning.
reasoned: dict[tuple[str, str], bool] = {}


@dataclass(frozen=True)
class ProviderModel:
    endpoint: Endpoint
    facts: ModelFacts
    limits: Budget
    window: int
    temperature: float | None

    @property
    def provider(self) -> str:
        return self.endpoint.vendor.name

    @property
    def model(self) -> str:
        return self.facts.name

    @property
    def reasons_first(self) -> bool:
        """Whether to expect reasoning that nothing marks as such. Hosted services keep it apart."""
        named = self.provider != "ollama" and bool(REASONING_NAME.search(self.model))
        return not self.endpoint.vendor.hosted and reasoned.get((self.endpoint.url, self.model), named)

    def note_reasoning(self, found: bool) -> None:
        reasoned[self.endpoint.url, self.model] = found

    def tokens_with_reasoning(self, messages: Sequence[PromptMessage]) -> int:
        prompt = sum(count_tokens(message.content) + MESSAGE_OVERHEAD for message in messages)
        tokens = self.limits.with_reasoning(prompt)
        return min(tokens, self.facts.longest_answer or tokens)

    def stream(self, messages: Sequence[PromptMessage]) -> AsyncGenerator[Text | Waiting | Finish, None]:
        return _with_retries(lambda: self._attempt(messages))

    async def _attempt(self, messages: Sequence[PromptMessage]) -> AsyncGenerator[Text | Finish, None]:
        # Closing LlamaIndex's generators leaves the ones inside them, and the socket, open. So the request
        # runs in a task that waits on nothing but the network: cancelling it unwinds every layer.
        tokens: asyncio.Queue[str | None] = asyncio.Queue()
        request = asyncio.create_task(self._request(messages, tokens.put_nowait))
        request.add_done_callback(lambda _: tokens.put_nowait(None))
        half = ""
        try:
            token = await tokens.get()
            answer = ThinkingFilter(expected=self.reasons_first)  # by now the adapter may have found out
            while token is not None:
                whole, half = _whole_characters(half + token)
                if text := answer.feed(whole):
                    yield text
                if answer.thought:  # at once, since the caller may not read to the end
                    self.note_reasoning(True)
                token = await tokens.get()
        finally:
            request.cancel()
            # Shielded, since a web server may cancel us again, which would interrupt the hanging up.
            await asyncio.shield(asyncio.gather(request, return_exceptions=True))

        finish = request.result()
        if finish is None:
            raise faults.cut(self.endpoint)
        if text := answer.finish(complete=finish.reason == "complete"):
            yield text
        if finish.reason == "complete":
            self.note_reasoning(answer.thought)
        if finish.reason == "complete" and not answer.answered:
            if not answer.thinking:
                raise ProviderError(f"{self.model} gave an empty answer. Try again, or choose another model.")
            finish = replace(finish, reason="truncated")
        yield finish

    async def _request(self, messages: Sequence[PromptMessage], emit: Emit) -> Finish | None:
        adapter = await asyncio.to_thread(importlib.import_module, self.endpoint.vendor.adapter)
        try:
            return await adapter.generate(self, messages, emit)
        except ImportError as error:
            raise faults.missing_package(self.endpoint, error) from None
        except faults.TemperatureRejected:
            if self.temperature is None:
                raise
        log.warning(
            "%s does not take TEMPERATURE=%s; asking without it.", Public(self.model), self.temperature
        )
        return await adapter.generate(replace(self, temperature=None), messages, emit)


async def _with_retries(
    attempt: Callable[[], AsyncGenerator[Text | Finish, None]],
) -> AsyncGenerator[Text | Waiting | Finish, None]:
    """The one place that waits and asks again. The vendors' own retries are off, because they multiply."""
    waited = 0
    for number in range(1, ATTEMPTS + 1):
        begun = False
        try:
            async with aclosing(attempt()) as events:
                async for event in events:
                    begun = True
                    yield event
            return
        except faults.TransientError as fault:
            # A second answer would not continue the words already shown.
            if begun or number == ATTEMPTS:
                raise
            seconds = 2 ** (number - 1) if fault.retry_after is None else math.ceil(fault.retry_after)
            if waited + seconds > LONGEST_WAIT:
                cure = f"Ask again in {faults.duration(seconds)}, or choose another model or provider."
                raise ProviderError(f"{fault.reason}. {cure}", type=fault.type) from None
            reason = fault.reason
        waited += seconds
        for left in range(seconds, 0, -1):
            yield Waiting(left, reason)
            await sleep(1)


def _whole_characters(text: str) -> tuple[str, str]:
    """A server that counts in UTF-16 may end a token inside an emoji. Gives that half apart."""
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    end = len(text) - ("\ud800" <= text[-1:] <= "\udbff")
    return storable(text[:end]), text[end:]
