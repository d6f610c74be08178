"""OpenAI and the servers that copy its API, through its SDK. LlamaIndex's class rejects new model names."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx2
import openai
import openai.resources.chat  # the SDK would import it at the first request, on the event loop

from rag.characters import Public
from rag.models.providers import faults
from rag.models.providers.base import (
    CallMessage,
    Finish,
    ImageMessage,
    PromptMessage,
    ResultMessage,
    ToolCall,
)
from rag.models.providers.model import Emit, ProviderModel
from rag.models.providers.thinking import SET_APART
from rag.types import Usage

log = logging.getLogger(__name__)

PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


async def generate(chat: ProviderModel, messages: Sequence[PromptMessage], emit: Emit) -> Finish | None:
    # OpenAI's newer models take only the first name; many other servers know only the second.
    limit = "max_completion_tokens" if chat.provider == "openai" else "max_tokens"
    options: dict[str, Any] = {
        "model": chat.model,
        "messages": [wire_message(message) for message in messages],
        "stream_options": {"include_usage": True},
        limit: chat.tokens_with_reasoning(messages) if chat.needs_room else chat.limits.answer_tokens,
        **tools_and_schema(chat),
    }
    if chat.temperature is not None:
        options["temperature"] = chat.temperature
    reader = ChunkReader(chat, emit)
    async with connect(chat) as client:
        try:
            chunks = await client.chat.completions.create(stream=True, **options)
        except openai.BadRequestError as error:
            # OpenAI's newer models call tools through this API only with reasoning off. No list says which.
            if not (chat.may_call and "reasoning_effort" in error.message):
                raise
            log.warning("%s takes tools only without reasoning; asking so.", Public(chat.model))
            chunks = await client.chat.completions.create(stream=True, reasoning_effort="none", **options)
        async for chunk in chunks:
            reader.read(chunk)
    if isinstance(timings := reader.timings, dict):  # llama.cpp's, without the tokens that it had cached
        seconds = (timings.get("prompt_ms") or 0) / 1000
        await asyncio.to_thread(chat.meter.note_reading, timings.get("prompt_n") or 0, seconds)
    return reader.finish()


def wire_message(message: PromptMessage) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.content}
    match message:
        case ImageMessage():
            urls = [f"data:{image.media_type};base64,{image.base64}" for image in message.images]
            sent["content"] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            sent["content"].append({"type": "text", "text": message.content})
        case CallMessage():
            sent["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {
                        "name": call.name,
                        "arguments": json.dumps(call.arguments, ensure_ascii=False),
                    },
                }
                for call in message.calls
            ]
        case ResultMessage():
            sent["tool_call_id"] = message.call.id
    return sent


def tools_and_schema(chat: ProviderModel) -> dict[str, Any]:
    if chat.schema:
        # The SDK's one public way to a strict schema: closed objects, with every field required.
        strict = openai.pydantic_function_tool(chat.schema)["function"]["parameters"]
        described = {"name": "reply", "schema": strict, "strict": True}
        return {"response_format": {"type": "json_schema", "json_schema": described}}
    if not chat.may_call:  # some servers, such as Ollama's, ignore `tool_choice: none`
        return {}
    return {"tools": [{"type": "function", "function": vars(tool)} for tool in chat.tools]}


@asynccontextmanager
async def connect(chat: ProviderModel) -> AsyncIterator[openai.AsyncOpenAI]:
    """A client whose failures leave as `ProviderError`."""
    endpoint = chat.endpoint
    http = httpx2.AsyncClient(**endpoint.client_options(), event_hooks={"response": [chat.note_headers]})
    # Given no key, the SDK would send OPENAI_API_KEY to whichever server this is.
    client = openai.AsyncOpenAI(
        api_key=endpoint.key or "none",
        base_url=endpoint.url,
        max_retries=0,
        timeout=http.timeout,
        http_client=http,
    )
    if chat.provider != "openai":
        http.event_hooks["request"].append(partial(_drop_openai_headers, endpoint.key))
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


def _content(content: str | list[dict[str, Any]] | None) -> tuple[str, bool]:
    """Its text, and whether it holds reasoning. Mistral sends a list of typed parts."""
    if not isinstance(content, list):
        return content or "", False
    text = "".join(part.get("text") or "" for part in content if part.get("type") == "text")
    return text, any(part.get("type") == "thinking" for part in content)


@dataclass
class _PartialCall:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""


class ChunkReader:
    def __init__(self, chat: ProviderModel, emit: Emit) -> None:
        self._chat = chat
        self._emit = emit
        self._usage = Usage()
        self._reason: str | None = None
        self._refused = False
        self._begun = False
        self._error: object = None
        self._calls: list[_PartialCall] = []
        self.timings: object = None

    def read(self, chunk: Any) -> None:
        """A piece of a stream, or a whole reply. The SDK checks neither against its types."""
        groq = getattr(chunk, "x_groq", None) or {}
        self._error = groq.get("error") or self._error
        if usage := chunk.usage or groq.get("usage"):
            self._usage = Usage.model_validate(dict(usage))
            if dict(dict(usage).get("completion_tokens_details") or {}).get("reasoning_tokens"):
                self._chat.meter.has_reasoned = True
        self.timings = getattr(chunk, "timings", None) or self.timings
        for choice in chunk.choices or []:
            self._reason = choice.finish_reason or self._reason
            if delta := getattr(choice, "delta", None) or getattr(choice, "message", None):
                for fragment in delta.tool_calls or []:
                    self._read_call(fragment)
                self._refused = self._refused or bool(delta.refusal)
                reasoning = getattr(delta, "reasoning_content", None) or getattr(delta, "reasoning", None)
                text, has_thought = _content(delta.content)
                text, reasoning = text + (delta.refusal or ""), reasoning or has_thought
                self._emit(SET_APART + text if reasoning and not self._begun else text)
                self._begun = self._begun or bool(reasoning or text.strip())

    def _read_call(self, fragment: Any) -> None:
        name, arguments = (getattr(fragment.function, field, None) or "" for field in ("name", "arguments"))
        call = next((each for each in reversed(self._calls) if each.index == fragment.index), None)
        # Some servers give every call the same index, or none.
        if call is None or (name and call.name and fragment.id and fragment.id != call.id):
            self._calls.append(call := _PartialCall(fragment.index, fragment.id))
        call.name = call.name or name
        call.arguments += arguments

    def finish(self) -> Finish | None:
        if self._error or self._reason in ("error", "abort"):
            raise faults.from_reply(self._chat.endpoint, self._error)
        if self._reason is None:
            return None
        if self._refused or self._reason == "content_filter":
            return Finish("refused", self._usage)
        if self._reason == "length" and not (self._begun or self._calls):  # spent on something unseen
            self._chat.meter.has_reasoned = True
        calls = tuple(ToolCall.parse(call.id, call.name, call.arguments) for call in self._calls)
        return Finish(
            "truncated" if self._reason in ("length", "model_length") else "complete", self._usage, calls
        )
