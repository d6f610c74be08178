"""Draws and searches pages in a process of their own, under a reader's limits on time and memory."""

import base64
from collections.abc import Sequence
from pathlib import Path

from rag.library.viewing.shapes import Rect, Span
from rag.reading.worker import ReaderProcess

SECONDS_A_PAGE = 30.0


class PageWorker:
    """The process starts when the first page is asked for. A page that fails raises `ReadError`."""

    def __init__(self) -> None:
        self._process = ReaderProcess(stall_seconds=SECONDS_A_PAGE)

    def draw(self, path: Path, page: int, pixels: int) -> bytes:
        return base64.b64decode(self._process.call("rag.library.viewing.tasks:draw", path, page, pixels))

    def locate(self, path: Path, page: int, text: str, spans: Sequence[Span]) -> list[Rect] | None:
        """None for a format whose pages cannot be drawn, such as slides."""
        found = self._process.call("rag.library.viewing.tasks:locate", path, page, text, spans)
        return None if found is None else [Rect(*edges) for edges in found]

    def close(self) -> None:
        self._process.close()
