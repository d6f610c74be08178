"""What the viewer's worker process does: it draws a page, and finds quotes on it."""

import base64
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import pypdfium2 as pdfium
from PIL.Image import Image

from rag.errors import ReadError
from rag.library.viewing.highlights import Rect, Span, find_spans
from rag.reading.detect import binary_format
from rag.reading.image import load_page
from rag.reading.pdf.forms import filled_lines
from rag.reading.pdf.glyphs import Glyphs, Scratch

WORD_GAP = 1.5  # line heights; a wider gap is left bare, since another column may lie in it
FEWEST_TO_TURN = 40  # characters; fewer may be a stamp or a picture's label


def draw(path: Path, page: int, pixels: int, turns: int = 0) -> str:
    encoded = io.BytesIO()
    picture = picture_of(path, page, pixels).rotate(-90 * turns, expand=True)
    picture.save(encoded, "JPEG", quality=88, subsampling=0)
    return base64.b64encode(encoded.getvalue()).decode()


def typed_turns(path: Path, number: int) -> int:
    """The clockwise quarter turns that set a page's typed text upright."""
    if binary_format(path, "") != "pdf":
        return 0
    with pdfium.PdfDocument(path) as document:
        page = document[number - 1]
        displayed = page.get_rotation() // 90
        glyphs = Glyphs(page, Scratch())
        return int(glyphs.turns - displayed) % 4 if len(glyphs.text) >= FEWEST_TO_TURN else 0


def locate(path: Path, page: int, text: str, spans: list[Span]) -> list[Rect] | None:
    """None for a format whose pages cannot be drawn, such as slides."""
    kind = binary_format(path, "")
    if kind not in ("pdf", "image"):
        return None
    return pdf_highlights(path, page, text, spans) if kind == "pdf" and spans else []


def picture_of(path: Path, number: int, pixels: int) -> Image:
    kind = binary_format(path, "")
    if kind == "image":
        return load_page(path, number, pixels)
    if kind != "pdf":
        raise ReadError("Only PDFs and images can be drawn.")
    with pdfium.PdfDocument(path) as document:
        document.init_forms()
        page = document[number - 1]
        width, height = page.get_size()
        return page.render(scale=(pixels / max(width * height, 1)) ** 0.5).to_pil().convert("RGB")


def pdf_highlights(path: Path, number: int, text: str, spans: Sequence[Span]) -> list[Rect]:
    """`text` is the page as it was read, and `spans` are the quotes in it."""
    with pdfium.PdfDocument(path) as document:
        document.init_forms()
        page = document[number - 1]
        displayed_turns = page.get_rotation() // 90
        glyphs = Glyphs(page, Scratch())
        left, bottom, right, top = page.get_bbox()
        (left,), _, (right,), _ = glyphs.upright([left], [top], [right], [bottom])
        drawn = glyphs.text
        boxes = [
            Rect(x0, glyphs.top - y1, x1, glyphs.top - y0)
            for x0, y1, x1, y0 in zip(*glyphs.edges(range(len(drawn))), strict=True)
        ]
        for line in filled_lines(page, document.formenv, glyphs):
            drawn += f" {line.text}"
            boxes += [Rect(line.left, line.top, line.right, line.bottom)] * (len(line.text) + 1)

    found = find_spans(text, spans, drawn, boxes)
    lines = _lines(boxes[at] for start, end in found for at in range(start, end) if not drawn[at].isspace())
    width, height = right - left, glyphs.height
    shares = (
        Rect((line.left - left) / width, line.top / height, (line.right - left) / width, line.bottom / height)
        for line in lines
    )
    cropped = (Rect(*(min(max(edge, 0.0), 1.0) for edge in share)) for share in shares)
    return [
        rect.turned(displayed_turns - glyphs.turns)
        for rect in cropped
        if rect.left < rect.right and rect.top < rect.bottom
    ]


def _lines(boxes: Iterable[Rect]) -> list[Rect]:
    lines: list[Rect] = []
    for box in boxes:
        if lines and _continues(lines[-1], box):
            lines[-1] = lines[-1].joined(box)
        else:
            lines.append(box)
    return lines


def _continues(line: Rect, box: Rect) -> bool:
    height = min(line.bottom - line.top, box.bottom - box.top)
    shared = min(line.bottom, box.bottom) - max(line.top, box.top)
    gap = max(box.left - line.right, line.left - box.right)
    return shared >= height / 2 and gap <= WORD_GAP * (line.bottom - line.top)
