"""What every request passes on its way to a route, besides the gate."""

import json
import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag.characters import all_storable, storable
from rag.library.uploads import MB, Busy
from rag.metrics import Metrics
from rag.services import Services
from storage.errors import StorageError
from ui.api.errors import failure_response, refusal

MAX_REQUEST_MB = 16  # of anything but an upload, which alone is not held in memory
GRADIO_UPLOAD = "/gradio_api/upload"
LIBRARY_UPLOADS = ("/rag/documents", GRADIO_UPLOAD)
UPLOADS = (*LIBRARY_UPLOADS, "/rag/eval/files", "/rag/check/read")
PASSWORDS = ("password", "current")  # only ever hashed, and must match to the character
# As JSON's escapes, as UTF-8 would spell a surrogate, or hidden in UTF-16.
_SUSPECT = re.compile(rb"\\u(0000|[dD][89a-fA-F])|\xed[\xa0-\xbf]|\0")


class RequestLimits:
    """Refuses a request that is too large, or an upload to a full queue or disk, before its body is read.

    Starlette's own limiter answers in plain text, and does not say what the limit is.
    """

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
            if path in LIBRARY_UPLOADS:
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


class StorableText:
    """Replaces NULs and halves of surrogate pairs. Names in an upload are left to `rag.text.names`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scope["path"] = storable(scope["path"])
            scope["query_string"] = scope["query_string"].replace(b"%00", b"%EF%BF%BD")
            kind = Headers(scope=scope).get("content-type", "json").partition(";")[0]
            has_fields = scope["method"] in ("POST", "PUT", "PATCH") and scope["path"] not in UPLOADS
            if has_fields and kind.strip().lower().endswith("json"):
                body = await Request(scope, receive).body()
                if _SUSPECT.search(body):
                    body = await run_in_threadpool(_mended, body)
                    MutableHeaders(scope=scope)["content-length"] = str(len(body))
                receive = replaying(body, receive)
        await self._app(scope, receive, send)


def _mended(body: bytes) -> bytes:
    try:
        return json.dumps(all_storable(json.loads(body), PASSWORDS)).encode()
    except (ValueError, RecursionError):  # the route says what is wrong with it
        return body


def replaying(body: bytes, receive: Receive) -> Receive:
    """For the next layer, in place of a body that has been read."""
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


class SubPath:
    """Serves under ROOT_PATH. Every address in the page is relative, so nothing further in knows of it."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, path = self._app, scope.get("path", "")
        if self._prefix and path == self._prefix:
            query = scope["query_string"].decode("latin-1")
            app = RedirectResponse(f"{path}/?{query}".removesuffix("?"))
        elif path.startswith(f"{self._prefix}/"):
            scope["path"] = path.removeprefix(self._prefix)
        await app(scope, receive, send)


class CountResponses:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        responding = False

        def count(status: int) -> None:
            # The route's pattern and never the path, which the caller chooses.
            self._metrics.responded(getattr(scope.get("route"), "path", "") or "other", status)

        async def counted(message: Message) -> None:
            nonlocal responding
            if message["type"] == "http.response.start":
                responding = True
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, counted)
        except Exception:
            if not responding:  # the 500 is sent from further out
                count(500)
            raise
