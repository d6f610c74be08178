"""What the viewer's worker process does with a file's pictures."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from rag.errors import ReadError
from rag.pictures import pages, slides
from rag.pictures.types import Entry, Scanned
from rag.reading.detect import binary_format


def find(path: Path, page: int, scanned: Sequence[Scanned]) -> list[Entry] | None:
    """None for a format whose pictures cannot be had."""
    kind = binary_format(path, "")
    if kind in slides.FORMATS:
        return slides.find(path, kind, page)
    return pages.find(path, kind == "pdf", page, scanned) if kind in ("pdf", "image") else None


def draw(path: Path, page: int, region: str, pixels: int) -> str:
    """Always encoded anew, so that no bytes of the user's file reach a browser or a model as they are."""
    kind = binary_format(path, "")
    if kind in slides.FORMATS:
        image = slides.draw(path, kind, page, region, pixels)
    elif kind in ("pdf", "image"):
        image = pages.draw(path, kind == "pdf", page, region, pixels)
    else:
        raise ReadError("Only PDFs, images, and PPTX and ODP slides have pictures that can be drawn.")
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=90, subsampling=0)
    return base64.b64encode(encoded.getvalue()).decode()
