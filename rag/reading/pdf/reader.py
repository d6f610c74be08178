"""A PDF file in, blocks out."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.parts import struck_warnings
from rag.reading.pdf.layout import lay_out
from rag.reading.pdf.lines import Bookmark, TextPage
from rag.reading.pdf.pages import Pages, open_pdf
from rag.reading.pdf.parallel import read_pages
from rag.reading.pdf.usable import describe

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 20_000
_TAIL_BYTES = 8192  # some programs pad a file after its end mark
_EXTRACTION_SHARE = 0.85  # of the time; layout takes the rest


def read_pdf(path: Path, progress: Progress = lambda share: None) -> Reading:
    with open_pdf(path) as document:
        total = len(document)
        if total > MAX_PAGES:
            raise ReadError(f"This PDF has {total:,} pages, and the limit is {MAX_PAGES:,}. Split it up.")
        bookmarks = _bookmarks(document)
        dynamic_form = document.get_formtype() == raw.FORMTYPE_XFA_FULL

    read = read_pages(path, total, lambda share: progress(_EXTRACTION_SHARE * share))
    pages = [page for page, _ in read]
    faults = {page.number: fault for page, fault in read if fault}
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
    with closing(Pages(path)) as pages:
        typed, fault = pages.read(number)
    with open_pdf(path) as document:  # anew, since reading may have turned the page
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


def _is_whole(path: Path) -> bool:
    """pdfium opens what it can of a cut file without saying so."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return b"%%EOF" in file.read()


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
