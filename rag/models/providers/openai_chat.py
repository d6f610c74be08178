"""OpenAI and the servers that copy its API, through its SDK. LlamaIndex's class rejects new model names."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

import httpx2
import openai
import openai.resources.chat  # the SDK would import it at the first request, on the event loop
from openai.types.chat import ChatCompletionChunk

from rag.models.providers import faults
from rag.models.providers.base import Finish, PromptMessage
from rag.models.providers.model import Emit, ProviderModel
from rag.models.providers.thinking import SET_APART
from rag.types import Usage

PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


async def generate(chat: ProviderModel, messages: Sequence[PromptMessage], emit: Emit) -> Finish | None:
    # OpenAI's newer models take only the first name; many other servers know only the second.
    limit = "max_completion_tokens" if chat.provider == "openai" else "max_tokens"
    options: dict[str, Any] = {
        "model": chat.model,
        "messages": [asdict(message) for message in messages],
        "stream_options": {"include_usage": True},
        limit: chat.tokens_with_reasoning(messages) if chat.reasons_first else chat.limits.answer_tokens,
    }
    if chat.temperature is not None:
        options["temperature"] = chat.temperature
    reader = ChunkReader(chat, emit)
    async with connect(chat) as client:
        async for chunk in await client.chat.completions.create(stream=True, **options):
            reader.read(chunk)
    return reader.finish()


@asynccontextmanager
async def connect(chat: ProviderModel) -> AsyncIterator[openai.AsyncOpenAI]:
    """A client whose failures leave as `ProviderError`."""
    endpoint = chat.endpoint
    http = httpx2.AsyncClient(**endpoint.client_options())
    # Given no key, the SDK would send OPENAI_API_KEY to whichever server this is.
    client = openai.AsyncOpenAI(
        api_key=endpoint.key or "none",
        base_url=endpoint.url,
        max_retries=0,
        timeout=http.timeout,
        http_client=http,
    )
    if chat.provider != "openai":
        http.event_hooks = {"request": [partial(_drop_openai_headers, endpoint.key)]}
    try:
        async with client:
            yield client
    except openai.APIStatusError as error:
        headers = error.response.headers
        raise faults.from_reply(endpoint, error.body, error.status_code, headers, chat.model) from None
    except openai.APIConnectionError as error:
        raise faults.from_connection(endpoint, error.__cause__ or error) from None
    except openai.APIError as error:
        raise faults.from_reply(endpoint, error.body, model=chat.model) from None
    except (ValueError, AttributeError, TypeError):  # the SDK does not validate chunks
        raise faults.unreadable(endpoint) from None


async def _drop_openai_headers(key: str | None, request: httpx2.Request) -> None:
    """The SDK fills headers from OPENAI_ORG_ID, OPENAI_CUSTOM_HEADERS and more, whatever the server."""
    # A password in the address travels as the Authorization header.
    kept = PLAIN_HEADERS | ({"authorization"} if request.url.username else set())
    for name in set(request.headers) - kept:
        del request.headers[name]
    if key:
        request.headers["authorization"] = f"Bearer {key}"


class ChunkReader:
    def __init__(self, chat: ProviderModel, emit: Emit) -> None:
        self._chat = chat
        self._emit = emit
        self._usage = Usage()
        self._reason: str | None = None
        self._refused = False
        self._begun = False
        self._error: object = None

    def read(self, chunk: ChatCompletionChunk) -> None:
        groq = getattr(chunk, "x_groq", None) or {}
        self._error = groq.get("error") or self._error
        if usage := chunk.usage or groq.get("usage"):
            self._usage = Usage.model_validate(dict(usage))
        for choice in chunk.choices or []:
            self._reason = choice.finish_reason or self._reason
            if delta := choice.delta:
                self._refused = self._refused or bool(delta.refusal)
                reasoning = getattr(delta, "reasoning_content", None) or getattr(delta, "reasoning", None)
                text = (delta.content or "") + (delta.refusal or "")
                self._emit(SET_APART + text if reasoning and not self._begun else text)
                self._begun = self._begun or bool(reasoning or text.strip())

    def finish(self) -> Finish | None:
        if self._error or self._reason in ("error", "abort"):
            raise faults.from_reply(self._chat.endpoint, self._error)
        if self._reason is None:
            return None
        if self._refused or self._reason == "content_filter":
            return Finish("refused", self._usage)
        return Finish("truncated" if self._reason in ("length", "model_length") else "complete", self._usage)
