"""Routes for study cards. They are made by a question, on the route `cards`."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from rag.tools.cards.anki import to_anki
from rag.tools.cards.marking import LONGEST, is_right
from rag.types import Card
from ui.api.access import ActingUser, AppServices

router = APIRouter(prefix="/rag", tags=["questions"])


class Attempt(BaseModel):
    card: Card
    given: str = Field(max_length=LONGEST, description="What was typed, or the option that was chosen.")


class Marked(BaseModel):
    right: bool


@router.post("/cards/mark")
def mark_card(user: ActingUser, attempt: Attempt) -> Marked:
    """Case, a typo and another spelling of a figure are forgiven. Nothing is stored."""
    return Marked(right=is_right(attempt.card, attempt.given))


@router.get("/conversations/{conversation_id}/messages/{message_id}/cards", response_class=Response)
def download_cards(
    services: AppServices, user: ActingUser, conversation_id: str, message_id: str
) -> Response:
    """An answer's study cards, as a text file that Anki imports."""
    _, answer = services.conversations.answer(user, conversation_id, message_id)
    headers = {"Content-Disposition": 'attachment; filename="cards.txt"', "Cache-Control": "no-store"}
    return Response(to_anki(answer), headers=headers, media_type="text/plain")
