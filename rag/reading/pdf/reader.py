"""A PDF file in, blocks out."""

from collections.abc import Callable
from pathlib import Path

import pypdfium2 as pdfium

from rag.errors import ReadError
from rag.reading.blocks import Block, Reading


def read_pdf(path: Path, progress: Callable[[float], None] = lambda fraction: None) -> Reading:
    try:
        document = pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise ReadError("This PDF needs a password. Save a copy without one and add that.") from error
        raise ReadError("This PDF is damaged or cut short.") from error
    with document:
        blocks = []
        for number, page in enumerate(document, 1):
            if text := " ".join(page.get_textpage().get_text_range().replace("\ufffe", "").split()):
                blocks.append(Block(text, page=number))
            progress(number / len(document))
        return Reading(blocks, pages=len(document))
