"""Replaces NULs and halves of surrogate pairs in a request, before any route or the page reads it."""

import json
import re

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag.characters import all_storable, storable
from ui.api.limits import UPLOADS

PASSWORDS = ("password", "current")  # only ever hashed, and must match to the character
# As JSON's escapes, as UTF-8 would spell a surrogate, or hidden in UTF-16.
_SUSPECT = re.compile(rb"\\u(0000|[dD][89a-fA-F])|\xed[\xa0-\xbf]|\0")


class StorableText:
    """Names in an upload's form are left to `rag.text.names`."""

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
                receive = _replaying(body, receive)
        await self._app(scope, receive, send)


def _mended(body: bytes) -> bytes:
    try:
        return json.dumps(all_storable(json.loads(body), PASSWORDS)).encode()
    except (ValueError, RecursionError):  # the route says what is wrong with it
        return body


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
