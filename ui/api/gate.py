"""Every request, the page's too, passes here, and is refused or given its user."""

from collections.abc import Set

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from rag.errors import FootnoteError, Forbidden, Unauthorized
from rag.teams.sessions import Sessions
from rag.types import LOCAL_USER, User
from storage.errors import StorageError
from ui.api import guard
from ui.api.errors import failure_response

COOKIE = "footnote-session"
SIGN_IN = "/sign-in"
OPEN_PATHS = ("/healthz", "/readyz", SIGN_IN, "/sign-out")
STATIC_FILES = "/ui/"
USER = "footnote.user"
TAB_OWNER = "x-footnote-user"  # for whom a tab was loaded; the cookie may be another's by now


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
        objection = None if has_accounts else guard.not_local(request.headers, self._hosts)
        if objection := objection or guard.from_another_page(request.headers, path):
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
