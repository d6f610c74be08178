"""Routes for stored conversations."""

from fastapi import APIRouter
from pydantic import BaseModel

from rag.types import Conversation, Message, Source
from ui.api.context import ActingUser, AppServices
from ui.api.documents import Deleted

router = APIRouter(prefix="/rag", tags=["conversations"])


class Conversations(BaseModel):
    conversations: list[Conversation]


class Transcript(Conversation):
    messages: list[Message]


class LatestSources(BaseModel):
    sources: list[Source]


@router.get("/conversations")
def list_conversations(services: AppServices, user: ActingUser, search: str = "") -> Conversations:
    """Newest first."""
    return Conversations(conversations=services.conversations.list(user, search))


@router.get("/conversations/{conversation_id}")
def get_conversation(services: AppServices, user: ActingUser, conversation_id: str) -> Transcript:
    conversation = services.conversations.get(user, conversation_id)
    return Transcript(**dict(conversation), messages=services.conversations.messages(user, conversation_id))


@router.delete("/conversations/{conversation_id}")
def delete_conversation(services: AppServices, user: ActingUser, conversation_id: str) -> Deleted:
    services.conversations.delete(user, conversation_id)
    return Deleted(deleted=conversation_id)


@router.get("/sources")
def latest_sources(
    services: AppServices, user: ActingUser, conversation_id: str | None = None
) -> LatestSources:
    """The sources of a conversation's latest answer. Without an id: of the latest conversation."""
    return LatestSources(sources=services.conversations.latest_sources(user, conversation_id))
