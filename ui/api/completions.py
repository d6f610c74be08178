"""The OpenAI-style routes. A collection is a model."""

import asyncio
import time
import uuid
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from rag.chat.transcript import bare_answer
from rag.chat.transcript_stream import Released, release
from rag.errors import InvalidInput
from rag.events import Error
from rag.types import Answer, Outcome, Question, Trace, Turn
from ui.api.access import ActingUser, AppServices
from ui.api.errors import error_response
from ui.api.short_lines import abridged, as_json, pieces
from ui.api.streaming import EVENT_STREAM, collect, event_response, frame

router = APIRouter(prefix="/v1", tags=["openai"])
FinishReason = Literal["stop", "length", "content_filter"]
FINISH_REASONS: dict[Outcome, FinishReason] = {
    "answered": "stop",
    "not_found": "stop",
    "truncated": "length",
    "stopped": "length",
    "refused": "content_filter",
}
PASSED_OVER = "An image or file in an earlier message was passed over: only text is read here."


class ContentPart(BaseModel):
    type: str
    text: str | None = None
    refusal: str | None = None

    @property
    def is_text(self) -> bool:
        return self.type in ("text", "refusal")


class RequestMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ContentPart] | None = None

    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        return "\n".join(part.text or part.refusal or "" for part in self.content if part.is_text)

    def unread(self) -> list[str]:
        """The types of its other parts."""
        return (
            [part.type for part in self.content if not part.is_text] if isinstance(self.content, list) else []
        )


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ResponseFormat(BaseModel):
    type: str = "text"


class CompletionRequest(BaseModel):
    """Any other parameter is accepted and ignored."""

    model: str = Field(min_length=1, description="A collection's name.")
    messages: list[RequestMessage]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: int | None = Field(default=None, description="Only 1.")
    response_format: ResponseFormat | None = Field(default=None, description="Only `text`.")
    modalities: list[str] | None = Field(default=None, description="Only `text`.")
    tool_choice: str | dict[str, Any] | None = Field(default=None, description="No tool is ever called.")
    function_call: str | dict[str, Any] | None = Field(default=None, description="The same.")
    research: bool | None = Field(default=None, description="Footnote's own, as in `/rag/query`.")

    def question(self) -> Question:
        """It always has a history, so nothing is stored."""
        self._check_parameters()
        turns, unread = [], []
        for message in self.messages:
            if message.role == "user":
                turns.append(Turn(role="user", content=message.text()))
                unread = message.unread()
            elif message.role == "assistant" and (answer := bare_answer(message.text())):
                turns.append(Turn(role="assistant", content=answer))
        if not turns or turns[-1].role != "user":
            raise InvalidInput("The messages must end with the user's question.")
        if unread:
            raise InvalidInput(
                f"The question holds a part of the type “{unread[0]}”, and only text can be read here. "
                "Add an image or a file to the collection, and ask without it."
            )
        history = [turn for turn in turns[:-1] if turn.content]
        return Question(
            question=turns[-1].content, collection=self.model, history=history, research=self.research
        )

    def notice(self) -> str | None:
        """Chat programs send every earlier message again, so one image must not fail all later questions."""
        turns = (message for message in self.messages if message.role in ("user", "assistant"))
        return PASSED_OVER if any(message.unread() for message in turns) else None

    def _check_parameters(self) -> None:
        if self.n not in (None, 1):
            raise InvalidInput(f"Footnote gives one answer, so `n` must be 1, not {self.n}.")
        if self.response_format and self.response_format.type != "text":
            raise InvalidInput(
                f"Footnote answers in text, so `response_format` cannot be “{self.response_format.type}”. "
                "The reply's `footnote` field has the answer as data."
            )
        if set(self.modalities or ()) - {"text"}:
            raise InvalidInput("Footnote answers in text, so `modalities` may hold nothing else.")
        for name, choice in (("tool_choice", self.tool_choice), ("function_call", self.function_call)):
            if _demands_a_call(choice):
                raise InvalidInput(f"Footnote calls no tools, so `{name}` must be “auto” or “none”.")


def _demands_a_call(choice: str | dict[str, Any] | None) -> bool:
    if isinstance(choice, dict) and isinstance(allowed := choice.get("allowed_tools"), dict):
        choice = allowed.get("mode")
    return choice not in (None, "auto", "none")


