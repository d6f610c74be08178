"""What surrounds Gradio's app: its open routes, whose its streams are, the page's head and its policy."""

import json
import re
import secrets
from typing import Any
from urllib.parse import parse_qsl, urlencode

from starlette.datastructures import MutableHeaders
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ui.api.access import user_of
from ui.api.middleware import replaying
from ui.web.templating import render

# All that the page and gradio_client use. Gradio's other routes serve files and fetch other hosts' URLs.
OPEN_ROUTES = re.compile(
    r"/|/config/?|/theme\.css|/(assets|static)/.+"
    r"|/gradio_api/(queue/join|queue/data|cancel|component_server/?|heartbeat/\w+|info/?|app_id)"
)
GRADIO_BRANDING = re.compile(r'<meta\s+(property="og:|name="twitter:)[^>]*>|<link rel="manifest"[^>]*>')
# For a page in a frame, which this never is. It would be fetched from outside a proxy's sub-path.
# Not linear: it sees only Gradio's own page.
FRAME_RESIZER = re.compile(r"<script>(?:(?!</script>).)*iframeResizer\.contentWindow.*?</script>", re.DOTALL)
FOR_EVER = "private, max-age=31536000, immutable"
TAB = "session_hash"


def content_policy(nonce: str) -> str:
    # gr.HTML compiles its templates with Function(), hence 'unsafe-eval'.
    return (
        f"default-src 'self'; script-src 'self' 'unsafe-eval' 'nonce-{nonce}'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; object-src 'none'; frame-src 'none'; "
        "base-uri 'self'; form-action 'none'; frame-ancestors 'none'"
    )


class PageShell:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.index = BaseHTTPMiddleware(app, dispatch=_dress_index)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        app = self.app
        if scope["type"] == "http" and path == "/":
            app = self.index
        elif path.startswith("/assets/"):  # their names hold a hash
            app = cached(app, FOR_EVER)
        elif scope["type"] == "http" and not OPEN_ROUTES.fullmatch(path):
            app = JSONResponse({"error": {"type": "not_found", "message": "There is no such route."}}, 404)
        await app(scope, receive, send)


async def _dress_index(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Gradio adds its `head` only once its scripts have run, too late for styles and the manifest."""
    response = await call_next(request)
    if response.status_code != 200:
        return response
    html = b"".join([part async for part in response.body_iterator]).decode()  # type: ignore[attr-defined]
    nonce = secrets.token_urlsafe(16)
    html = FRAME_RESIZER.sub("", GRADIO_BRANDING.sub("", html)).replace("<script", f'<script nonce="{nonce}"')
    return HTMLResponse(
        html.replace("</head>", render("head.html", user=user_of(request.scope)) + "</head>", 1),
        headers={
            "Content-Security-Policy": content_policy(nonce),
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "X-DNS-Prefetch-Control": "off",
            "Cache-Control": "no-store",
        },
    )


def cached(app: ASGIApp, policy: str) -> ASGIApp:
    """Without a policy a browser guesses how long files stay fresh, and runs old scripts after an upgrade."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def labelled(message: Message) -> None:
            if message.get("status") in (200, 304):
                MutableHeaders(scope=message)["Cache-Control"] = policy
            await send(message)

        await app(scope, receive, labelled)

    return serve


class OwnTabs:
    """Gradio gives a tab's events to whoever names the tab. So each name gets its user's id in front."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if path.startswith("/gradio_api/"):
            mark = user_of(scope).id + "_"
            if path.endswith(("/queue/join", "/cancel")):
                receive = await _with_marked_body(scope, receive, mark)
            elif path.endswith("/queue/data"):
                tab = dict(parse_qsl(scope["query_string"].decode("latin-1"))).get(TAB, "")
                scope["query_string"] = urlencode({TAB: mark + tab}).encode()
            else:
                scope["path"] = path.replace("/heartbeat/", f"/heartbeat/{mark}", 1)
        await self._app(scope, receive, send)


async def _with_marked_body(scope: Scope, receive: Receive, mark: str) -> Receive:
    try:
        event = json.loads(await Request(scope, receive).body(), object_hook=_without_files)
        body = json.dumps(event | {TAB: mark + event[TAB]}).encode()
    except (ValueError, TypeError, KeyError):
        body = b"{}"  # which Gradio refuses
    return replaying(body, receive)


def _without_files(value: dict[str, Any]) -> Any:
    """Gradio would copy or download what a file's `path` names. As plain text it can only be a ticket."""
    return value["path"] if {"path", "meta"} <= value.keys() else value
