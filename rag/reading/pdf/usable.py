"""Tells which pages have text that can be used, and words the warning about the others."""

import re
from typing import Literal

from rag.reading.blocks import name_pages
from rag.reading.pdf.drawing import Drawing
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


def is_garbled(glyphs: Glyphs) -> bool:
    sample = glyphs.text[:1000]
    words = sample.split()
    if len(_JUNK.findall(sample)) > 0.4 * sum(map(len, words)):
        return True
    # Where a font names no letters, pdfium gives its codes, which are the right letters in some fonts.
    return (
        bool(words) and glyphs.unmapped_share() > 0.6 and len(_PLAIN_WORD.findall(sample)) < 0.4 * len(words)
    )


def find_fault(text: str, drawing: Drawing) -> Fault | None:
    """Why the page's content cannot be had from its text layer. None for a good page and for a blank one."""
    if len(text) > _FULL_PAGE:
        return None
    sample = text[:1000]
    letters = sum(map(len, sample.split()))
    if letters > _STAMP:
        # One that fills the page is a background, or a scan whose text has been recognised before.
        return "illustrated" if any(_LARGE_PICTURE < share < 0.8 for share in drawing.pictures) else None
    bare = sum(map(str.isalpha, sample)) < 5  # a page number at most
    pictured = sum(drawing.pictures) > (0.02 if bare else _LARGE_PICTURE)
    is_drawn = letters <= _CAPTION and drawing.shapes > _DRAWN_TEXT * (1 if bare else 10)
    return "picture" if pictured or is_drawn else None


def describe(faults: dict[int, Fault]) -> list[str]:
    """One sentence for each fault that OCR will not make good."""
    return [
        warning.format(pages=name_pages(pages))
        for fault, warning in _WARNINGS.items()
        if (pages := [page for page in faults if faults[page] == fault])
    ]
