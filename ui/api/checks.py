"""Routes that check any text, or a file, against the documents."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response, UploadFile

from rag.errors import InvalidInput, ReadError
from rag.events import Error
from rag.types import Checked, CheckRequest, Draft
from ui.api.access import ActingUser, AppServices
from ui.api.errors import error_response
from ui.api.middleware import UploadRoute
from ui.api.streaming import EVENT_STREAM, collect, event_response

router = APIRouter(prefix="/rag/check", tags=["checks"], route_class=UploadRoute)


@router.post("", response_model=Checked)
async def check(services: AppServices, user: ActingUser, asked: CheckRequest, request: Request) -> Any:
    """A verdict for each sentence of the text. No language model is called. Hanging up stops it."""
    prepared = await asyncio.to_thread(services.checks.prepare, user, asked)
    *_, ending = await collect(request, prepared.events())
    return error_response(ending) if isinstance(ending, Error) else ending


@router.post("/stream", response_class=Response, responses=EVENT_STREAM)
async def stream_check(
    services: AppServices, user: ActingUser, asked: CheckRequest, request: Request
) -> Response:
    """The same as server-sent events: `progress` for each sentence, then `done` or `error`."""
    prepared = await asyncio.to_thread(services.checks.prepare, user, asked)
    return await event_response(request, prepared.events(), begin_at_heartbeat=True)


@router.post("/read")
def read_draft(services: AppServices, file: UploadFile) -> Draft:
    """A file as the `text` and `file` of a check. It is not added to the library."""
    name = (file.filename or "").replace("%22", '"')  # how multipart spells a quote
    try:
        return services.checks.read(name, file.file)
    except ReadError as error:
        raise InvalidInput(f"“{name}” cannot be checked. {error.message}") from error
