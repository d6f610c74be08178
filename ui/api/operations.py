"""Routes for whoever runs Footnote: its health, set-up, metrics and backups."""

import os
from collections.abc import Iterator
from datetime import date
from typing import IO

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from rag.library.health import Ready
from rag.metrics import CONTENT_TYPE
from rag.models.encoders.loader import ModelStatus
from rag.ops import doctor
from rag.types import require_admin
from storage.errors import StorageError
from ui.api.access import USER, ActingUser, AppServices
from ui.api.documents import Documents

router = APIRouter(tags=["operations"])


class LocalModels(BaseModel):
    models: list[ModelStatus]


class CurrentProvider(BaseModel):
    provider: str


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process accepts requests. Nothing else is checked."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Ready}})
async def readyz(services: AppServices, request: Request, response: Response) -> Ready:
    """Uses the catalog, the embedder, the index and the disk. 503 unless all four work."""
    report = await services.readiness.check(request.scope.get(USER))
    response.status_code = 200 if report.ready else 503
    return report


@router.get("/rag/models")
def list_models(services: AppServices) -> LocalModels:
    """The models that search uses, with the progress of a download. It starts none."""
    return LocalModels(models=services.encoders.status())


@router.get("/rag/provider")
async def current_provider(services: AppServices, user: ActingUser) -> CurrentProvider:
    """The provider that answers a question which names none."""
    return CurrentProvider(provider=await services.providers.current(user))


@router.get("/rag/doctor")
async def examine(
    services: AppServices, user: ActingUser, provider: str | None = None, model: str | None = None
) -> doctor.Report:
    """Check the stores, models and providers. A missing model is downloaded."""
    return await doctor.examine(services, user, provider, model)


@router.post("/rag/recovered")
def add_again(services: AppServices, user: ActingUser) -> Documents:
    """Add the files that were set aside to the collection "Recovered". They are read in the background."""
    return Documents(documents=services.recovery.add_again(user))


@router.get("/rag/backup", response_class=StreamingResponse)
def download_backup(services: AppServices, user: ActingUser) -> StreamingResponse:
    """The file that `rag backup` writes. It is made whole first, so a failure is never a short download."""
    stream = services.backups.temporary(user)
    headers = {
        "Content-Disposition": f'attachment; filename="footnote-{date.today()}.zip"',
        "Content-Length": str(os.fstat(stream.fileno()).st_size),
        "Cache-Control": "no-store",
    }
    return StreamingResponse(_pieces(stream), media_type="application/zip", headers=headers)


def _pieces(stream: IO[bytes]) -> Iterator[bytes]:
    with stream:
        while piece := stream.read(1 << 20):
            yield piece


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(services: AppServices, user: ActingUser) -> Response:
    """This process's counts and times, in Prometheus's text format."""
    require_admin(user, "read the metrics")
    try:
        queue = services.library.queue_depth()
    except StorageError:  # the other figures matter most while a store is down
        queue = None
    return Response(services.metrics.exposition(queue), media_type=CONTENT_TYPE)
