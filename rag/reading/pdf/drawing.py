"""What a page draws besides its text: lines, fills and pictures."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.reading.pdf.glyphs import Glyphs, Handle, unchecked
from rag.reading.pdf.lines import Line, Rule, Rules

_THIN = 2.6  # points, with the stroke's width
_PALE = 60  # of 255, from white
_MOST_PATHS = 20_000  # more make a map or a chart
_MOST_SEGMENTS = 4_000
_MOST_CORNERS = 12  # of one stroke; a curve has more
_LARGEST_MARKER = 9  # points: a dot of a chart
_SHORTEST_RUN = 6  # characters that are worth stepping over
_SHORTEST_WALL = 18  # points in all at one place: more than a box around a word has

_get_object = unchecked(raw.FPDFPage_GetObject, Handle)
_get_inner_object = unchecked(raw.FPDFFormObj_GetObject, Handle)
_get_type = unchecked(raw.FPDFPageObj_GetType)
_get_bounds = unchecked(raw.FPDFPageObj_GetBounds)
_count_segments = unchecked(raw.FPDFPath_CountSegments)
_get_draw_mode = unchecked(raw.FPDFPath_GetDrawMode)

Box = tuple[float, float, float, float]  # left, bottom, right and top in the PDF's own space


@dataclass(slots=True)
class Drawing:
    pictures: list[float] = field(default_factory=list)  # the share of the page that each covers
    paths: list[tuple[Handle, pdfium.PdfMatrix | None]] = field(default_factory=list)  # and its form's matrix

    @property
    def shapes(self) -> int:
        return sum(max(1, _count_segments(path) // 20) for path, _ in self.paths)

    def in_ink(self) -> "Drawing":
        """Without pale shapes, such as the slivers of a background."""
        return Drawing(self.pictures, [entry for entry in self.paths if not _is_pale(entry[0])])


def _is_pale(path: Handle) -> bool:
    stroked, channels = ctypes.c_int(), [ctypes.c_uint() for _ in range(4)]
    _get_draw_mode(path, ctypes.byref(ctypes.c_int()), ctypes.byref(stroked))
    (raw.FPDFPageObj_GetStrokeColor if stroked.value else raw.FPDFPageObj_GetFillColor)(
        _typed(path), *channels
    )
    *colour, opacity = (channel.value for channel in channels)
    return (255 - min(colour)) * opacity < _PALE * 255


def read_drawing(page: pdfium.PdfPage, glyphs: Glyphs, lines: list[Line]) -> Drawing:
    drawing = Drawing()
    area = max(page.get_width() * page.get_height(), 1)
    holders: list[tuple[Iterator[Handle], pdfium.PdfMatrix | None]] = [(_objects(page, glyphs, lines), None)]
    while holders:
        items, outer = holders.pop()
        for item in items:
            kind = _get_type(item)
            if kind == raw.FPDF_PAGEOBJ_PATH:
                drawing.paths.append((item, outer))
            elif kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM):
                matrix = _matrix(item, outer)
                if kind == raw.FPDF_PAGEOBJ_IMAGE:  # a unit square
                    drawing.pictures.append(abs(matrix.a * matrix.d - matrix.b * matrix.c) / area)
                else:
                    indexes = map(ctypes.c_ulong, range(raw.FPDFFormObj_CountObjects(_typed(item))))
                    holders.append((map(partial(_get_inner_object, item), indexes), matrix))
    return drawing


def _objects(page: pdfium.PdfPage, glyphs: Glyphs, lines: list[Line]) -> Iterator[Handle]:
    """All that may be more than text.

    Browsers make an object of each letter, and to look at each would slow reading by a fifth. Where a line's
    last letter comes as many objects after its first as it comes letters, nothing is drawn in between.
    """
    count = raw.FPDFPage_CountObjects(page)
    get = partial(_get_object, ctypes.byref(page.raw.contents))
    runs = {}
    if 2 * count > len(glyphs.text):
        spans = [line.span for line in lines if line.span[1] - line.span[0] > _SHORTEST_RUN]
        runs = {glyphs.object_at(first): (first, last) for first, last in spans}
    at = 0
    while at < count:
        item = get(at)
        if run := runs.get(item.value):
            first, last = run
            if get(at + last - first).value == glyphs.object_at(last) and glyphs.are_apart(first, last):
                at += last - first + 1
                continue
        yield item
        at += 1


def _typed(item: Handle) -> Any:
    return ctypes.cast(item, raw.FPDF_PAGEOBJECT)


def _matrix(item: Handle, outer: pdfium.PdfMatrix | None) -> pdfium.PdfMatrix:
    values = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(_typed(item), values)
    matrix = pdfium.PdfMatrix.from_raw(values)
    return matrix.multiply(outer) if outer else matrix


def find_rules(drawing: Drawing, glyphs: Glyphs) -> Rules:
    """Straight lines, be they strokes or thin rectangles, and the edges where two filled cells meet."""
    if not 0 < len(drawing.paths) <= _MOST_PATHS:
        return Rules([], [])
    across, down = [], []
    starts, ends = set(), set()
    boxes = list(_boxes(drawing))
    x0, y0, x1, y1 = ([box[side] for box in boxes] for side in range(4))
    for left, top, right, bottom in zip(*glyphs.upright(x0, y1, x1, y0), strict=True):
        top, bottom = glyphs.top - top, glyphs.top - bottom
        if bottom - top <= _THIN:
            if right - left > bottom - top:
                across.append((round(top + bottom) / 2, left, right))
        elif right - left <= _THIN:
            down.append((round(left + right) / 2, top, bottom))
        else:
            starts.add((round(2 * left) / 2, round(top), round(bottom)))
            ends.add((round(2 * right) / 2, round(top), round(bottom)))
    walls = _merged([*down, *(starts & ends)])
    lengths = dict.fromkeys([wall.at for wall in walls], 0.0)
    for wall in walls:
        lengths[wall.at] += wall.stop - wall.start
    return Rules(_merged(across), [wall for wall in walls if lengths[wall.at] > _SHORTEST_WALL])


def _boxes(drawing: Drawing) -> Iterator[Box]:
    left, bottom, right, top = edges = [ctypes.c_float() for _ in range(4)]
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    edge_slots, mode_slots = list(map(ctypes.byref, edges)), (ctypes.byref(filled), ctypes.byref(stroked))
    for path, outer in drawing.paths:
        _get_bounds(path, *edge_slots)
        box = left.value, bottom.value, right.value, top.value
        box = outer.on_rect(*box) if outer else box
        width, height = box[2] - box[0], box[3] - box[1]
        if min(width, height) > _THIN and max(width, height) < _LARGEST_MARKER:
            continue
        segments = _count_segments(path)
        _get_draw_mode(path, *mode_slots)
        if segments <= 5 and not stroked.value:
            if filled.value:
                yield box
        elif segments <= _MOST_SEGMENTS and (filled.value or stroked.value):
            yield from _pieces(path, _matrix(path, outer), segments, bool(stroked.value))


def _pieces(path: Handle, matrix: pdfium.PdfMatrix, segments: int, stroked: bool) -> Iterator[Box]:
    """One path may hold a whole grid: each level or plumb stroke of it, or each rectangle that it fills."""
    typed, x, y = _typed(path), ctypes.c_float(), ctypes.c_float()
    figures: list[list[tuple[float, float]]] = []
    for index in range(segments):
        segment = raw.FPDFPath_GetPathSegment(typed, index)
        kind = raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_BEZIERTO:
            return  # an illustration, or the outline of a letter
        if kind == raw.FPDF_SEGMENT_MOVETO or not figures:
            figures.append([])
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        point = matrix.on_point(x.value, y.value)
        if figures[-1] and min(abs(a - b) for a, b in zip(point, figures[-1][-1], strict=True)) > _THIN:
            return  # a slant, as in a chart
        figures[-1].append(point)
        if len(figures[-1]) > _MOST_CORNERS:
            return
    for points in figures:
        for part in [points[at : at + 2] for at in range(len(points) - 1)] if stroked else [points]:
            xs, ys = zip(*part, strict=True)
            if min(max(xs) - min(xs), max(ys) - min(ys)) < _THIN if stroked else len(part) <= 5:
                yield min(xs), min(ys), max(xs), max(ys)


def _merged(pieces: list[tuple[float, float, float]]) -> list[Rule]:
    """Tables are mostly ruled cell by cell."""
    rules: list[Rule] = []
    for at, start, stop in sorted(pieces):
        if rules and rules[-1].at == at and start < rules[-1].stop + 1.6:
            rules[-1].stop = max(stop, rules[-1].stop)
        else:
            rules.append(Rule(at, start, stop))
    return rules
