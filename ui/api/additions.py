"""Routes for documents that are not uploaded: links, pasted text and saved answers."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from rag.library.texts import add_text
from ui.api.access import ActingUser, AppServices
from ui.api.documents import Uploads

router = APIRouter(prefix="/rag", tags=["documents"])


class Link(BaseModel):
    url: str = Field(description="An http or https address.")
    collection: str | None = None


class PastedText(BaseModel):
    text: str
    title: str | None = Field(default=None, description="Absent: its first words.")
    collection: str | None = None


class AnswerToSave(BaseModel):
    title: str | None = Field(default=None, description="Absent: its question.")
    collection: str | None = Field(default=None, description="Absent: the conversation's.")


@router.post("/links", status_code=202)
def add_link(services: AppServices, user: ActingUser, link: Link) -> Uploads:
    """Fetch the address, and queue what it gives. One that the collection has already is refreshed."""
    return Uploads(documents=[services.links.add(user, link.url, link.collection)])


@router.post("/documents/{document_id}/refresh", status_code=202)
def refresh_link(services: AppServices, user: ActingUser, document_id: str) -> Uploads:
    """Fetch its address again. After an error the document is as it was."""
    return Uploads(documents=[services.links.refresh(user, document_id)])


@router.post("/texts", status_code=202)
def add_pasted_text(services: AppServices, user: ActingUser, pasted: PastedText) -> Uploads:
    return Uploads(documents=[add_text(services.library, user, pasted.text, pasted.title, pasted.collection)])


@router.post("/conversations/{conversation_id}/messages/{message_id}/document", status_code=202)
def save_answer(
    services: AppServices,
    user: ActingUser,
    conversation_id: str,
    message_id: str,
    saving: AnswerToSave | None = None,
) -> Uploads:
    """Save an answer as a document that is `model_written`."""
    saving = saving or AnswerToSave()
    saved = services.saved_answers.save(user, conversation_id, message_id, saving.title, saving.collection)
    return Uploads(documents=[saved])
