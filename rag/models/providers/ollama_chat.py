"""Ollama, through LlamaIndex's class."""

import asyncio
import json
import re
import threading
from collections.abc import Sequence
from typing import Any, Literal

import httpx
import ollama
from cachetools import TTLCache
from llama_index.core.llms import ChatMessage
from llama_index.llms.ollama import Ollama

from rag.errors import ProviderError
from rag.models.providers import faults
from rag.models.providers.base import (
    CallMessage,
    Finish,
    ImageMessage,
    PromptMessage,
    ResultMessage,
    ToolCall,
)
from rag.models.providers.faults import checked, connect
from rag.models.providers.model import LOW_TEMPERATURE, Emit, ProviderModel
from rag.models.providers.thinking import CLOSE, OPEN, SET_APART
from rag.types import Usage

KEEP_ALIVE = "30m"  # Ollama's five minutes would unload the model while the user reads a source
SHOW_SECONDS = 5
KNOWN_SECONDS = 300  # a name may be pulled again, and mean another model

# How Go's and Jinja's templates ask whether to think.
SWITCH = re.compile(r"\.Think\b|enable_thinking|\bif (not )?thinking\b")
THINKING_PARSER = re.compile(r"^PARSER \S+-think(ing)?$", re.MULTILINE)

# "apart" is reasoning that Ollama can put in a field of its own, and "inline" reasoning that it cannot.
Thinks = Literal["no", "low", "apart", "inline"]
known: TTLCache[tuple[str, str], Thinks] = TTLCache(256, KNOWN_SECONDS)
known_lock = threading.Lock()


class _Client(ollama.AsyncClient):
    """Adds to a request what LlamaIndex's class and the SDK would lose on the way."""

    def __init__(self, chat: ProviderModel, messages: Sequence[PromptMessage], **options: Any) -> None:
        super().__init__(chat.endpoint.url, **chat.endpoint.client_options(), **options)
        self._chat, self._messages = chat, messages

    async def _request(self, *args: Any, **kwargs: Any) -> Any:
        body, chat = kwargs["json"], self._chat
        body["truncate"] = False  # or an overlong prompt silently loses its start, instructions included
        if chat.may_call:  # the SDK's own type drops `anyOf` and nested properties
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in chat.tools]
        for sent, message in zip(body["messages"], self._messages, strict=True):
            match message:
                case ImageMessage():
                    sent["images"] = [image.base64 for image in message.images]
                case CallMessage():
                    sent["tool_calls"] = [
                        {"function": {"name": call.name, "arguments": call.arguments}}
                        for call in message.calls
                    ]
                case ResultMessage():
                    sent["tool_name"] = message.call.name  # with its place, all that ties it to its call
        return await super()._request(*args, **kwargs)


async def generate(chat: ProviderModel, messages: Sequence[PromptMessage], emit: Emit) -> Finish | None:
    endpoint = chat.endpoint
    headers = httpx.Headers()

    async def keep_headers(response: httpx.Response) -> None:
        headers.update(response.headers)  # the SDK's error leaves out Retry-After

    thinks = await _how_it_thinks(chat)
    if thinks == "inline":
        chat.note_reasoning(True)
    needs_room = thinks == "apart" or (thinks != "low" and chat.reasons_first)
    longest = chat.tokens_with_reasoning(messages) if needs_room else chat.limits.answer_tokens
    uncached = await asyncio.to_thread(chat.meter.note_prompt, messages)
    client = _Client(chat, messages, event_hooks={"response": [keep_headers]})
    llm = Ollama(
        model=chat.model,
        base_url=endpoint.url,
        async_client=client,
        context_window=chat.limits.reasoning_window if needs_room else chat.window,
        temperature=LOW_TEMPERATURE if chat.temperature is None else chat.temperature,
        thinking="low" if thinks == "low" else thinks == "apart",
        keep_alive=KEEP_ALIVE,
        additional_kwargs={"num_predict": longest},
    )
    finish, begun = None, False
    calls: list[ToolCall] = []
    try:
        prompt = [ChatMessage(role=message.role, content=message.content) for message in messages]
        async for chunk in await llm.astream_chat(
            prompt, format=chat.schema and chat.schema.model_json_schema()
        ):
            raw: Any = chunk.raw
            text, reasoning = chunk.delta or "", raw["message"].get("thinking")
            emit(SET_APART + text if reasoning and not begun else text)
            begun = begun or bool(reasoning or text.strip())
            for call in raw["message"].get("tool_calls") or []:  # each comes whole
                calls.append(ToolCall.parse(None, call.function.name, json.dumps(call.function.arguments)))
            if raw["done"]:
                seconds = (raw.get("prompt_eval_duration") or 0) / 1e9  # without the time to load the model
                await asyncio.to_thread(chat.meter.note_reading, uncached, seconds)
                usage = Usage(prompt_tokens=raw["prompt_eval_count"], completion_tokens=raw["eval_count"])
                finish = Finish(
                    "truncated" if raw["done_reason"] == "length" else "complete", usage, tuple(calls)
                )
    except ollama.ResponseError as error:
        status = error.status_code if error.status_code > 0 else None
        raise faults.from_reply(endpoint, error.error, status, headers, chat.model) from None
    except httpx.RequestError as error:
        raise faults.from_connection(endpoint, error) from None
    except (ValueError, AttributeError):
        raise faults.unreadable(endpoint) from None
    finally:
        await client.close()
    return finish


async def _how_it_thinks(chat: ProviderModel) -> Thinks:
    if chat.facts.family == "gptoss" or "gpt-oss" in chat.model:
        return "low"
    key = (chat.endpoint.url, chat.model)
    with known_lock:
        thinks = known.get(key)
    if thinks is None:
        try:
            async with connect(chat.endpoint, SHOW_SECONDS) as client:
                shown = checked(chat.endpoint, await client.post("api/show", json={"model": chat.model}))
                thinks = _least_thinking(shown.json())
        except ProviderError:  # if it matters, the question itself fails, and says why
            return "no"
        with known_lock:
            known[key] = thinks
    return thinks


def _least_thinking(shown: dict[str, Any]) -> Thinks:
    """`think: false` does not stop a model that has no switch. It only stops Ollama parsing the reply.

    Its `thinking` capability does not tell the two kinds apart, and `think: true` would cost a model that
    has a switch minutes for each answer.
    """
    template = shown.get("template") or ""
    values = (shown.get("thinking") or {}).get("values") or []  # only newer versions list them
    if False in values or SWITCH.search(template):
        return "no"
    if "low" in values:
        return "low"
    opens = template.rfind(OPEN) > template.rfind(CLOSE)  # the prompt's last word
    if "thinking" in (shown.get("capabilities") or []):
        always = opens or True in values or THINKING_PARSER.search(shown.get("modelfile") or "")
        return "apart" if always else "no"
    return "inline" if opens else "no"
