"""A page as a viewer displays it. For the worker process."""

from pathlib import Path

import pypdfium2 as pdfium
from PIL.Image import Image

from rag.errors import ReadError
from rag.reading.detect import binary_format
from rag.reading.image import load_page


def picture_of(path: Path, number: int, pixels: int) -> Image:
    kind = binary_format(path, "")
    if kind == "image":
        return load_page(path, number, pixels)
    if kind != "pdf":
        raise ReadError("Only PDFs and images can be drawn.")
    with pdfium.PdfDocument(path) as document:
        document.init_forms()
        page = document[number - 1]
        width, height = page.get_size()
        return page.render(scale=(pixels / max(width * height, 1)) ** 0.5).to_pil().convert("RGB")
