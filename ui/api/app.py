"""The HTTP API, without the page."""

from collections.abc import Set

from fastapi import FastAPI

from rag.events import Error
from rag.services import Services
from ui.api import (
    additions,
    cards,
    checks,
    completions,
    conversations,
    dictation,
    documents,
    evaluations,
    folders,
    grids,
    operations,
    questions,
    teams,
)
from ui.api.access import Gate
from ui.api.errors import handle_errors
from ui.api.middleware import CountResponses, RequestLimits, StorableText, SubPath

ROUTES = (
    documents,
    additions,
    folders,
    questions,
    cards,
    checks,
    dictation,
    completions,
    conversations,
    grids,
    evaluations,
    teams,
    operations,
)


def create_api(services: Services, hosts: Set[str] = frozenset()) -> FastAPI:
    """`hosts` are the names that it answers to besides localhost, while there are no accounts."""
    app = FastAPI(
        title="Footnote",
        version="1",
        docs_url=None,  # Swagger's and ReDoc's pages load scripts from other hosts
        redoc_url=None,
        responses={"4XX": {"model": Error}, "5XX": {"model": Error}},
    )
    app.state.services = services
    # The last is the first to see a request.
    app.add_middleware(StorableText)
    app.add_middleware(RequestLimits, services=services)
    hosts = hosts | (services.settings.allowed_hosts or frozenset())
    origins = services.settings.allowed_origins or frozenset()
    app.add_middleware(Gate, sessions=services.sessions, hosts=hosts, origins=origins)
    app.add_middleware(CountResponses, metrics=services.metrics)
    app.add_middleware(SubPath, prefix=services.settings.root_path)
    handle_errors(app)
    for routes in ROUTES:
        app.include_router(routes.router)
    return app
