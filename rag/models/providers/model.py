"""The one `ChatModel`: an adapter's reply without thinking, paced, retried and ended."""

import asyncio
import importlib
import json
import logging
import math
import re
from asyncio import sleep
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel

from rag.characters import Public, all_storable, storable
from rag.errors import ProviderError
from rag.models.encoders.scheduling import stand_back
from rag.models.providers import faults
from rag.models.providers.base import (
    CallMessage,
    Finish,
    ImageMessage,
    ModelFacts,
    PromptMessage,
    ResultMessage,
    Text,
    ToolSpec,
    Waiting,
)
from rag.models.providers.budget import Budget
from rag.models.providers.endpoint import Endpoint
from rag.models.providers.meters import Meter
from rag.models.providers.thinking import CLOSE, OPEN, Retraction, ThinkingFilter
from rag.text.tokens import MESSAGE_OVERHEAD, count_tokens
from rag.types import Usage
from rag.vendors import Capability

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)

# An adapter is a module with `async def generate(chat, messages, emit) -> Finish | None`. It makes one
# request, passes each piece of text to `emit`, and returns None if the stream named no finish reason.
# `chat` holds the tools or the schema that were asked for, and the `Finish` holds the calls.
Emit = Callable[[str], None]

LOW_TEMPERATURE = 0.2  # where none is set and every model takes one: answers should follow the sources

LACKS: dict[Capability, str] = {
    "tools": "call tools",
    "schema": "reply by a JSON schema",
    "images": "take images",
}

CAPABLE_PARAMETERS = 7e9
CAPABLE_WINDOW = 32_000  # tokens; most other servers do not say how large a model is

ATTEMPTS = 4
LONGEST_WAIT = 90  # seconds over all attempts; enough for a limit that is counted by the minute
LONGEST_QUEUE = 300  # seconds behind other requests for the same allowance


# OpenAI's protocol does not say which models always reason, so at first the name must tell.
REASONING_NAME = re.compile(
    r"(?<![a-z])(?<!no[-_])(?<!non[-_])(think(ing)?|reason(ing|er)|qwq|r1)(?![a-z0-9])", re.I
)
# By address and model: whether its last reply began with reasoning.
reasoned: dict[tuple[str, str], bool] = {}

IMAGE_TOKENS = 1600  # a guess, since every model counts them in its own way


