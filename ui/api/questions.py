"""Routes that search, read and answer, and that check, review and rewrite answers."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from rag.events import Error
from rag.grounding.citations import verify
from rag.retrieval.search import DEFAULT_SIZE, ONLY_PASSAGES
from rag.tools import documents
from rag.tools.search import find
from rag.types import (
    Answer,
    Document,
    Filters,
    Passage,
    Question,
    Review,
    ScoredPassage,
    SearchMode,
    Sentence,
    Turn,
)
from ui.api.access import ActingUser, AppServices
from ui.api.errors import error_response
from ui.api.streaming import EVENT_STREAM, collect, event_response

router = APIRouter(prefix="/rag", tags=["questions"])
ANSWER = "/conversations/{conversation_id}/messages/{message_id}"


class SearchRequest(Filters):
    query: str
    collection: str | None = None
    documents: list[str] | None = Field(default=None, description="Names or ids. Absent: all. Empty: none.")
    size: int = DEFAULT_SIZE
    history: list[Turn] | None = None
    mode: SearchMode | None = Field(default=None, description="Absent: `mix`, unless another was promoted.")


class SearchResult(BaseModel):
    passages: list[ScoredPassage]


class ReadRequest(BaseModel):
    document: str = Field(description="A name in the collection, or an id in any.")
    collection: str | None = None
    first_page: int | None = Field(default=None, ge=1)
    last_page: int | None = Field(default=None, ge=1)
    offset: int = Field(default=0, ge=0, description="To go on: the last reply's `next_offset`.")
    characters: int = Field(default=documents.PART_CHARACTERS, ge=1)


class ReadResult(BaseModel):
    document: Document
    passages: list[Passage]
    total: int
    next_offset: int | None


@router.post("/search")
def search(services: AppServices, user: ActingUser, asked: SearchRequest) -> SearchResult:
    """The best passages first. No language model is called."""
    with services.encoders.scheduler.answering():
        context = services.tools.context(user, asked.collection, asked.documents, asked)
        mode = asked.mode or services.chat.search_options(user).mode
        found = find(context, asked.query, asked.size, mode, asked.history or (), parts=ONLY_PASSAGES)
    return SearchResult(passages=found.passages)


@router.post("/read")
def read(services: AppServices, user: ActingUser, asked: ReadRequest) -> ReadResult:
    """A part of a document's text, in order and without what one passage repeats of the last."""
    context = services.tools.context_for(user, asked.document, asked.collection)
    part = documents.read(
        context, asked.document, asked.first_page, asked.last_page, asked.offset, asked.characters
    )
    return ReadResult(
        document=part.document, passages=part.sources, total=part.total, next_offset=part.next_offset
    )


@router.post("/query", response_model=Answer)
async def query(services: AppServices, user: ActingUser, question: Question, request: Request) -> Any:
    """The whole answer at once. Hanging up stops it."""
    *_, ending = await collect(request, services.chat.stream(user, question))
    return error_response(ending) if isinstance(ending, Error) else ending


@router.post("/stream", response_class=Response, responses=EVENT_STREAM)
async def stream(services: AppServices, user: ActingUser, question: Question, request: Request) -> Response:
    """The answer as server-sent events."""
    return await event_response(request, services.chat.stream(user, question))


class Claims(BaseModel):
    text: str = Field(max_length=50_000)
    passages: list[str] = Field(max_length=500, description="Numbered from 1 in the reply's citations.")


class Sentences(BaseModel):
    sentences: list[Sentence]


class ModelChoice(BaseModel):
    provider: str | None = None
    model: str | None = None


@router.post("/verify")
def verify_text(services: AppServices, claims: Claims) -> Sentences:
    """A verdict for each sentence of the text. No language model is called."""
    return Sentences(sentences=verify(services.checker, claims.text, claims.passages))


@router.post(f"{ANSWER}/review")
async def review(
    services: AppServices,
    user: ActingUser,
    conversation_id: str,
    message_id: str,
    by: ModelChoice | None = None,
) -> Review:
    """A second model's opinion, which is kept with the answer."""
    is_gone = await asyncio.to_thread(services.chat.withdrawn, user)
    return await services.reviews.review(
        user, conversation_id, message_id, is_gone, **dict(by or ModelChoice())
    )


@router.post(f"{ANSWER}/fix", response_class=Response, responses=EVENT_STREAM)
async def fix(
    services: AppServices,
    user: ActingUser,
    conversation_id: str,
    message_id: str,
    request: Request,
    by: ModelChoice | None = None,
) -> Response:
    """Rewrite the answer from the findings, as server-sent events. The first version stays, as `previous`."""
    events = services.chat.fix(user, conversation_id, message_id, **dict(by or ModelChoice()))
    return await event_response(request, events)
