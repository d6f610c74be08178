"""Who is asking. Every request, the page's too, passes the gate, and is refused or given its user."""

import ipaddress
from collections.abc import Set
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from rag.errors import FootnoteError, Forbidden, Unauthorized
from rag.services import Services
from rag.teams.sessions import Sessions
from rag.types import LOCAL_USER, User
from storage.errors import StorageError
from ui.api.errors import failure_response

COOKIE = "footnote-session"
SIGN_IN = "/sign-in"
OPEN_PATHS = ("/healthz", "/readyz", SIGN_IN, "/sign-out")
STATIC_FILES = "/ui/"
USER = "footnote.user"
TAB_OWNER = "x-footnote-user"  # for whom a tab was loaded; the cookie may be another's by now
LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
LANDING_PATHS = ("/", SIGN_IN)


def user_of(scope: Scope) -> User:
    user: User | None = scope.get(USER)
    if user is None:
        raise Unauthorized("Sign in first.")
    return user


class Gate:
    """A path is closed to strangers unless it is named above."""

    def __init__(self, app: ASGIApp, sessions: Sessions, hosts: Set[str]) -> None:
        self._app = app
        self._sessions = sessions
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan":
            try:
                if self._sessions.needs_catalog and scope["path"] != "/healthz":
                    await run_in_threadpool(self._admit, scope)
                else:
                    self._admit(scope)
            except (FootnoteError, StorageError) as error:
                app = failure_response(error)
        await app(scope, receive, send)

    def _admit(self, scope: Scope) -> None:
        request, path = HTTPConnection(scope), scope["path"]
        has_accounts = self._has_accounts(path)
        objection = None if has_accounts else _not_local(request.headers, self._hosts)
        if objection := objection or _from_another_page(request.headers, path):
            raise Forbidden(objection)
        if path == "/healthz" or path.startswith(STATIC_FILES):
            return
        try:
            scope[USER] = self._sessions.identify(_secret(request)) if has_accounts else LOCAL_USER
            if request.headers.get(TAB_OWNER, scope[USER].id) != scope[USER].id:
                raise Unauthorized("Somebody else has signed in. Reload.")
        except (Unauthorized, StorageError) as error:
            if path == "/" and isinstance(error, Unauthorized) and scope.get("method") == "GET":
                scope["path"] = SIGN_IN  # in place, so that a link to a conversation survives
            elif path not in OPEN_PATHS:
                raise

    def _has_accounts(self, path: str) -> bool:
        """Another process may have added the first. Probes must answer while the catalog is down."""
        if path != "/healthz":
            try:
                return self._sessions.required()
            except StorageError:
                if path not in ("/readyz", "/metrics"):
                    raise
        return self._sessions.known_to_be_required


def _secret(request: HTTPConnection) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.cookies.get(COOKIE)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _not_local(headers: Headers, hosts: Set[str]) -> str | None:
    """Why a request may not be served without an account. `hosts` are names besides localhost."""
    # A page can point its own name at 127.0.0.1, and is then no longer cross-origin.
    if _hostname(headers.get("host", "").lower()) not in LOOPBACK_NAMES | hosts:
        return "Without accounts, Footnote answers only at localhost: the request's Host is another."
    callers = ",".join(headers.getlist("x-forwarded-for") + headers.getlist("x-real-ip")).split(",")
    if not all(is_loopback(caller.strip()) for caller in callers if caller.strip()):
        return "Without accounts, Footnote answers only this computer. Add one with `rag users add NAME`."
    return None


def _from_another_page(headers: Headers, path: str) -> str | None:
    """Keeps other web pages from reading or changing the library through the user's browser."""
    # No page can set X-Forwarded-Host on another site's request: its preflight would be refused here.
    hosts = (headers.get("host", ""), headers.get("x-forwarded-host", "").partition(",")[0].strip())
    origins = {f"{scheme}://{host}".lower() for scheme in ("http", "https") for host in hosts if host}
    site = headers.get("sec-fetch-site")
    if site != "same-origin" and "origin" in headers and headers["origin"].lower() not in origins:
        return (
            "Footnote does not answer other web pages: the request's Origin is another. "
            "A reverse proxy must pass on the Host header, with its port."
        )
    # Images and scripts are fetched without an Origin. A link to the page itself is harmless.
    followed_link = headers.get("sec-fetch-dest") == "document" and path in LANDING_PATHS
    if site in ("cross-site", "same-site") and not followed_link:
        return "Footnote does not answer other web pages."
    return None


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _acting_user(request: Request) -> User:
    return user_of(request.scope)


# What every route is given.
AppServices = Annotated[Services, Depends(_services)]
ActingUser = Annotated[User, Depends(_acting_user)]
