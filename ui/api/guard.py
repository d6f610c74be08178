"""Keeps other web pages from reading or changing the library through the user's browser."""

from collections.abc import Set
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ui.api.errors import refusal

LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})


class LocalOnly:
    def __init__(self, app: ASGIApp, hosts: Set[str]) -> None:
        self._app = app
        self._hosts = LOOPBACK_NAMES | hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        objection = None if scope["type"] == "lifespan" else self._objection(scope)
        app = refusal("forbidden", objection) if objection else self._app
        await app(scope, receive, send)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # A page can point its own name at 127.0.0.1, and is then no longer cross-origin.
        if _hostname(host) not in self._hosts:
            return "Footnote answers only at localhost: the request's Host is another."
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return "Footnote does not answer other web pages: the request's Origin is another."
        # Images and scripts are fetched without an Origin. A link to the page itself is harmless.
        followed_link = headers.get("sec-fetch-dest") == "document" and scope["path"] == "/"
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not followed_link:
            return "Footnote does not answer other web pages."
        return None


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
