"""Routes that tell how Footnote is set up."""

from fastapi import APIRouter
from pydantic import BaseModel

from rag import doctor
from rag.encoders.loader import ModelStatus
from ui.api.context import ActingUser, AppServices

router = APIRouter(prefix="/rag", tags=["health"])


class Models(BaseModel):
    models: list[ModelStatus]


class CurrentProvider(BaseModel):
    provider: str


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