class TokenCounts(BaseModel):
    """0 where the provider reported nothing, or no model was called."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class AssistantMessage(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str
    refusal: None = None


class CompletionChoice(BaseModel):
    index: int = 0
    message: AssistantMessage
    finish_reason: FinishReason
    logprobs: None = None


class Completion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[CompletionChoice]
    usage: TokenCounts
    # Under one name of our own: some clients read a top-level `sources` as theirs, in another shape.
    footnote: Answer = Field(description="The sources, the sentences with their verdicts, and the remarks.")


class CompletionReply:
    """To one request."""

    def __init__(self, model: str, include_usage: bool) -> None:
        self._id, self._created = f"chatcmpl-{uuid.uuid4().hex}", int(time.time())
        self._model = model
        self._include_usage = include_usage
        self._has_begun = False

    def whole(self, text: str, answer: Answer) -> Completion:
        message, finish = AssistantMessage(content=text), FINISH_REASONS[answer.outcome]
        return Completion(
            id=self._id,
            created=self._created,
            model=self._model,
            choices=[CompletionChoice(message=message, finish_reason=finish)],
            usage=_counts(answer),
            footnote=_without_trace(answer),
        )

    def chunks(self, released: Released) -> bytes:
        if isinstance(released, Error):
            return frame(released.model_dump_json(include={"error"}))
        opening = b"" if self._has_begun else self._delta({"role": "assistant", "content": ""})
        self._has_begun = True
        if isinstance(released, str):
            return opening + b"".join(self._delta({"content": piece}) for piece in pieces(released))
        fields = _without_trace(released).model_dump(mode="json")
        short = abridged(fields)
        parts = pieces(as_json(fields)) if short else []
        ending = b"".join(self._delta({}, footnote_part=part) for part in parts)
        ending += self._delta({}, FINISH_REASONS[released.outcome], footnote=short or fields)
        if self._include_usage:
            ending += self._chunk(choices=[], usage=_counts(released).model_dump())
        return opening + ending + frame("[DONE]")

    def _delta(self, delta: dict[str, str], finish: FinishReason | None = None, **fields: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish, "logprobs": None}
        return self._chunk(choices=[choice], **fields)

    def _chunk(self, **fields: Any) -> bytes:
        chunk = {"id": self._id, "object": "chat.completion.chunk", "created": self._created}
        usage = {"usage": None} if self._include_usage else {}
        return frame(as_json({**chunk, "model": self._model, **usage, **fields}))


def _counts(answer: Answer) -> TokenCounts:
    read, written = answer.usage.prompt_tokens or 0, answer.usage.completion_tokens or 0
    return TokenCounts(prompt_tokens=read, completion_tokens=written, total_tokens=read + written)


def _without_trace(answer: Answer) -> Answer:
    """It holds the whole prompt, and clients limit the length of a stream's lines."""
    return answer.model_copy(update={"trace": Trace()})


class Model(BaseModel):
    id: str = Field(description="A collection's name.")
    object: Literal["model"] = "model"
    created: int = Field(default=0, description="Always 0: clients require the field.")
    owned_by: str = "footnote"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@router.get("/models")
def list_collections_as_models(services: AppServices, user: ActingUser) -> ModelList:
    """One for each collection that the user can read."""
    return ModelList(data=[Model(id=each.name) for each in services.library.collections(user)])


@router.get("/models/{name:path}")
def get_collection_as_model(services: AppServices, user: ActingUser, name: str) -> Model:
    services.library.collection_id(user, name)  # raises unless the user can read it
    return Model(id=services.library.collection_name(name))


@router.post("/chat/completions", response_model=Completion, responses=EVENT_STREAM)
async def complete(
    services: AppServices, user: ActingUser, asked: CompletionRequest, request: Request
) -> Any:
    """Answers the last message from the collection that `model` names. Hanging up stops it."""
    question = asked.question()
    # First, or a mistyped name would be reported as whatever is wrong with the provider.
    await asyncio.to_thread(services.library.collection_id, user, question.collection)
    reply = CompletionReply(asked.model, bool(asked.stream_options and asked.stream_options.include_usage))
    released = release(services.chat, user, question, asked.notice())
    if asked.stream:
        return await event_response(request, released, reply.chunks, _refusal, begin_at_heartbeat=True)
    *texts, ending = await collect(request, released)
    assert not isinstance(ending, str)
    return _refusal(ending) if isinstance(ending, Error) else reply.whole("".join(map(str, texts)), ending)


def _refusal(error: Error) -> Response:
    response = error_response(error)
    if error.error.type != "busy":
        # The SDKs would ask twice more, and Footnote has already retried whatever is worth it.
        response.headers["x-should-retry"] = "false"
    return response
