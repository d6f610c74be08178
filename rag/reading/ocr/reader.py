"""Pages of a PDF or an image in, blocks out."""

import contextlib
import re
from pathlib import Path
from typing import Literal

import numpy as np
import psutil

from rag.errors import ReadError
from rag.reading.blocks import Block, Progress, Reading, name_pages
from rag.reading.detect import binary_format
from rag.reading.image import load_page
from rag.reading.ocr.layout import in_row_order, set_page, with_boxes
from rag.reading.ocr.recognition import OcrLine, OcrModels, recognize_lines
from rag.reading.pdf.layout import lay_out
from rag.reading.pdf.lines import TextPage
from rag.reading.pdf.reader import render_scan

Shortfall = Literal["empty", "illegible", "partial"]

_PASSABLE = 0.85  # confidence; print in a known script is mostly above 0.95
_SURE = 0.97
_GUESS = 0.6
_SMUDGE = 2.5  # length over thickness, up to which an unread mark is taken for dirt or a symbol
_NOTABLE_LOSS = 0.05  # of the page's writing
_LONG_LOSS = 25  # line thicknesses: about a line, which is notable on any page
# The model has only some letters of Greek and Vietnamese, and drops the others without doubt.
_HALF_KNOWN = re.compile("[α-ω]{4}|[ươ]")

_PDF_PIXELS = 6_000_000  # 250 to the inch on office paper
_IMAGE_PIXELS = 24_000_000
_NICENESS = 10  # Windows has priority classes instead
_CAUSES = "The text may be faint, handwritten or in a script that OCR cannot read."
_WARNINGS: dict[Shortfall, str] = {
    "empty": "OCR found no text on {pages}.",
    "illegible": f"The text on {{pages}} could not be recognised. {_CAUSES}",
    "partial": f"Some of the text on {{pages}} could not be recognised. {_CAUSES}",
}


def recognize(path: Path, pages: list[int], progress: Progress) -> Reading:
    """For a worker process, whose priority stays low afterwards."""
    with contextlib.suppress(psutil.Error):  # it may be lower already
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))
    return read_scans(path, pages, OcrModels(), progress)


def read_scans(path: Path, numbers: list[int], models: OcrModels, progress: Progress) -> Reading:
    is_pdf = binary_format(path, "") == "pdf"
    pages = []
    typed: dict[int, TextPage] = {}
    seen_on: dict[int, tuple[list[OcrLine], int, int]] = {}
    shortfalls: dict[int, Shortfall | None] = {}
    warnings = []
    for done, number in enumerate(numbers):

        def report(share: float, done: int = done) -> None:
            progress((done + share) / len(numbers))

        report(0)
        try:
            if is_pdf:
                picture, typed[number] = render_scan(path, number, _PDF_PIXELS)
            else:
                picture = load_page(path, number, _IMAGE_PIXELS)
        except ReadError as error:
            warnings.append(f"Page {number} could not be read. {error.message}")
            continue
        ocr_lines, angle = recognize_lines(np.asarray(picture), models, report)
        kept, shortfalls[number] = sift(ocr_lines)
        if shortfalls[number] == "empty" and is_pdf and _has_words(typed[number]):
            del shortfalls[number]  # a photograph with a caption
        if kept:
            pages.append(set_page(number, kept, angle, *picture.size))
            seen_on[number] = in_row_order(pages[-1], kept), *picture.size

    laid_out = lay_out(pages)
    blocks = []
    for number, seen in seen_on.items():
        scanned = with_boxes([block for block in laid_out if block.page == number], *seen)
        blocks += _with_typed(scanned, typed[number]) if is_pdf and scanned else scanned
    for shortfall, warning in _WARNINGS.items():
        if affected := [number for number in shortfalls if shortfalls[number] == shortfall]:
            warnings.append(warning.format(pages=name_pages(affected)))
    progress(1.0)
    return Reading(blocks, warnings=warnings)


def _has_words(page: TextPage) -> bool:
    return any(character.isalpha() for line in page.lines for character in line.text)


def _with_typed(scanned: list[Block], page: TextPage) -> list[Block]:
    """A title or a stamp goes before or after the picture's text, by where it begins."""
    typed = lay_out([page])
    at_top = any(line.top < page.height / 3 for line in page.lines)
    return typed + scanned if at_top else scanned + typed


def sift(ocr_lines: list[OcrLine]) -> tuple[list[OcrLine], Shortfall | None]:
    kept = [seen for seen in ocr_lines if _is_legible(seen)]
    dropped = [seen for seen in ocr_lines if not _is_legible(seen)]
    lost = _extent([seen for seen in dropped if _extent([seen]) > _SMUDGE])
    if lost > _extent(kept):  # then some of the rest passed by luck
        kept = [seen for seen in kept if seen.confidence >= _SURE and len(seen.text) > 5]
    if not any(character.isalnum() for seen in kept for character in seen.text):
        return [], "illegible" if lost else "empty"
    half_known = sum(bool(_HALF_KNOWN.search(seen.text)) for seen in kept) > 0.2 * len(kept)
    figure_lost = any(seen.confidence > _GUESS and re.search(r"\d", seen.text) for seen in dropped)
    much_lost = lost > min(_NOTABLE_LOSS * _extent(kept), _LONG_LOSS)
    return kept, "partial" if half_known or figure_lost or much_lost else None


def _is_legible(seen: OcrLine) -> bool:
    """A lone letter is as often a tick, a bullet or a currency sign."""
    lone_letter = len(seen.text) == 1 and seen.text.isascii() and seen.text.isalpha()
    return seen.confidence >= (_SURE if lone_letter else _PASSABLE)


def _extent(ocr_lines: list[OcrLine]) -> float:
    return sum(seen.strip.length / seen.strip.thickness for seen in ocr_lines)
