"""A PDF file in, blocks out, with a warning about the pages whose text cannot be used."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading, name_pages
from rag.reading.pdf.glyphs import Glyphs, Scratch, filled_lines
from rag.reading.pdf.layout import lay_out
from rag.reading.pdf.lines import Bookmark, TextPage
from rag.reading.pdf.text_layer import read_lines

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 20_000
_PAGES_PER_OPENING = 200  # pdfium keeps all that it has parsed, images too, until the file is closed
_TAIL_BYTES = 8192  # some programs pad a file after its end mark
_EXTRACTION_SHARE = 0.85  # of the time; layout takes the rest

# A "picture" page is a scan or has its text drawn as shapes. An "illustrated" one has good text of its own.
Fault = Literal["picture", "garbled", "damaged", "illustrated"]

_WARNINGS: dict[Fault, str] = {
    "damaged": "Damage to the file kept {pages} from being read.",
    "illustrated": "Large pictures beside the text on {pages} were not read.",
}
_JUNK = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\ufffe]")
_PLAIN_WORD = re.compile(r"(?<!\S)(?:[A-Za-z](?=[a-z]*[aeiouy])[a-z]+|[\d.,]+)[.,]?(?!\S)")
_STAMP = 400  # characters that a scanner, a court or a signing service may add to a scan
_CAPTION = 120  # characters
_LARGE_PICTURE = 0.3  # of the page
_FULL_PAGE = 2500  # characters that leave no room for one
_DRAWN_TEXT = 60  # shapes; fewer are rules and ornaments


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
        fault = find_fault(page, glyphs)
        lines = [] if fault == "garbled" else read_lines(glyphs)
        return TextPage(number, glyphs.height, lines + filled_lines(page, document.formenv, glyphs)), fault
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


def find_fault(page: pdfium.PdfPage, glyphs: Glyphs) -> Fault | None:
    """Why the page's content cannot be had from its text layer. None for a good page and for a blank one."""
    sample = glyphs.text[:1000]
    words = sample.split()
    letters = sum(map(len, words))
    if len(_JUNK.findall(sample)) > 0.4 * letters:
        return "garbled"
    # Where a font names no letters, pdfium gives its codes, which are the right letters in some fonts.
    if words and glyphs.unmapped_share() > 0.6 and len(_PLAIN_WORD.findall(sample)) < 0.4 * len(words):
        return "garbled"
    if len(glyphs.text) > _FULL_PAGE:
        return None
    bare = sum(map(str.isalpha, sample)) < 5  # a page number at most
    shares, shapes = _drawings(page, count_shapes=letters <= _CAPTION)
    if letters > _STAMP:
        # One that fills the page is a background, or a scan whose text has been recognised before.
        return "illustrated" if any(_LARGE_PICTURE < share < 0.8 for share in shares) else None
    pictured = sum(shares) > (0.02 if bare else _LARGE_PICTURE)
    return "picture" if pictured or shapes > _DRAWN_TEXT * (1 if bare else 10) else None


def _drawings(page: pdfium.PdfPage, count_shapes: bool) -> tuple[list[float], int]:
    """The share of the page that each image covers, and the number of shapes."""
    area = max(page.get_width() * page.get_height(), 1)
    shares, shapes = [], 0
    count, get = raw.FPDFPage_CountObjects(page), partial(raw.FPDFPage_GetObject, page.raw)
    holders = [(count, get, 1.0)]
    while holders:
        count, get, scale = holders.pop()
        for item in map(get, range(count)):
            kind = raw.FPDFPageObj_GetType(item)
            if kind == raw.FPDF_PAGEOBJ_PATH and count_shapes:
                shapes += max(1, raw.FPDFPath_CountSegments(item) // 20)
            elif kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM):
                matrix = raw.FS_MATRIX()
                raw.FPDFPageObj_GetMatrix(item, matrix)
                size = scale * abs(matrix.a * matrix.d - matrix.b * matrix.c)  # an image is a unit square
                if kind == raw.FPDF_PAGEOBJ_IMAGE:
                    shares.append(size / area)
                else:
                    inner = raw.FPDFFormObj_CountObjects(item), partial(raw.FPDFFormObj_GetObject, item)
                    holders.append((*inner, size))
    return shares, shapes


def describe(faults: dict[int, Fault]) -> list[str]:
    """One sentence for each fault that OCR will not make good."""
    return [
        warning.format(pages=name_pages(pages))
        for fault, warning in _WARNINGS.items()
        if (pages := [page for page in faults if faults[page] == fault])
    ]
