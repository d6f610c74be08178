"""The route that Prometheus reads, and the count of responses."""

from fastapi import APIRouter, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag.ops.metrics import CONTENT_TYPE, Metrics
from rag.types import require_admin
from storage.errors import StorageError
from ui.api.context import ActingUser, AppServices

router = APIRouter(tags=["health"])


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(services: AppServices, user: ActingUser) -> Response:
    """This process's counts and times, in Prometheus's text format."""
    require_admin(user, "read the metrics")
    try:
        queue = services.library.queue_depth()
    except StorageError:  # the other figures matter most while a store is down
        queue = None
    return Response(services.metrics.exposition(queue), media_type=CONTENT_TYPE)


class CountResponses:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        responding = False

        def count(status: int) -> None:
            # The route's pattern and never the path, which the caller chooses.
            self._metrics.responded(getattr(scope.get("route"), "path", "") or "other", status)

        async def counted(message: Message) -> None:
            nonlocal responding
            if message["type"] == "http.response.start":
                responding = True
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, counted)
        except Exception:
            if not responding:  # the 500 is sent from further out
                count(500)
            raise
