"""Ollama, through LlamaIndex's class."""

from collections.abc import Sequence
from typing import Any

import httpx
import ollama
from llama_index.core.llms import ChatMessage
from llama_index.llms.ollama import Ollama

from rag.providers import faults
from rag.providers.base import Finish, PromptMessage
from rag.providers.model import LOW_TEMPERATURE, Chat, Emit
from rag.types import Usage

KEEP_ALIVE = "30m"  # Ollama's five minutes would unload the model while the user reads a source


class _Client(ollama.AsyncClient):
    """Makes an overlong prompt an error. Ollama would silently drop its start, instructions included."""

    async def _request(self, *args: Any, **kwargs: Any) -> Any:
        kwargs["json"]["truncate"] = False  # the SDK's `chat` has no argument for it
        return await super()._request(*args, **kwargs)


async def generate(chat: Chat, messages: Sequence[PromptMessage], emit: Emit) -> Finish | None:
    endpoint = chat.endpoint
    headers = httpx.Headers()

    async def keep_headers(response: httpx.Response) -> None:
        headers.update(response.headers)  # the SDK's error leaves out Retry-After

    client = _Client(endpoint.url, event_hooks={"response": [keep_headers]}, **endpoint.client_options())
    always_thinks = chat.facts.family == "gptoss" or "gpt-oss" in chat.model
    llm = Ollama(
        model=chat.model,
        base_url=endpoint.url,
        async_client=client,
        context_window=chat.window,
        temperature=LOW_TEMPERATURE if chat.temperature is None else chat.temperature,
        thinking="low" if always_thinks else False,
        keep_alive=KEEP_ALIVE,
        additional_kwargs={"num_predict": chat.limits.answer_tokens},
    )
    finish = None
    try:
        prompt = [ChatMessage(role=message.role, content=message.content) for message in messages]
        async for chunk in await llm.astream_chat(prompt):
            emit(chunk.delta or "")
            raw: Any = chunk.raw
            if raw["done"]:
                usage = Usage(prompt_tokens=raw["prompt_eval_count"], completion_tokens=raw["eval_count"])
                finish = Finish("truncated" if raw["done_reason"] == "length" else "complete", usage)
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
