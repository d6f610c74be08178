"""The one `ChatModel`: an adapter's raw text, without thinking, with retries and a definite ending."""

import asyncio
import importlib
import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass, replace

from rag.errors import ProviderError
from rag.logs import Public
from rag.providers import faults
from rag.providers.base import Finish, Limits, ModelFacts, PromptMessage, Text, Waiting
from rag.providers.endpoint import Endpoint
from rag.providers.retry import with_retries
from rag.providers.thinking import ThinkingFilter

log = logging.getLogger(__name__)

# An adapter is a module with `async def generate(chat, messages, emit) -> Finish | None`. It makes one
# request, passes each piece of text to `emit`, and returns None if the stream named no finish reason.
Emit = Callable[[str], None]

LOW_TEMPERATURE = 0.2  # where none is set and every model takes one: answers should follow the sources


@dataclass(frozen=True)
class Chat:
    endpoint: Endpoint
    facts: ModelFacts
    limits: Limits
    window: int
    temperature: float | None

    @property
    def provider(self) -> str:
        return self.endpoint.vendor.name

    @property
    def model(self) -> str:
        return self.facts.name

    def stream(self, messages: Sequence[PromptMessage]) -> AsyncGenerator[Text | Waiting | Finish, None]:
        return with_retries(lambda: self._attempt(messages))

    async def _attempt(self, messages: Sequence[PromptMessage]) -> AsyncGenerator[Text | Finish, None]:
        # Closing LlamaIndex's generators leaves the ones inside them, and the socket, open. So the request
        # runs in a task that waits on nothing but the network: cancelling it unwinds every layer.
        tokens: asyncio.Queue[str | None] = asyncio.Queue()
        request = asyncio.create_task(self._request(messages, tokens.put_nowait))
        request.add_done_callback(lambda _: tokens.put_nowait(None))
        answer = ThinkingFilter()
        try:
            while (token := await tokens.get()) is not None:
                if text := answer.feed(token):
                    yield Text(text)
        finally:
            request.cancel()
            # Shielded, since a web server may cancel us again, which would interrupt the hanging up.
            await asyncio.shield(asyncio.gather(request, return_exceptions=True))

        finish = request.result()
        if finish is None:
            raise faults.cut(self.endpoint)
        if text := answer.finish(complete=finish.reason == "complete"):
            yield Text(text)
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
