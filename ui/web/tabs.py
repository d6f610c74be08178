"""Keeps each of Gradio's event streams to the user who opened it."""

import json
from urllib.parse import parse_qsl, urlencode

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ui.api.gate import user_of

TAB = "session_hash"


class OwnTabs:
    """Gradio gives a tab's events to whoever names the tab. So each name gets its user's id in front."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if path.startswith("/gradio_api/"):
            mark = user_of(scope).id + "_"
            if path.endswith("/queue/join"):
                receive = await _with_marked_body(scope, receive, mark)
            elif path.endswith("/queue/data"):
                tab = dict(parse_qsl(scope["query_string"].decode("latin-1"))).get(TAB, "")
                scope["query_string"] = urlencode({TAB: mark + tab}).encode()
            else:
                scope["path"] = path.replace("/heartbeat/", f"/heartbeat/{mark}", 1)
        await self._app(scope, receive, send)


async def _with_marked_body(scope: Scope, receive: Receive, mark: str) -> Receive:
    try:
        event = await Request(scope, receive).json()
        body = json.dumps(event | {TAB: mark + event[TAB]}).encode()
    except (ValueError, TypeError, KeyError):
        body = b"{}"  # which Gradio refuses
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
