"""Groq, through LlamaIndex's class. It speaks OpenAI's format."""

from collections.abc import Sequence
from typing import Any

from llama_index.core.llms import ChatMessage, ImageBlock, TextBlock
from llama_index.llms.groq import Groq

from rag.models.providers.base import Finish, PromptMessage
from rag.models.providers.model import LOW_TEMPERATURE, Emit, ProviderModel
from rag.models.providers.openai_chat import ChunkReader, connect, tools_and_schema, wire_message

# Reasoning spends the answer's tokens and the minute's allowance. Other models reject the parameter.
LEAST_REASONING = {"openai/gpt-oss": "low", "qwen/qwen3": "none"}


async def generate(chat: ProviderModel, messages: Sequence[PromptMessage], emit: Emit) -> Finish | None:
    # The class drops its own `reasoning_effort` argument.
    options: dict[str, Any] = {"max_completion_tokens": chat.limits.answer_tokens, **tools_and_schema(chat)}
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
        prompt = [_chat_message(message) for message in messages]
        # Endings, refusals and Groq's own errors show only in `raw`.
        if chat.schema:  # Groq does not stream these
            reader.read((await llm.achat(prompt)).raw)
        else:
            async for chunk in await llm.astream_chat(prompt):
                reader.read(chunk.raw)
    return reader.finish()


def _chat_message(message: PromptMessage) -> ChatMessage:
    sent = wire_message(message)
    role, content = sent.pop("role"), sent.pop("content")
    parts = content if isinstance(content, list) else []
    images = [ImageBlock(url=part["image_url"]["url"]) for part in parts if "image_url" in part]
    return ChatMessage(role=role, blocks=[*images, TextBlock(text=message.content)], additional_kwargs=sent)
