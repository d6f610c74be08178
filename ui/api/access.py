"""Who is asking. Every request, the page's too, passes the gate, and is refused or given its user."""

import ipaddress
import logging
from collections.abc import Set
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from rag.errors import FootnoteError, Forbidden, Unauthorized
from rag.services import Services
from rag.teams.sessions import Sessions
from rag.types import LOCAL_USER, User
from storage.errors import StorageError
from ui.api.errors import failure_response

log = logging.getLogger(__name__)

COOKIE = "footnote-session"
SIGN_IN = "/sign-in"
OPEN_PATHS = ("/healthz", "/readyz", SIGN_IN, "/sign-out")
STATIC_FILES = "/ui/"
USER = "footnote.user"
TAB_OWNER = "x-footnote-user"  # for whom a tab was loaded; the cookie may be another's by now
LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
LANDING_PATHS = ("/", SIGN_IN)
API_PATHS = ("/v1/", "/rag/")  # all that an allowed origin may call


def user_of(scope: Scope) -> User:
    user: User | None = scope.get(USER)
    if user is None:
        raise Unauthorized("Sign in first.")
    return user


class Gate:
    """A path is closed to strangers unless it is named above."""

    def __init__(self, app: ASGIApp, sessions: Sessions, hosts: Set[str], origins: Set[str]) -> None:
        self._app = app
        self._sessions = sessions
        self._hosts = hosts
        self._origins = origins
        self._has_advised = False
        # Around the gate: a preflight carries no token, and the caller must be able to read a refusal.
        self._with_cors = CORSMiddleware(
            self._guard,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["*"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._with_cors if self._is_invited(scope) else self._guard)(scope, receive, send)

    def _is_invited(self, scope: Scope) -> bool:
        is_api = scope["type"] == "http" and scope["path"].startswith(API_PATHS)
        return is_api and Headers(scope=scope).get("origin") in self._origins

    async def _guard(self, scope: Scope, receive: Receive, send: Send) -> None:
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
        if not has_accounts and (objection := _not_local(request.headers, self._hosts)):
            raise Forbidden(objection)
        foreign = _from_another_page(request.headers, path)
        if foreign and not self._is_invited(scope):
            if scope.get("method") == "OPTIONS" and not self._has_advised:
                self._has_advised = True  # a browser shows nobody the reply to its preflight
                log.warning("An app or web page was refused. If it is yours, add it to RAG_ALLOWED_ORIGINS.")
            raise Forbidden(foreign)
        # Another page needs a token of its own, and may not ride on the user's sign-in.
        secret = _token(request) or (None if foreign else request.cookies.get(COOKIE))
        if path == "/healthz" or path.startswith(STATIC_FILES):
            return
        try:
            scope[USER] = self._sessions.identify(secret) if has_accounts else LOCAL_USER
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


def _token(request: HTTPConnection) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _not_local(headers: Headers, hosts: Set[str]) -> str | None:
    """Why a request may not be served without an account. `hosts` are names besides localhost."""
    # A page can point its own name at 127.0.0.1, and is then no longer cross-origin.
    if (name := _hostname(headers.get("host", "").lower())) not in LOOPBACK_NAMES | hosts:
        return (
            f"Without accounts, Footnote answers only at localhost, and not at “{name or ''}”. "
            "If that name is yours, add it to RAG_ALLOWED_HOSTS and restart Footnote."
        )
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
        origin = headers["origin"]
        cure = (
            "If you trust it, add it to RAG_ALLOWED_ORIGINS and restart Footnote."
            if path.startswith(API_PATHS)
            else "RAG_ALLOWED_ORIGINS opens only /v1 and /rag to them."
        )
        if origin.startswith("http"):
            cure += " If it is Footnote's own, a reverse proxy must pass on the Host header with its port."
        return f"Footnote does not answer other apps or web pages, such as “{origin}”. {cure}"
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
