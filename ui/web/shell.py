"""What surrounds Gradio's app: which of its routes are open, the page's head, and the content policy."""

import re
import secrets

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ui.api.gate import user_of
from ui.web.templating import render

# All that the page uses. Gradio's other routes store uploads, serve files and fetch other hosts' URLs.
OPEN_ROUTES = re.compile(
    r"/|/config/?|/theme\.css|/(assets|static)/.+"
    r"|/gradio_api/(queue/join|queue/data|component_server/?|heartbeat/\w+|info/?|app_id)"
)
GRADIO_BRANDING = re.compile(r'<meta\s+(property="og:|name="twitter:)[^>]*>|<link rel="manifest"[^>]*>')
# For a page in a frame, which this never is. It would be fetched from outside a proxy's sub-path.
# Not linear: it sees only Gradio's own page.
FRAME_RESIZER = re.compile(r"<script>(?:(?!</script>).)*iframeResizer\.contentWindow.*?</script>", re.DOTALL)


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
        if scope["type"] == "http":
            # Compressing takes longer than sending on loopback, and the index must stay readable below.
            scope["headers"] = [pair for pair in scope["headers"] if pair[0] != b"accept-encoding"]
        if scope["type"] == "http" and path == "/":
            app = self.index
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


class AlwaysRevalidate(BaseHTTPMiddleware):
    """Without it a browser guesses how long scripts stay fresh, and runs old ones after an upgrade."""

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = await call_next(request)
        response.headers["Cache-Control"] = "no-cache"
        return response
