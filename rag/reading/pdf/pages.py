"""A PDF's pages as lines with boxes. Each is read without regard to the others."""

import pickle
from base64 import b64encode
from contextlib import ExitStack
from functools import cache
from itertools import pairwise
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.errors import ReadError
from rag.reading.blocks import Progress
from rag.reading.pdf.drawing import find_rules, read_drawing
from rag.reading.pdf.forms import filled_lines, struck_out
from rag.reading.pdf.glyphs import Glyphs, Scratch
from rag.reading.pdf.lines import TextPage
from rag.reading.pdf.marks import cell_starts, struck_characters
from rag.reading.pdf.text_layer import read_lines
from rag.reading.pdf.usable import Fault, find_fault, is_garbled

_PAGES_PER_OPENING = 200  # pdfium keeps all that it has parsed, images too, until the file is closed

ReadPage = tuple[TextPage, Fault | None]


class Pages:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._scratch = Scratch()
        self._opened = ExitStack()
        self._count = 0

    def read(self, number: int) -> ReadPage:
        if self._count % _PAGES_PER_OPENING == 0:
            self.close()
            self._document = self._opened.enter_context(open_pdf(self._path))
            self._document.init_forms()
        self._count += 1
        return _read_page(self._document, number, self._scratch)

    def close(self) -> None:
        self._opened.close()


_helpers_pages = cache(Pages)


def read_some(path: Path, numbers: list[int], progress: Progress) -> str:
    """Runs in a helper, which keeps the file open. As JSON, the boxes would take several times as long."""
    read = []
    for number in numbers:
        read.append(_helpers_pages(path).read(number))
        progress(len(read) / len(numbers))
    return b64encode(pickle.dumps(read)).decode()


def open_pdf(path: Path) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise ReadError("This PDF needs a password. Save a copy without one and add that.") from error
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise ReadError("This PDF is locked with a certificate or rights management.") from error
        raise ReadError("This PDF is damaged or cut short. Download or export it again.") from error


def _read_page(document: pdfium.PdfDocument, number: int, scratch: Scratch) -> tuple[TextPage, Fault | None]:
    try:
        page = document[number - 1]
    except pdfium.PdfiumError:
        return TextPage(number, 0, []), "damaged"
    try:
        glyphs = Glyphs(page, scratch)
        if is_garbled(glyphs):
            return TextPage(number, glyphs.height, filled_lines(page, document.formenv, glyphs)), "garbled"
        lines = read_lines(glyphs)
        drawing = read_drawing(page, glyphs, lines)
        rules = find_rules(drawing, glyphs)
        marked = struck_out(page, glyphs)
        struck = struck_characters(glyphs, lines, rules.across, marked)
        if struck:  # rare, so colours are read only now
            struck = struck_characters(glyphs, lines, find_rules(drawing.in_ink(), glyphs).across, marked)
        starts = cell_starts(glyphs, lines, rules.down)
        if struck or starts:
            lines = read_lines(glyphs, struck, starts)
        lines += filled_lines(page, document.formenv, glyphs, lines)
        places = sum(not glyphs.text[a + 1 : b].isspace() and b > a + 1 for a, b in pairwise(sorted(struck)))
        read = TextPage(number, glyphs.height, lines, rules, places + bool(struck))
        return read, find_fault(glyphs.text, drawing)
    except pdfium.PdfiumError:
        return TextPage(number, 0, []), "damaged"
    finally:
        page.close()
