"""Serves Footnote under ROOT_PATH, for a reverse proxy that passes the sub-path on."""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class SubPath:
    """Every address in the page is relative, so nothing further in needs to know of it."""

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
