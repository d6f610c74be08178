"""A PDF file in, blocks out."""

from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.parts import struck_warnings
from rag.reading.pdf.drawing import find_rules, read_drawing
from rag.reading.pdf.forms import filled_lines, struck_out
from rag.reading.pdf.glyphs import Glyphs, Scratch
from rag.reading.pdf.layout import lay_out
from rag.reading.pdf.lines import Bookmark, TextPage
from rag.reading.pdf.marks import cell_starts, struck_characters
from rag.reading.pdf.text_layer import read_lines
from rag.reading.pdf.usable import Fault, describe, find_fault, is_garbled

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 20_000
_PAGES_PER_OPENING = 200  # pdfium keeps all that it has parsed, images too, until the file is closed
_TAIL_BYTES = 8192  # some programs pad a file after its end mark
_EXTRACTION_SHARE = 0.85  # of the time; layout takes the rest


def read_pdf(path: Path, progress: Progress = lambda share: None) -> Reading:
    with _open(path) as document:
        total = len(document)
        if total > MAX_PAGES:
            raise ReadError(f"This PDF has {total:,} pages, and the limit is {MAX_PAGES:,}. Split it up.")
        bookmarks = _bookmarks(document)
        dynamic_form = document.get_formtype() == raw.FORMTYPE_XFA_FULL

    scratch = Scratch()
    pages: list[TextPage] = []
    faults: dict[int, Fault] = {}
    for start in range(1, total + 1, _PAGES_PER_OPENING):
        with _open(path) as document:
            document.init_forms()
            for number in range(start, min(start + _PAGES_PER_OPENING, total + 1)):
                page, fault = _read_page(document, number, scratch)
                pages.append(page)
                if fault:
                    faults[number] = fault
                progress(_EXTRACTION_SHARE * number / total)

    blocks, warnings = lay_out(pages, bookmarks), describe(faults)
    warnings += struck_warnings(sum(page.struck for page in pages))
    if not _is_whole(path):
        warnings.append("The file seems to be cut short, so its last pages may be missing.")
    scans = [number for number, fault in faults.items() if fault in ("picture", "garbled")]
    if not (blocks or scans):
        raise ReadError(" ".join(["This PDF has no text that can be read.", *warnings]))
    if dynamic_form:
        warnings.append(
            "This is a dynamic (XFA) form, whose fields could not be read. Print it to a new PDF."
        )
    progress(1.0)
    return Reading(blocks, pages=total, warnings=warnings, scans=scans)


def render_scan(path: Path, number: int, pixels: int) -> tuple["Image", TextPage]:
    """The page as a viewer displays it but for its typed text, and that text, which OCR could only spoil."""
    with _open(path) as document:
        document.init_forms()
        typed, fault = _read_page(document, number, Scratch())
    with _open(path) as document:  # anew, since reading may have turned the page
        document.init_forms()
        try:
            page = document[number - 1]
            texts = list(page.get_objects(filter=[raw.FPDF_PAGEOBJ_TEXT]))
            modes = {raw.FPDFTextObj_GetTextRenderMode(text) for text in texts}
            # Invisible text is what an earlier OCR made of the same picture.
            if fault == "garbled" or raw.FPDF_TEXTRENDERMODE_INVISIBLE in modes:
                typed.lines = []
            for text in texts if typed.lines else ():
                raw.FPDFPageObj_SetIsActive(text, False)
            # A scan's page size says little, so every page gets about as many pixels.
            scale = (pixels / max(page.get_width() * page.get_height(), 1)) ** 0.5
            bitmap = page.render(scale=scale, draw_annots=not typed.lines, may_draw_forms=not typed.lines)
            return bitmap.to_pil().convert("RGB"), typed
        except (pdfium.PdfiumError, ValueError) as error:
            raise ReadError("It is damaged.") from error


def _open(path: Path) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise ReadError("This PDF needs a password. Save a copy without one and add that.") from error
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise ReadError("This PDF is locked with a certificate or rights management.") from error
        raise ReadError("This PDF is damaged or cut short. Download or export it again.") from error


def _is_whole(path: Path) -> bool:
    """pdfium opens what it can of a cut file without saying so."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return b"%%EOF" in file.read()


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


def _bookmarks(document: pdfium.PdfDocument) -> list[Bookmark]:
    bookmarks = []
    for entry in document.get_toc():
        destination = entry.get_dest()
        index = destination.get_index() if destination else None
        if index is None:
            continue
        try:
            bookmarks.append(Bookmark(entry.get_title(), index + 1, entry.level))
        except UnicodeDecodeError:
            continue  # the heading is still found by its type
    return bookmarks
