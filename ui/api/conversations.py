"""Routes for stored conversations."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from rag.chat.conversations import Transcript
from rag.grids.types import Grid
from rag.results.files import MEDIA_TYPES, Format, to_file, with_doubts
from rag.types import Conversation, Source
from ui.api.access import ActingUser, AppServices
from ui.api.documents import Deleted

DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

router = APIRouter(prefix="/rag", tags=["conversations"])


class ConversationList(BaseModel):
    conversations: list[Conversation]


class VersionChoice(BaseModel):
    version: str = Field(description="One of a question's `versions`.")
    seen: str | None = Field(default=None, description="The conversation's `state` as last read.")


class GridFromAnswer(BaseModel):
    name: str | None = None
    start: bool = Field(default=False, description="Whether to fill the rows that the answer had not read.")


class LatestSources(BaseModel):
    sources: list[Source]


@router.get("/conversations")
def list_conversations(services: AppServices, user: ActingUser, search: str = "") -> ConversationList:
    """Newest first."""
    return ConversationList(conversations=services.conversations.list(user, search))


@router.get("/conversations/{conversation_id}")
def get_conversation(services: AppServices, user: ActingUser, conversation_id: str) -> Transcript:
    return services.conversations.transcript(user, conversation_id)


@router.put("/conversations/{conversation_id}/version")
def choose_version(
    services: AppServices, user: ActingUser, conversation_id: str, choice: VersionChoice
) -> Transcript:
    """Make another version of a turn current, with the turns that followed it."""
    services.conversations.choose_version(user, conversation_id, choice.version, choice.seen)
    return services.conversations.transcript(user, conversation_id)


@router.delete("/conversations/{conversation_id}")
def delete_conversation(services: AppServices, user: ActingUser, conversation_id: str) -> Deleted:
    services.conversations.delete(user, conversation_id)
    return Deleted(deleted=conversation_id)


@router.get("/conversations/{conversation_id}/docx", response_class=Response)
def conversation_as_word(services: AppServices, user: ActingUser, conversation_id: str) -> Response:
    """A Word file: each citation is a footnote, and each sentence that is not confirmed has a comment."""
    return _word(services.word(user).conversation(conversation_id), "conversation")


@router.get("/conversations/{conversation_id}/messages/{message_id}/docx", response_class=Response)
def answer_as_word(
    services: AppServices, user: ActingUser, conversation_id: str, message_id: str
) -> Response:
    """The same for one answer, of any version, under its question."""
    return _word(services.word(user).stored_answer(conversation_id, message_id), "answer")


def _word(file: bytes, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.docx"', "Cache-Control": "no-store"}
    return Response(file, headers=headers, media_type=DOCX)


@router.get("/conversations/{conversation_id}/messages/{message_id}/table", response_class=Response)
def download_table(
    services: AppServices, user: ActingUser, conversation_id: str, message_id: str, format: Format = "csv"
) -> Response:
    """An answer's table as CSV or XLSX, or its chart as PNG or SVG."""
    _, answer = services.conversations.answer(user, conversation_id, message_id)
    headers = {"Content-Disposition": f'attachment; filename="result.{format}"', "Cache-Control": "no-store"}
    table = with_doubts(answer.table, answer) if answer.table and format in ("csv", "xlsx") else answer.table
    return Response(to_file(table, format), headers=headers, media_type=MEDIA_TYPES[format])


@router.post("/conversations/{conversation_id}/messages/{message_id}/grid", status_code=201)
def open_as_grid(
    services: AppServices,
    user: ActingUser,
    conversation_id: str,
    message_id: str,
    wanted: GridFromAnswer | None = None,
) -> Grid:
    """Stores an answer's table of documents as a review grid, with its cells filled."""
    wanted = wanted or GridFromAnswer()
    return services.answer_grids.create(user, conversation_id, message_id, wanted.name, wanted.start)


@router.get("/sources")
def latest_sources(
    services: AppServices, user: ActingUser, conversation_id: str | None = None
) -> LatestSources:
    """The sources of a conversation's latest answer. Without an id: of the latest conversation."""
    return LatestSources(sources=services.conversations.latest_sources(user, conversation_id))
