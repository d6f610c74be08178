"""Routes that check, review and rewrite answers."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from rag.grounding.citations import verify
from rag.types import Review, Sentence
from ui.api.context import ActingUser, AppServices
from ui.api.sse import EVENT_STREAM, respond_with

router = APIRouter(prefix="/rag", tags=["checks"])

ANSWER = "/conversations/{conversation_id}/messages/{message_id}"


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
    return await services.reviews.review(user, conversation_id, message_id, **dict(by or ModelChoice()))


@router.post(f"{ANSWER}/fix", response_class=Response, responses=EVENT_STREAM)
async def fix(
    services: AppServices,
    user: ActingUser,
    conversation_id: str,
    message_id: str,
    by: ModelChoice | None = None,
) -> Response:
    """Rewrite the answer from the findings, as server-sent events. The first version stays, as `previous`."""
    return await respond_with(
        services.chat.fix(user, conversation_id, message_id, **dict(by or ModelChoice()))
    )
