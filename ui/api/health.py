"""Routes that tell whether Footnote works, and how it is set up."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from rag.models.encoders.loader import ModelStatus
from rag.ops import doctor
from rag.ops.readiness import Ready
from ui.api.context import ActingUser, AppServices
from ui.api.gate import USER

probes = APIRouter(tags=["health"])
router = APIRouter(prefix="/rag", tags=["health"])


class Models(BaseModel):
    models: list[ModelStatus]


class CurrentProvider(BaseModel):
    provider: str


@probes.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process accepts requests. Nothing else is checked."""
    return {"status": "ok"}


@probes.get("/readyz", responses={503: {"model": Ready}})
async def readyz(services: AppServices, request: Request, response: Response) -> Ready:
    """Uses the catalog, the embedder, the index and the disk. 503 unless all four work."""
    report = await services.readiness.check(request.scope.get(USER))
    response.status_code = 200 if report.ready else 503
    return report


@router.get("/models")
def list_models(services: AppServices) -> Models:
    """The models that search uses, with the progress of a download. It starts none."""
    return Models(models=services.encoders.status())


@router.get("/provider")
async def current_provider(services: AppServices, user: ActingUser) -> CurrentProvider:
    """The provider that answers a question which names none."""
    return CurrentProvider(provider=await services.providers.current(user))


@router.get("/doctor")
async def examine(
    services: AppServices, user: ActingUser, provider: str | None = None, model: str | None = None
) -> doctor.Report:
    """Check the stores, models and providers. A missing model is downloaded."""
    return await doctor.examine(services, user, provider, model)
