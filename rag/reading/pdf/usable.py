"""Tells which pages have text that can be used, and words the warning about the others."""

import re
from itertools import groupby
from typing import Literal

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.reading.pdf.glyphs import Glyphs

Fault = Literal["picture", "garbled", "damaged"]

_CAUSES: dict[Fault, str] = {
    "picture": "scanned or drawn as a picture, with little or no text to extract",
    "garbled": "set in a font that does not say which letters it shows",
    "damaged": "damaged",
}
_JUNK = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\ufffe]")
_PLAIN_WORD = re.compile(r"(?<!\S)(?:[A-Za-z][a-z]*[aeiouy][a-z]*|[\d.,]+)[.,]?(?!\S)")
_STAMP = 120  # characters that a scanner, a court or a signing service may add to a scan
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
    if letters > _STAMP:
        return None
    covered, shapes = 0.0, 0
    for item in page.get_objects(filter=(raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH)):
        if item.type == raw.FPDF_PAGEOBJ_PATH:
            shapes += max(1, raw.FPDFPath_CountSegments(item) // 20)
            continue
        left, bottom, right, top = item.get_bounds()
        while item := item.container:  # bounds are in the space of the form that holds the image
            left, bottom, right, top = item.get_matrix().on_rect(left, bottom, right, top)
        covered += (right - left) * (top - bottom)
    width, height = page.get_size()
    bare = sum(map(str.isalpha, sample)) < 5  # a page number at most
    pictured = covered > (0.02 if bare else 0.6) * width * height
    return "picture" if pictured or (bare and shapes > _DRAWN_TEXT) else None


def describe(faults: dict[int, Fault]) -> list[str]:
    """One sentence for each cause."""
    sentences = []
    for fault, cause in _CAUSES.items():
        if pages := sorted(page for page in faults if faults[page] == fault):
            subject, verb = ("Page", "it is") if len(pages) == 1 else ("Pages", "they are")
            sentences.append(f"{subject} {_ranges(pages)} could not be read: {verb} {cause}.")
    return sentences


def _ranges(pages: list[int]) -> str:
    runs = [[page for _, page in run] for _, run in groupby(enumerate(pages), lambda at: at[1] - at[0])]
    return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs)
