"""Anthropic, through its SDK. LlamaIndex's class does not work with this version of it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import anthropic
import anthropic.resources.messages  # the SDK would import it at the first request, on the event loop
import httpx2

from rag.models.providers import faults
from rag.models.providers.base import (
    CallMessage,
    Finish,
    ImageMessage,
    PrefixMessage,
    PromptMessage,
    ResultMessage,
    ToolCall,
)
from rag.models.providers.model import Emit, ProviderModel
from rag.types import Usage


async def generate(chat: ProviderModel, messages: Sequence[PromptMessage], emit: Emit) -> Finish | None:
    endpoint = chat.endpoint
    options: dict[str, Any] = {
        "model": chat.model,
        "max_tokens": chat.limits.answer_tokens,
        "messages": _turns(messages),
    }
    if system := "\n\n".join(message.content for message in messages if message.role == "system"):
        options["system"] = system
    if chat.temperature is not None:
        options["extra_body"] = {"temperature": chat.temperature}  # the SDK no longer has the argument
    if chat.tools:
        options["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in chat.tools
        ]
        options["tool_choice"] = {"type": "none" if chat.must_answer else "auto"}
    if chat.schema:
        schema = anthropic.transform_schema(chat.schema)
        options["output_config"] = {"format": {"type": "json_schema", "schema": schema}}

    http = httpx2.AsyncClient(**endpoint.client_options(), event_hooks={"response": [chat.note_headers]})
    client = anthropic.AsyncAnthropic(
        api_key=endpoint.key,
        base_url=endpoint.url,
        default_headers=endpoint.workspace_header,
        max_retries=0,
        timeout=http.timeout,
        http_client=http,
        open_telemetry=False,
    )
    usage, reason = Usage(), None
    blocks: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    try:
        async with client:
            async for event in await client.messages.create(stream=True, **options):
                if event.type == "message_start":
                    read = event.message.usage  # its `input_tokens` are only those after the cached part
                    cached = (read.cache_read_input_tokens or 0) + (read.cache_creation_input_tokens or 0)
                    usage.prompt_tokens = read.input_tokens + cached
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    emit(event.delta.text)
                elif event.type == "content_block_start":
                    blocks[event.index] = event.content_block.to_dict()
                elif event.type == "content_block_delta":
                    block = blocks[event.index]
                    for field in ("partial_json", "thinking", "signature"):
                        if piece := getattr(event.delta, field, None):
                            block[field] = block.get(field, "") + piece
                elif event.type == "message_delta":
                    reason = event.delta.stop_reason or reason
                    usage.completion_tokens = event.usage.output_tokens
    except anthropic.APIStatusError as error:
        headers = error.response.headers
        raise faults.from_reply(endpoint, error.body, error.status_code, headers, chat.model) from None
    except anthropic.APIConnectionError as error:
        raise faults.from_connection(endpoint, error.__cause__ or error) from None
    except httpx2.RequestError as error:
        raise faults.from_connection(endpoint, error) from None
    except (anthropic.APIError, ValueError, AttributeError):
        raise faults.unreadable(endpoint) from None

    if reason is None:
        return None
    if reason in ("max_tokens", "model_context_window_exceeded"):
        return Finish("truncated", usage)
    if reason == "schema_enforcement_failed":
        raise faults.bad_json(endpoint)
    return Finish("refused" if reason == "refusal" else "complete", usage, tuple(_calls(blocks.values())))


def _calls(blocks: Iterable[dict[str, Any]]) -> Iterator[ToolCall]:
    reasoning = []
    for block in blocks:
        if block.get("type") in ("thinking", "redacted_thinking"):
            reasoning.append(block)
        elif block.get("type") == "tool_use":
            arguments = block.get("partial_json") or json.dumps(block["input"])
            yield ToolCall.parse(block["id"], block["name"], arguments, reasoning)
            reasoning = []


def _turns(messages: Sequence[PromptMessage]) -> list[dict[str, Any]]:
    turns: list[dict[str, Any]] = []
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if are_results:  # those of one reply go back in one turn
            turns.append({"role": "user", "content": [block for each in group for block in _content(each)]})
        else:
            turns += [{"role": each.role, "content": _content(each)} for each in group]
    # An empty turn, such as an answer stopped before its first word, would be rejected.
    return [turn for turn in turns if turn["role"] != "system" and turn["content"]]


def _content(message: PromptMessage) -> str | list[dict[str, Any]]:
    text = [{"type": "text", "text": message.content}] if message.content.strip() else []
    match message:
        case ImageMessage():
            sources = [
                {"type": "base64", "media_type": each.media_type, "data": each.base64}
                for each in message.images
            ]
            return [*({"type": "image", "source": source} for source in sources), *text]
        case PrefixMessage(content=content, stable=stable) if content[:stable].strip():
            cached = {"type": "text", "text": content[:stable], "cache_control": {"type": "ephemeral"}}
            rest = content[stable:]
            return [cached, {"type": "text", "text": rest}] if rest.strip() else [cached]
        case CallMessage():
            blocks = []
            for call in message.calls:
                use = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
                blocks += [*call.reasoning, *text, use]
                text = []
            return blocks
        case ResultMessage():
            result = {"tool_use_id": message.call.id, "content": message.content, "is_error": message.failed}
            return [{"type": "tool_result", **result}]
    return message.content if text else ""
