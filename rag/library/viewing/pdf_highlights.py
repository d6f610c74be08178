"""Where quoted words are on a PDF page that has text of its own. For the worker process."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pypdfium2 as pdfium

from rag.library.viewing.alignment import find_spans
from rag.library.viewing.shapes import Rect, Span
from rag.reading.pdf.forms import filled_lines
from rag.reading.pdf.glyphs import Glyphs, Scratch

WORD_GAP = 1.5  # line heights; a wider gap is left bare, since another column may lie in it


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
