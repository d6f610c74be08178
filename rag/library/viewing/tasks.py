"""What the viewer's worker process does. Only there is a user's file opened."""

import base64
import io
from pathlib import Path

from rag.library.viewing.pdf_highlights import pdf_highlights
from rag.library.viewing.pictures import picture_of
from rag.library.viewing.shapes import Rect, Span
from rag.reading.detect import binary_format


def draw(path: Path, page: int, pixels: int) -> str:
    encoded = io.BytesIO()
    picture_of(path, page, pixels).save(encoded, "JPEG", quality=88, subsampling=0)
    return base64.b64encode(encoded.getvalue()).decode()


def locate(path: Path, page: int, text: str, spans: list[Span]) -> list[Rect] | None:
    kind = binary_format(path, "")
    if kind not in ("pdf", "image"):
        return None
    return pdf_highlights(path, page, text, spans) if kind == "pdf" and spans else []
