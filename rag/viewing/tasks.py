"""What the viewer's worker process does. Only there is a user's file opened."""

import base64
import io
import json
from pathlib import Path

from rag.reading.blocks import Block, Progress, Reading
from rag.reading.detect import binary_format
from rag.viewing.pdf_highlights import pdf_highlights
from rag.viewing.pictures import picture_of
from rag.viewing.shapes import Rect, Span


def perform(path: Path, request: str, progress: Progress, unpack_to: Path | None) -> Reading:
    """Has a reader's signature, so that `ReaderProcess` can run it. Both ways, the text is JSON."""
    arguments = json.loads(request)
    task = arguments.pop("task")
    result = _draw(path, **arguments) if task == "draw" else _locate(path, **arguments)
    return Reading([Block(json.dumps(result))])


def _draw(path: Path, page: int, pixels: int) -> str:
    encoded = io.BytesIO()
    picture_of(path, page, pixels).save(encoded, "JPEG", quality=88, subsampling=0)
    return base64.b64encode(encoded.getvalue()).decode()


def _locate(path: Path, page: int, text: str, spans: list[Span]) -> list[Rect] | None:
    kind = binary_format(path, "")
    if kind not in ("pdf", "image"):
        return None
    return pdf_highlights(path, page, text, spans) if kind == "pdf" and spans else []