@dataclass(frozen=True)
class ProviderModel:
    endpoint: Endpoint
    facts: ModelFacts
    limits: Budget
    window: int
    temperature: float | None
    capabilities: frozenset[Capability]
    meter: Meter
    counter: Callable[[str], int]
    # Of one request.
    tools: Sequence[ToolSpec] = ()
    must_answer: bool = False
    schema: type[BaseModel] | None = None

    @property
    def provider(self) -> str:
        return self.endpoint.vendor.name

    @property
    def model(self) -> str:
        return self.facts.name

    @property
    def is_capable(self) -> bool:
        if self.endpoint.vendor.hosted or self.facts.cloud:
            return True
        if self.provider == "ollama" or self.facts.parameters:
            return (self.facts.parameters or 0) >= CAPABLE_PARAMETERS
        return self.window >= CAPABLE_WINDOW

    @property
    def may_call(self) -> bool:
        return bool(self.tools) and not self.must_answer

    @property
    def reasons_first(self) -> bool:
        """Whether to expect reasoning that nothing marks as such. Hosted services keep it apart."""
        named = self.provider != "ollama" and bool(REASONING_NAME.search(self.model))
        return not self.endpoint.vendor.hosted and reasoned.get((self.endpoint.url, self.model), named)

    @property
    def needs_room(self) -> bool:
        """Whether it gets tokens for reasoning beside the answer's. Ollama's adapter decides for itself."""
        is_own_server = not self.endpoint.vendor.hosted and self.provider != "ollama"
        return is_own_server and (self.meter.has_reasoned or self.reasons_first)

    @property
    def is_free(self) -> bool:
        return self.provider == "ollama" and self.endpoint.local and not self.facts.cloud

    def unhurried(self, answer_tokens: int) -> Self:
        return replace(self, limits=self.limits.unhurried(self.window, answer_tokens, self.needs_room))

    def count_tokens(self, text: str) -> int:
        return self.counter(text)

    def note_reasoning(self, found: bool) -> None:
        reasoned[self.endpoint.url, self.model] = found
        self.meter.has_reasoned |= found

    def tokens_with_reasoning(self, messages: Sequence[PromptMessage]) -> int:
        tokens = self.limits.with_reasoning(count_prompt(messages, self.tools, self.counter))
        return min(tokens, self.facts.longest_answer or tokens)

    def stream(
        self,
        messages: Sequence[PromptMessage],
        *,
        tools: Sequence[ToolSpec] = (),
        must_answer: bool = False,
        schema: type[BaseModel] | None = None,
    ) -> AsyncGenerator[Text | Waiting | Finish, None]:
        if tools and schema:  # Groq refuses them together, and on Ollama the schema rules out every call
            raise ValueError("A request takes tools or a schema, not both.")
        needs: dict[Capability, object] = {
            "tools": tools or any(isinstance(each, CallMessage | ResultMessage) for each in messages),
            "schema": schema,
            "images": any(isinstance(each, ImageMessage) for each in messages),
        }
        for name, needed in needs.items():
            if needed and name not in self.capabilities:
                cure = ", or set COMPATIBLE_CAPABILITIES if it can" * (self.provider == "compatible")
                raise ProviderError(
                    f"{self.model} cannot {LACKS[name]}. Choose another model{cure}.", type="unsupported"
                )
        asked = replace(self, tools=tools, must_answer=must_answer, schema=schema)
        return _with_retries(lambda: asked._with_room(messages), asked._refill(messages))

    async def _with_room(self, messages: Sequence[PromptMessage]) -> AsyncGenerator[Text | Finish, None]:
        """Asks once more if reasoning that nobody foresaw has used up the answer's tokens."""
        had_room, has_written = self.needs_room, False
        async with aclosing(self._reply(messages)) as events:
            async for event in events:
                if isinstance(event, Finish):
                    first = event
                else:
                    has_written = True
                    yield event
        is_starved = first.reason == "truncated" and self.needs_room and not had_room
        if not is_starved or self.tokens_with_reasoning(messages) <= self.limits.answer_tokens:
            yield first
            return
        if has_written:
            yield Retraction("")
        async with aclosing(self._reply(messages)) as events:
            async for event in events:
                yield _with_usage(event, first.usage) if isinstance(event, Finish) else event

    def _reply(self, messages: Sequence[PromptMessage]) -> AsyncGenerator[Text | Finish, None]:
        return self._structured(messages, self.schema) if self.schema else self._attempt(messages)

    async def _refill(self, messages: Sequence[PromptMessage]) -> AsyncGenerator[Waiting, None]:
        """Counts down until the minute's allowance holds this request."""
        if not self.meter.measured.allowance:
            return
        prompt = await asyncio.to_thread(count_prompt, messages, self.tools, self.counter)
        reason = f"{self.endpoint.name}'s allowance for this minute is used up"
        with self.meter.turn(prompt + self.limits.answer_tokens) as seconds:
            if seconds > LONGEST_QUEUE:
                raise _too_long(reason, seconds, "rate_limited")
            for left in range(math.ceil(seconds), 0, -1):
                yield Waiting(left, reason)
                await sleep(1)

    async def note_headers(self, response: "httpx2.Response") -> None:
        """A hook for an adapter's client."""
        if self.endpoint.vendor.hosted:
            await asyncio.to_thread(self.meter.note_headers, response.headers)

    async def _structured(
        self, messages: Sequence[PromptMessage], schema: type[BaseModel]
    ) -> AsyncGenerator[Finish, None]:
        tokens: list[str] = []
        async with self._requesting(messages, tokens.append) as request:
            await asyncio.wait([request])
        finish = request.result()
        text = _whole_characters("".join(tokens))[0].lstrip()
        self.meter.has_reasoned |= text.startswith(OPEN)
        # Not the thinking filter, which would also cut those tags out of a quoted passage.
        while not text.startswith("{") and CLOSE in text:
            text = text.partition(CLOSE)[2].lstrip()
        if finish.reason == "complete":
            try:
                finish = replace(finish, value=schema.model_validate(all_storable(json.loads(text))))
            except (ValueError, RecursionError):  # the message would quote the reply
                fault = faults.bad_json(self.endpoint)
                fault.written = text
                raise fault from None
        yield replace(finish, written=text)

    @asynccontextmanager
    async def _requesting(
        self, messages: Sequence[PromptMessage], emit: Emit
    ) -> AsyncIterator[asyncio.Task[Finish]]:
        stand_back()
        # Closing LlamaIndex's generators leaves the ones inside them, and the socket, open. So the request
        # runs in a task that waits on nothing but the network: cancelling it unwinds every layer.
        request = asyncio.create_task(self._request(messages, emit))
        try:
            yield request
        finally:
            request.cancel()
            # Shielded, since a web server may cancel us again, which would interrupt the hanging up.
            await asyncio.shield(asyncio.gather(request, return_exceptions=True))

    async def _attempt(self, messages: Sequence[PromptMessage]) -> AsyncGenerator[Text | Finish, None]:
        tokens: asyncio.Queue[str | None] = asyncio.Queue()
        half = ""
        async with self._requesting(messages, tokens.put_nowait) as request:
            request.add_done_callback(lambda _: tokens.put_nowait(None))
            token = await tokens.get()
            answer = ThinkingFilter(expected=self.reasons_first)  # by now the adapter may have found out
            while token is not None:
                whole, half = _whole_characters(half + token)
                if text := answer.feed(whole):
                    yield text
                if answer.thought:  # at once, since the caller may not read to the end
                    self.note_reasoning(True)
                token = await tokens.get()

        finish = request.result()
        if text := answer.finish(complete=finish.reason == "complete"):
            yield text
        self.meter.has_reasoned |= answer.thought
        if finish.reason == "complete":
            self.note_reasoning(answer.thought)
        if finish.reason == "complete" and not (answer.answered or finish.calls):
            if not answer.thinking:
                raise ProviderError(f"{self.model} gave an empty answer. Try again, or choose another model.")
            finish = replace(finish, reason="truncated")
        yield finish

    async def _request(self, messages: Sequence[PromptMessage], emit: Emit) -> Finish:
        adapter = await asyncio.to_thread(importlib.import_module, self.endpoint.vendor.adapter)
        try:
            finish = await adapter.generate(self, messages, emit)
        except ImportError as error:
            raise faults.missing_package(self.endpoint, error) from None
        except faults.TemperatureRejected:
            if self.temperature is None:
                raise
            log.warning(
                "%s does not take TEMPERATURE=%s; asking without it.", Public(self.model), self.temperature
            )
            finish = await adapter.generate(replace(self, temperature=None), messages, emit)
        if finish is None:
            raise faults.cut(self.endpoint)
        return finish if finish.reason == "complete" and self.may_call else replace(finish, calls=())


