"""The pictures on a page of a PDF or a scan. A region is a box, in thousandths of the upright page."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pypdfium2 as pdfium
from PIL.Image import Image

from rag.errors import ReadError
from rag.library.viewing.highlights import Rect
from rag.pictures.layout import Line, pictures_on
from rag.pictures.types import WHOLE, Entry, Scanned
from rag.reading.image import load_page
from rag.reading.pdf.glyphs import Glyphs, Scratch

EXAMINED_PIXELS = 900_000
MOST_PIXELS = 16_000_000  # of a scan that is cropped
LARGEST_SCALE = 4.0  # pixels a point
WORD_GAP = 1.1  # heights of a line

_BOX = re.compile(r"(\d{1,4})-(\d{1,4})-(\d{1,4})-(\d{1,4})")


def find(path: Path, is_pdf: bool, number: int, scanned: Sequence[Scanned]) -> list[Entry]:
    lines: list[Line] = []
    if is_pdf:
        with _upright(path, number) as (page, glyphs):
            scale = (EXAMINED_PIXELS / max(page.get_width() * page.get_height(), 1)) ** 0.5
            image = page.render(scale=scale).to_pil().convert("RGB")
            lines = list(_lines(page, glyphs, scale))
    else:
        image = load_page(path, number, EXAMINED_PIXELS)
    size = (*image.size, *image.size)
    lines += [Line(text, Rect(*(a * b for a, b in zip(edges, size, strict=True)))) for text, edges in scanned]
    entries = []
    for box, caption, words in pictures_on(image, lines, bool(scanned) or not is_pdf):
        edges = [min(round(1000 * a / b), 1000) for a, b in zip(box, size, strict=True)] if box else []
        entries.append(Entry(number, "-".join(map(str, edges)) or WHOLE, caption, words))
    return entries


def draw(path: Path, is_pdf: bool, number: int, region: str, pixels: int) -> Image:
    left, top, right, bottom = _box_of(region)
    share = (right - left) * (bottom - top)
    if not is_pdf:
        image = load_page(path, number, min(round(pixels / share), MOST_PIXELS))
        across, down = image.size
        return image.crop(
            (int(left * across), int(top * down), math.ceil(right * across), math.ceil(bottom * down))
        )
    with _upright(path, number) as (page, _):
        width, height = page.get_size()
        scale = min((pixels / max(width * height * share, 1)) ** 0.5, LARGEST_SCALE)
        cut = (left * width, (1 - bottom) * height, (1 - right) * width, top * height)
        return page.render(scale=scale, crop=cut).to_pil().convert("RGB")


@contextmanager
def _upright(path: Path, number: int) -> Iterator[tuple[pdfium.PdfPage, Glyphs]]:
    """`Glyphs` turns a page whose text lies on its side. A scan stays as it is displayed, as OCR read it."""
    with pdfium.PdfDocument(path) as document:
        document.init_forms()
        page = document[number - 1]
        displayed = page.get_rotation()
        glyphs = Glyphs(page, Scratch())
        if not glyphs.text.strip():
            page.set_rotation(displayed)
        yield page, glyphs


def _lines(page: pdfium.PdfPage, glyphs: Glyphs, scale: float) -> Iterator[Line]:
    left, bottom, right, top = page.get_bbox()
    (left,), *_ = glyphs.upright([left], [top], [right], [bottom])
    text, held = "", None
    for letter, x0, y1, x1, y0 in zip(glyphs.text, *glyphs.edges(range(len(glyphs.text))), strict=True):
        if letter.isspace() or y1 <= y0:
            text += " "
            continue
        box = Rect(*(scale * edge for edge in (x0 - left, glyphs.top - y1, x1 - left, glyphs.top - y0)))
        if held and _follows(held, box):
            # A tall sign of a formula must not make its line overlap the next.
            is_tall = box.bottom - box.top > 1.3 * (held.bottom - held.top) and len(text) > 3
            text, held = text + letter, held._replace(right=box.right) if is_tall else held.joined(box)
            continue
        if held:
            yield Line(" ".join(text.split()), held)
        text, held = letter, box
    if held:
        yield Line(" ".join(text.split()), held)


def _follows(line: Rect, box: Rect) -> bool:
    height = min(line.bottom - line.top, box.bottom - box.top)
    is_level = min(line.bottom, box.bottom) - max(line.top, box.top) >= height / 2
    return (
        is_level and line.left <= box.right and box.left - line.right <= WORD_GAP * (line.bottom - line.top)
    )


def _box_of(region: str) -> Rect:
    if region == WHOLE:
        return Rect(0, 0, 1, 1)
    found = _BOX.fullmatch(region)
    box = Rect(*(int(edge) / 1000 for edge in found.groups())) if found else None
    if not (box and box.left < box.right <= 1 and box.top < box.bottom <= 1):
        raise ReadError("The page has no such region.")
    return box
