"""An answer in OpenAI's shapes: whole, or as chunks."""

import json
import time
import uuid
from typing import Any, Literal

from pydantic import BaseModel, Field

from rag.chat.releasing import Released
from rag.events import Error
from rag.types import Answer, Outcome, Trace
from ui.api.sse import data_line

FinishReason = Literal["stop", "length", "content_filter"]
FINISH_REASONS: dict[Outcome, FinishReason] = {
    "answered": "stop",
    "not_found": "stop",
    "truncated": "length",
    "stopped": "length",
    "refused": "content_filter",
}


class TokenCounts(BaseModel):
    """0 where the provider reported nothing, or no model was called."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class AssistantMessage(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str
    refusal: None = None


class Choice(BaseModel):
    index: int = 0
    message: AssistantMessage
    finish_reason: FinishReason
    logprobs: None = None


class Completion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: TokenCounts
    # Under one name of our own: some clients read a top-level `sources` as theirs, in another shape.
    footnote: Answer = Field(description="The sources, the sentences with their verdicts, and the remarks.")


class Reply:
    """To one request."""

    def __init__(self, model: str, include_usage: bool) -> None:
        self._id, self._created = f"chatcmpl-{uuid.uuid4().hex}", int(time.time())
        self._model = model
        self._include_usage = include_usage
        self._has_begun = False

    def whole(self, text: str, answer: Answer) -> Completion:
        choice = Choice(message=AssistantMessage(content=text), finish_reason=FINISH_REASONS[answer.outcome])
        return Completion(
            id=self._id,
            created=self._created,
            model=self._model,
            choices=[choice],
            usage=_counts(answer),
            footnote=_without_trace(answer),
        )

    def chunks(self, released: Released) -> bytes:
        if isinstance(released, Error):
            return data_line(released.model_dump_json(include={"error"}))
        opening = b"" if self._has_begun else self._delta({"role": "assistant", "content": ""})
        self._has_begun = True
        if isinstance(released, str):
            return opening + self._delta({"content": released})
        fields = _without_trace(released).model_dump(mode="json")
        ending = self._delta({}, FINISH_REASONS[released.outcome], footnote=fields)
        if self._include_usage:
            ending += self._chunk(choices=[], usage=_counts(released).model_dump())
        return opening + ending + data_line("[DONE]")

    def _delta(self, delta: dict[str, str], finish: FinishReason | None = None, **fields: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish, "logprobs": None}
        return self._chunk(choices=[choice], **fields)

    def _chunk(self, **fields: Any) -> bytes:
        chunk = {"id": self._id, "object": "chat.completion.chunk", "created": self._created}
        usage = {"usage": None} if self._include_usage else {}
        return data_line(json.dumps({**chunk, "model": self._model, **usage, **fields}))


def _counts(answer: Answer) -> TokenCounts:
    read, written = answer.usage.prompt_tokens or 0, answer.usage.completion_tokens or 0
    return TokenCounts(prompt_tokens=read, completion_tokens=written, total_tokens=read + written)


def _without_trace(answer: Answer) -> Answer:
    """It holds the whole prompt, and clients limit the length of a stream's lines."""
    return answer.model_copy(update={"trace": Trace()})
