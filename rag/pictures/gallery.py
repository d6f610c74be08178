"""A document's pictures, for a user who may read it. The file is opened only in the viewer's worker."""

import base64

from rag.errors import InvalidInput, ReadError
from rag.library.viewing.viewer import Viewer
from rag.types import Picture, User

PIXELS = 1_200_000  # providers scale a larger image down


def draw(viewer: Viewer, user: User, picture: Picture) -> bytes:
    """A JPEG. Raises `NotFound` once the document is gone, and `Conflict` once its file has changed."""
    return draw_region(viewer, user, picture.document_id, picture.page, picture.region, picture.version)


def draw_region(
    viewer: Viewer, user: User, document_id: str, page: int, region: str, version: str | None = None
) -> bytes:
    viewer.check_page(user, document_id, page, version)
    try:
        drawn = viewer.inspect(user, document_id, "rag.pictures.files:draw", page, region, PIXELS)
    except ReadError as error:
        raise InvalidInput(f"The picture cannot be drawn. {error.message}") from error
    return base64.b64decode(drawn)
