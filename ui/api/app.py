"""The HTTP API, without the page."""

from collections.abc import Set

from fastapi import FastAPI

from rag.events import Error
from rag.services import Services
from ui.api import checks, conversations, documents, evaluations, health, pages, questions
from ui.api.errors import handle_errors
from ui.api.guard import LocalOnly


def create_api(services: Services, hosts: Set[str] = frozenset()) -> FastAPI:
    """`hosts` are the names that it answers to besides localhost."""
    app = FastAPI(
        title="Footnote",
        version="1",
        docs_url=None,  # Swagger's and ReDoc's pages load scripts from other hosts
        redoc_url=None,
        responses={"4XX": {"model": Error}, "5XX": {"model": Error}},
    )
    app.state.services = services
    app.add_middleware(LocalOnly, hosts=hosts)
    handle_errors(app)

    @app.get("/healthz", tags=["health"])
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    for routes in (documents, pages, questions, checks, conversations, evaluations, health):
        app.include_router(routes.router)
    return app
