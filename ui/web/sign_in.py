"""The sign-in form: plain HTML, so that a stranger gets nothing of the app."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from rag.errors import FootnoteError
from rag.teams.sessions import SESSION
from ui.api.access import COOKIE, SIGN_IN, USER, AppServices
from ui.api.errors import STATUS
from ui.web.templating import render

router = APIRouter(include_in_schema=False)

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
Field = Annotated[str, Form()]


@router.get(SIGN_IN)
def show_form(request: Request) -> Response:
    return _to_the_page(request) if USER in request.scope else _form(request)


@router.post(SIGN_IN)
def sign_in(services: AppServices, request: Request, name: Field = "", password: Field = "") -> Response:
    try:
        secret = services.sessions.sign_in(name, password, request.client.host if request.client else "")
    except FootnoteError as error:
        return _form(request, name, error.message, STATUS[error.type])
    services.sessions.sign_out(request.cookies.get(COOKIE, ""))  # whose cookie this one replaces
    return _to_the_page(request, secret)


@router.post("/sign-out")
def sign_out(services: AppServices, request: Request) -> Response:
    services.sessions.sign_out(request.cookies.get(COOKIE, ""))
    return _with_cookie(Response(status_code=204), request, "")


def _form(request: Request, name: str = "", problem: str = "", status: int = 200) -> Response:
    html = render("sign_in.html", name=name, problem=problem, query=request.url.query)
    return HTMLResponse(html, status, HEADERS)


def _to_the_page(request: Request, secret: str | None = None) -> Response:
    response = RedirectResponse(f"./?{request.url.query}".removesuffix("?"), 303)
    return _with_cookie(response, request, secret) if secret else response


def _with_cookie(response: Response, request: Request, secret: str) -> Response:
    response.set_cookie(
        COOKIE,
        secret,
        max_age=int(SESSION.total_seconds()) if secret else 0,
        path=None,  # so the browser takes this route's folder, whatever sub-path a proxy has added
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response
