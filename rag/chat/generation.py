"""Has a language model write the answer."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from rag import events
from rag.chat.budget import count_tokens
from rag.chat.draft import Draft
from rag.chat.prompts import Prompt, build_prompt
from rag.errors import InvalidInput, ProviderError
from rag.providers.base import ChatModel, Text, Waiting
from rag.types import Outcome, Source, Turn

OUTCOMES: dict[str, Outcome] = {"complete": "answered", "truncated": "truncated", "refused": "refused"}


async def generate(
    model: ChatModel, question: str, sources: Sequence[Source], history: Sequence[Turn], draft: Draft
) -> AsyncGenerator[events.Event, None]:
    prompt = build_prompt(question, sources, history, model.limits.prompt_tokens)
    for last_try in (False, True):
        draft.sources = prompt.sources
        yield events.Sources(sources=prompt.sources)
        yield events.Status(stage="generating", message=f"Asking {model.model}")
        try:
            async with aclosing(_write(model, prompt, draft)) as steps:
                async for event in steps:
                    yield event
            return
        except ProviderError as error:
            if error.type != "too_large" or last_try or draft.text:
                raise
            # Waiting never helps with a request that is too large.
            half = sum(count_tokens(message.content) for message in prompt.messages) // 2
            try:
                prompt = build_prompt(question, sources, history, half)
            except InvalidInput:
                raise error from None
            draft.notices.append("The provider found the request too large, so it was given fewer passages.")


async def _write(model: ChatModel, prompt: Prompt, draft: Draft) -> AsyncGenerator[events.Event, None]:
    async with aclosing(model.stream(prompt.messages)) as parts:
        async for part in parts:
            if isinstance(part, Text):
                draft.write(part.text)
                yield events.Token(text=part.text)
            elif isinstance(part, Waiting):
                message = f"{part.reason.rstrip('.')}. Trying again in {part.seconds} s"
                yield events.Status(stage="waiting", message=message, seconds=part.seconds)
            else:
                draft.outcome, draft.usage = OUTCOMES[part.reason], part.usage
    if draft.outcome == "truncated":
        draft.notices.append("The answer reached the length limit. LLM_MAX_TOKENS raises it.")
    elif draft.outcome == "refused":
        draft.notices.append(f"{model.model} declined to answer.")
