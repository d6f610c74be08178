"""Asks a second model what it thinks of an answer."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from statistics import fmean
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from rag import events
from rag.chat.generation import Reply
from rag.chat.prompts import review_prompt
from rag.errors import ProviderError
from rag.models.providers.base import ChatModel
from rag.types import Answer, Review, Source

Mark = Annotated[float, Field(ge=0, le=10)]


class _Opinion(BaseModel):
    passed: bool
    criteria: dict[str, Mark] = Field(min_length=1)
    issues: list[str] = []
    suggestions: list[str] = []
    confidence: Mark


def passages_of(answer: Answer) -> list[Source]:
    return [*answer.sources, *answer.nearest]


async def ask_opinion(
    model: ChatModel, question: str, answer: Answer
) -> AsyncGenerator[events.Status | Review, None]:
    """Ends with the review. A reply that is no review is an error, never a pass."""
    yield events.Status(stage="reviewing", message=f"Asking {model.model} for a second opinion")
    prompt = review_prompt(question, answer.answer, passages_of(answer), model.limits.prompt_tokens)
    reply = Reply(model, prompt.messages)
    async with aclosing(reply.waits()) as waits:
        async for status in waits:
            yield status
    opinion = _parse(reply.text)
    if opinion is None:
        raise ProviderError(
            f"{model.model} gave no opinion in the form asked for. Try again, or choose a larger model.",
            type="bad_review",
        )
    criteria = {name: mark / 10 for name, mark in opinion.criteria.items()}
    yield Review(
        passed=opinion.passed,
        score=round(fmean(criteria.values()), 2),
        criteria=criteria,
        issues=opinion.issues,
        suggestions=opinion.suggestions,
        confidence=opinion.confidence / 10,
        provider=model.provider,
        model=model.model,
    )


def _parse(reply: str) -> _Opinion | None:
    """Models wrap their JSON in fences and remarks."""
    decoder = json.JSONDecoder()
    for start in (place for place, char in enumerate(reply) if char == "{"):
        try:
            return _Opinion.model_validate(decoder.raw_decode(reply, start)[0])
        except (json.JSONDecodeError, ValidationError):
            continue
    return None
