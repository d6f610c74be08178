"""Routes that search, read and answer."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from rag.events import Error, Event
from rag.retrieval.search import DEFAULT_SIZE
from rag.tools import documents
from rag.tools.search import search as search_tool
from rag.types import Answer, Document, Filters, Passage, Question, ScoredPassage, SearchMode, Turn
from ui.api.context import ActingUser, AppServices
from ui.api.errors import error_response
from ui.api.hang_ups import unless_hung_up
from ui.api.sse import EVENT_STREAM, respond_with

router = APIRouter(prefix="/rag", tags=["questions"])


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
    context = services.tools.context(user, asked.collection, asked.documents, asked)
    mode = asked.mode or services.chat.search_options(user).mode
    return SearchResult(
        passages=search_tool(context, asked.query, asked.size, mode, asked.history or ()).found.passages
    )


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
    result = await unless_hung_up(request, _last(services.chat.stream(user, question)))
    return error_response(result) if isinstance(result, Error) else result


@router.post("/stream", response_class=Response, responses=EVENT_STREAM)
async def stream(services: AppServices, user: ActingUser, question: Question) -> Response:
    """The answer as server-sent events."""
    return await respond_with(services.chat.stream(user, question))


async def _last(events: AsyncGenerator[Event, None]) -> Event:
    async with aclosing(events):
        return [event async for event in events][-1]