def count_prompt(
    messages: Sequence[PromptMessage],
    tools: Sequence[ToolSpec] = (),
    count: Callable[[str], int] = count_tokens,
) -> int:
    """The tokens of a request. `count` is a model's `count_tokens`."""
    calls = [call for each in messages if isinstance(each, CallMessage) for call in each.calls]
    texts = [each.content for each in messages]
    texts += [f"{call.name} {call.arguments}" for call in calls]
    texts += [f"{tool.name} {tool.description} {tool.parameters}" for tool in tools]
    images = sum(len(each.images) for each in messages if isinstance(each, ImageMessage))
    return sum(count(text) + MESSAGE_OVERHEAD for text in texts) + images * IMAGE_TOKENS


async def _with_retries(
    attempt: Callable[[], AsyncGenerator[Text | Finish, None]],
    refill: AsyncGenerator[Waiting, None],
) -> AsyncGenerator[Text | Waiting | Finish, None]:
    """The one place that waits and asks again. The vendors' own retries are off, because they multiply."""
    async with aclosing(refill):
        async for second in refill:
            yield second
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
                raise _too_long(fault.reason, seconds, fault.type) from None
            reason = fault.reason
        waited += seconds
        for left in range(seconds, 0, -1):
            yield Waiting(left, reason)
            await sleep(1)


def _with_usage(finish: Finish, earlier: Usage) -> Finish:
    counts = {name: (count or 0) + (getattr(earlier, name) or 0) or None for name, count in finish.usage}
    return replace(finish, usage=Usage(**counts))


def _too_long(reason: str, seconds: float, type: str) -> ProviderError:
    cure = f"Ask again in {faults.duration(seconds)}, or choose another model or provider."
    return ProviderError(f"{reason}. {cure}", type=type)


def _whole_characters(text: str) -> tuple[str, str]:
    """A server that counts in UTF-16 may end a token inside an emoji. Gives that half apart."""
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    end = len(text) - ("\ud800" <= text[-1:] <= "\udbff")
    return storable(text[:end]), text[end:]
