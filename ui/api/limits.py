"""Refuses a request that is too large, or an upload to a full queue or disk, before its body is read."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag.library.limits import MB, Busy
from rag.services import Services
from storage.errors import StorageError
from ui.api.errors import failure_response, refusal

MAX_REQUEST_MB = 16  # of anything but an upload, which alone is not held in memory
LIBRARY_UPLOAD = "/rag/documents"
UPLOADS = (LIBRARY_UPLOAD, "/rag/eval/files")


class RequestLimits:
    """Starlette's own limiter answers in plain text, and does not say what the limit is."""

    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        posted_to = scope["path"] if scope["method"] == "POST" else None
        is_upload = posted_to in UPLOADS
        megabytes = self._services.settings.max_upload_mb if is_upload else MAX_REQUEST_MB
        declared = Headers(scope=scope).get("content-length", "")
        size = int(declared) if declared.isdecimal() else 0
        if size > megabytes * MB:
            await _too_large(megabytes, is_upload)(scope, receive, send)
        elif is_upload and (no_room := await run_in_threadpool(self._no_room, scope["path"], size)):
            await no_room(scope, receive, send)
        elif await self._cut_off(scope, receive, send, megabytes * MB):
            await _too_large(megabytes, is_upload)(scope, receive, send)

    def _no_room(self, path: str, size: int) -> Response | None:
        try:
            self._services.library.check_disk(size)
            if path == LIBRARY_UPLOAD:
                self._services.library.check_room()
        except (Busy, StorageError) as error:
            return failure_response(error)
        return None

    async def _cut_off(self, scope: Scope, receive: Receive, send: Send, most: int) -> bool:
        """Runs the route. True if a chunked body passed the limit, and the refusal is still to be sent.

        To the route it looks as if the client had left, so it keeps nothing.
        """
        received, responding = 0, False

        async def counted() -> Message:
            nonlocal received
            if received <= most:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= most:
                    return message
            return {"type": "http.disconnect"}

        async def unless_cut(message: Message) -> None:
            nonlocal responding
            if responding or received <= most:
                responding = True
                await send(message)

        with suppress(ClientDisconnect):
            await self._app(scope, counted, unless_cut)
        return received > most and not responding


class UploadRoute(APIRoute):
    """FastAPI blames the request when the disk cannot take the temporary copy of a file."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def explaining(request: Request) -> Response:
            try:
                return await handle(request)
            except HTTPException as error:
                if not isinstance(cause := error.__cause__, OSError):
                    raise
                raise StorageError(
                    f"The upload could not be held in the temporary folder (TMPDIR): {cause.strerror}. "
                    "Nothing was stored."
                ) from cause

        return explaining


def _too_large(megabytes: int, is_upload: bool) -> Response:
    limit = f"The request is larger than the limit of {megabytes:,} MB"
    cure = (
        " (MAX_UPLOAD_MB). Send fewer files at a time." if is_upload else ". Add a long text as a document."
    )
    return refusal("request_too_large", limit + cure)
