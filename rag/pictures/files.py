"""What the viewer's worker process does with a file's pictures."""

import base64
import io
import re
from pathlib import Path

from rag.errors import ReadError
from rag.library.viewing.highlights import Rect
from rag.library.viewing.pages import picture_of

WHOLE = "page"

_BOX = re.compile(r"(\d{1,4})-(\d{1,4})-(\d{1,4})-(\d{1,4})")  # in thousandths of the page


def draw(path: Path, page: int, region: str, pixels: int) -> str:
    box, image = _box_of(region), picture_of(path, page, pixels)
    width, height = image.size
    encoded = io.BytesIO()
    image.crop((box.left * width, box.top * height, box.right * width, box.bottom * height)).save(
        encoded, "JPEG"
    )
    return base64.b64encode(encoded.getvalue()).decode()


def _box_of(region: str) -> Rect:
    if region == WHOLE:
        return Rect(0, 0, 1, 1)
    found = _BOX.fullmatch(region)
    box = found and Rect(*(int(edge) / 1000 for edge in found.groups()))
    if not (box and box.left < box.right <= 1 and box.top < box.bottom <= 1):
        raise ReadError("The page has no such region.")
    return box
