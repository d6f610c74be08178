"""Groq, through LlamaIndex's class. It speaks OpenAI's format."""

from collections.abc import Sequence
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.llms.groq import Groq

from rag.models.providers.base import Finish, PromptMessage
from rag.models.providers.model import LOW_TEMPERATURE, Emit, ProviderModel
from rag.models.providers.openai_chat import ChunkReader, connect

# Reasoning spends the answer's tokens and the minute's allowance. Other models reject the parameter.
LEAST_REASONING = {"openai/gpt-oss": "low", "qwen/qwen3": "none"}


async def generate(chat: ProviderModel, messages: Sequence[PromptMessage], emit: Emit) -> Finish | None:
    # The class drops its own `reasoning_effort` argument.
    options: dict[str, Any] = {"max_completion_tokens": chat.limits.answer_tokens}
    for family, effort in LEAST_REASONING.items():
        if chat.model.startswith(family):
            options["reasoning_effort"] = effort
    reader = ChunkReader(chat, emit)
    async with connect(chat) as client:
        llm = Groq(
            model=chat.model,
            api_key=chat.endpoint.key,
            api_base=chat.endpoint.url,
            async_openai_client=client,
            max_retries=0,
            context_window=chat.window,
            temperature=LOW_TEMPERATURE if chat.temperature is None else chat.temperature,
            additional_kwargs=options,
        )
        prompt = [ChatMessage(role=message.role, content=message.content) for message in messages]
        async for chunk in await llm.astream_chat(prompt):
            raw: Any = chunk.raw  # endings, refusals and Groq's own errors show only here
            reader.read(raw)
    return reader.finish()
