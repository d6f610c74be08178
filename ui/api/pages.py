"""The route that draws a document's page."""

from fastapi import APIRouter
from fastapi.responses import Response

from ui.api.context import ActingUser, AppServices

router = APIRouter(prefix="/rag", tags=["documents"])


@router.get(
    "/documents/{document_id}/pages/{page}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def draw_page(
    services: AppServices,
    user: ActingUser,
    document_id: str,
    page: int,
    pixels: int = 2_000_000,
    version: str | None = None,
) -> Response:
    """A page of a PDF or an image, with about `pixels` in all. 409 if the file is not that `version`."""
    return Response(
        services.viewer.draw_page(user, document_id, page, pixels, version),
        media_type="image/jpeg",
        headers={"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"},
    )
