"""Tells which pages have text that can be used, and words the warning about the others."""

import re
from functools import partial
from itertools import groupby
from typing import Literal

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.reading.pdf.glyphs import Glyphs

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


def name_pages(pages: list[int]) -> str:
    """Such as "pages 2–4, 7"."""
    runs = [
        [page for _, page in run] for _, run in groupby(enumerate(sorted(pages)), lambda at: at[1] - at[0])
    ]
    ranges = ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs)
    return f"page {ranges}" if len(pages) == 1 else f"pages {ranges}"
