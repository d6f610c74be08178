"""Where quoted words are on a page that OCR read, which kept a box for each line."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from rag.library.viewing.shapes import Rect, Span, within
from rag.reading.blocks import Block, placed

SLACK = 1.5  # characters added at a cut within a line, whose letters are not equally wide


def scan_highlights(blocks: Sequence[Block], spans: Sequence[Span]) -> list[Rect]:
    """`blocks` are the page's, and `spans` are in their joined text."""
    turns = _turns([Rect(*box[2:]) for block in blocks for box in block.boxes])
    rects = []
    for offset, block in placed(blocks):
        for start, end, *edges in block.boxes:
            line = block.text[start:end]
            for span in within(spans, offset + start, offset + end):
                rect = Rect(*edges)
                rects.append(rect if turns is None else _part(rect.turned(-turns), line, span).turned(turns))
    return rects


def _turns(lines: list[Rect]) -> int | None:
    """How the text lies on the page, from the way its lines follow each other. None if they don't tell."""
    on_its_side = sum(line.bottom - line.top - line.right + line.left for line in lines) > 0
    upright = [line.turned(-on_its_side) for line in lines]
    steps = [b.top - a.top for a, b in pairwise(upright) if abs(b.top - a.top) > (a.bottom - a.top) / 2]
    return on_its_side + (0 if median(steps) > 0 else 2) if steps else None


def _part(rect: Rect, line: str, span: Span) -> Rect:
    start, end = max(span[0] - SLACK, 0) / len(line), min(span[1] + SLACK, len(line)) / len(line)
    if sum(unicodedata.bidirectional(character) in ("R", "AL") for character in line) > len(line) / 2:
        start, end = 1 - end, 1 - start
    width = rect.right - rect.left
    return rect._replace(left=rect.left + start * width, right=rect.left + end * width)
