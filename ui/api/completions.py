"""The OpenAI-style routes. A collection is a model."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from rag.chat.releasing import Released, release
from rag.events import Error
from ui.api.completion_replies import Completion, Reply
from ui.api.completion_requests import CompletionRequest
from ui.api.context import ActingUser, AppServices
from ui.api.errors import error_response
from ui.api.hang_ups import unless_hung_up
from ui.api.sse import EVENT_STREAM, EventStream

router = APIRouter(prefix="/v1", tags=["openai"])


class Model(BaseModel):
    id: str = Field(description="A collection's name.")
    object: Literal["model"] = "model"
    created: int = Field(default=0, description="Always 0: clients require the field.")
    owned_by: str = "footnote"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@router.get("/models")
def list_collections_as_models(services: AppServices, user: ActingUser) -> Models:
    """One for each collection that the user can read."""
    return Models(data=[Model(id=each.name) for each in services.library.collections(user)])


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
    reply = Reply(asked.model, bool(asked.stream_options and asked.stream_options.include_usage))
    released = release(services.chat, user, question)
    if asked.stream:
        return EventStream(released, reply.chunks, refuse=_refusal)
    return await unless_hung_up(request, _whole(released, reply))


async def _whole(released: AsyncGenerator[Released, None], reply: Reply) -> Completion | Response:
    async with aclosing(released):
        *pieces, ending = [each async for each in released]
    assert not isinstance(ending, str)
    return _refusal(ending) if isinstance(ending, Error) else reply.whole("".join(map(str, pieces)), ending)


def _refusal(error: Error) -> Response:
    response = error_response(error)
    if error.error.type != "busy":
        # The SDKs would ask twice more, and Footnote has already retried whatever is worth it.
        response.headers["x-should-retry"] = "false"
    return response
