"""Anthropic, through its SDK. LlamaIndex's class does not work with this version of it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import anthropic
import anthropic.resources.messages  # the SDK would import it at the first request, on the event loop
import httpx2

from rag.models.providers import faults
from rag.models.providers.base import Finish, PromptMessage
from rag.models.providers.model import Emit, ProviderModel
from rag.types import Usage


async def generate(chat: ProviderModel, messages: Sequence[PromptMessage], emit: Emit) -> Finish | None:
    endpoint = chat.endpoint
    options: dict[str, Any] = {
        "model": chat.model,
        "max_tokens": chat.limits.answer_tokens,
        # An empty turn, such as an answer stopped before its first word, would be rejected.
        "messages": [asdict(turn) for turn in messages if turn.role != "system" and turn.content.strip()],
    }
    if system := "\n\n".join(message.content for message in messages if message.role == "system"):
        options["system"] = system
    if chat.temperature is not None:
        options["extra_body"] = {"temperature": chat.temperature}  # the SDK no longer has the argument

    http = httpx2.AsyncClient(**endpoint.client_options())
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
    try:
        async with client:
            async for event in await client.messages.create(stream=True, **options):
                if event.type == "message_start":
                    usage.prompt_tokens = event.message.usage.input_tokens
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    emit(event.delta.text)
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
    return Finish("refused" if reason == "refusal" else "complete", usage)
