"""The route that turns a dictated clip into text."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool

from rag.types import Dictation
from ui.api.access import AppServices

router = APIRouter(prefix="/rag", tags=["questions"])

CLIP = {"required": True, "content": {"audio/*": {"schema": {"type": "string", "format": "binary"}}}}


# The body is the clip itself: a multipart upload would pass through a temporary file.
@router.post("/dictation", openapi_extra={"requestBody": CLIP})
async def dictate(
    services: AppServices,
    request: Request,
    language: Annotated[str | None, Query(description="Such as `de`. It decides only in doubt.")] = None,
) -> Dictation:
    """What is said in a short clip, such as a browser records. It is not stored."""
    # Not asyncio's few threads, which answers need: a clip may wait minutes for the model's download.
    return await run_in_threadpool(services.transcriber.dictate, await request.body(), language)
