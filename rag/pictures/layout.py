"""Finds a page's pictures from its pixels and its lines of text, so bitmaps, drawings and scans are alike.

A figure grows away from its caption, over ink and short labels, until prose or another caption stops it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from PIL.Image import Image

from rag.library.viewing.highlights import Rect
from rag.pictures.labels import is_titled, opening

MOST_SHAPES = 400  # the largest; a scatter plot has thousands
MARGIN = 0.08  # of the page's height, where headers and footers stand
LONG_LINE = 40  # characters
# In heights of a line:
REACH, PANEL_GAP, SHAPE_GAP, LABEL_GAP, SIDE_GAP = 9.0, 5.0, 3.0, 1.3, 6.0
# For a picture without a caption: the least share of the page, and the most of itself that may be text.
LEAST_AREA, MOST_TEXT = 0.015, 0.3

_ASIDE = re.compile(r"\(?[a-h]\)|(?i:sources?|notes?|quelle)\s?:")


class Line(NamedTuple):
    text: str
    box: Rect


class Found(NamedTuple):
    box: Rect | None  # None: its caption is here, but not where it begins and ends
    caption: str
    words: str  # the text within it


@dataclass(eq=False)
class _Paragraph:
    lines: list[Line]

    @cached_property
    def box(self) -> Rect:
        return _around(line.box for line in self.lines)

    @cached_property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines).replace("\ufffe ", "").replace("\ufffe", "")


def pictures_on(image: Image, lines: Sequence[Line], is_scan: bool) -> list[Found]:
    """Boxes are in the image's pixels. Those with captions come first."""
    page = _Page(image, lines, is_scan)
    return [*page.captioned(), *page.others()]


class _Page:
    def __init__(self, image: Image, lines: Sequence[Line], is_scan: bool) -> None:
        self.whole = Rect(0, 0, *image.size)
        self.lines = lines
        heights = [_height(line.box) for line in lines if len(line.text) >= LONG_LINE]
        self.em = median(heights) if heights else max(image.size) / 70
        paragraphs = _paragraphs(lines)
        self.captions = [each for each in paragraphs if opening(each.text)]
        self.ink = _ink(image, lines, is_scan)
        shapes = [x for x in _shapes(self.ink) if not self._is_in_margin(x)]
        self.frames = [x for x in shapes if any(_share(each.box, x) > 0.9 for each in self.captions)]
        shapes = [x for x in shapes if x not in self.frames and not self._is_backdrop(x, paragraphs)]
        self.solids = [x for x in shapes if min(_height(x), _width(x)) > 0.6 * self.em]
        others = [each for each in paragraphs if each not in self.captions]
        self.prose = [each.box for each in others if self._is_prose(each)]
        self.texts = [x for x in others if x.box not in self.prose and not self._is_in_margin(x.box)]
        self.marks = [*(x for x in shapes if x not in self.solids), *(each.box for each in self.texts)]
        self.walls = [*self.prose, *(each.box for each in self.captions)]
        self.taken: list[Rect] = []

    def captioned(self) -> Iterator[Found]:
        """A caption between two pictures belongs to the one that no other caption needs."""
        sides = {caption: self._beside(caption) for caption in self.captions}
        chosen: dict[_Paragraph, Rect] = {}
        while free := {x: left for x in sides if x not in chosen and (left := self._free(sides[x]))}:
            caption = min(free, key=lambda each: len(free[each]))
            chosen[caption] = free[caption][0]
            self.taken.append(free[caption][0])
        for caption in self.captions:
            label, box = opening(caption.text), chosen.get(caption)
            if not label or label.kind == "table":
                continue
            if not box and is_titled(caption.text, label) and not self._is_listed(caption):
                box = self._of_text(caption)
                yield Found(box and self._padded(box), caption.text, self._words(box) if box else "")
            elif box and not self._is_listed(caption):
                yield Found(self._padded(box), caption.text, self._words(box))

    def others(self) -> list[Found]:
        found = []
        for seed in self.solids:
            if any(_share(seed, each) > 0.5 for each in self.taken):
                continue
            box = self._grown(seed, self.solids, self.marks, [*self.walls, *self.taken])
            self.taken.append(box)
            inside = [each for each in self.texts if _share(each.box, box) > 0.9]
            written = sum(_area(line.box) for line in self.lines if _share(line.box, box) > 0.9)
            drawn = _around([seed, *(x for x in self.solids if _share(x, box) > 0.9)])
            is_large = _area(drawn) > LEAST_AREA * _area(self.whole) and _height(drawn) > 4 * self.em
            if is_large and written < MOST_TEXT * _area(box) and not self._is_grid(seed):
                worded = [each for each in inside if len(each.text.split()) > 2]
                above = [each for each in worded if each.box.top < drawn.top + 2 * self.em]
                below = [each for each in worded if each.box.top > drawn.bottom - self.em]
                title = next((each.text for each in (*above, *below)), "")
                found.append(Found(self._padded(box), title, self._words(box)))
        return sorted(
            found, key=lambda each: (each.box and (each.box.top // (4 * self.em), each.box.left)) or ()
        )

    def _free(self, boxes: Sequence[Rect]) -> list[Rect]:
        return [box for box in boxes if not any(_share(box, each) > 0.5 for each in self.taken)]

    def _beside(self, caption: _Paragraph) -> list[Rect]:
        """What it may be the caption of, the likeliest first."""
        at, label = caption.box, opening(caption.text)
        is_table = label is not None and label.kind == "table"
        found = []
        for is_above in (True, False):
            solids, marks = (self._on_side(caption, x, is_above) for x in (self.solids, self.marks))
            seeds = [x for x in [*solids, *marks * is_table] if self._is_in_reach(at, x)]
            if not seeds:
                continue
            seed = min(seeds, key=lambda each: _down(at, each) + _across(at, each))
            # What stands between the two is the figure's, however far from its ink.
            between = (x for x in marks if _across(x, seed) == 0 and _down(at, x) < _down(at, seed))
            seed = reduce(
                lambda box, x: box if _hits(box.joined(x), self.walls) else box.joined(x), between, seed
            )
            if is_table:  # its rows are its ink
                box = self._grown(seed, [*solids, *marks], [], self.walls, LABEL_GAP)
            else:
                box = self._grown(seed, solids, marks, self.walls, PANEL_GAP)
            if _height(box) > 2 * self.em and _width(box) > 3 * self.em:
                found.append((_down(at, box) + (0 if is_above != is_table else 1.5 * self.em), box))
        frames = [x for x in self.frames if _share(at, x) > 0.9 and _area(x) < 0.7 * _area(self.whole)]
        own = [x for x in frames if sum(_share(each.box, x) > 0.9 for each in self.captions) == 1]
        if own and _height(frame := min(own, key=_area)) > _height(at) + 5 * self.em:
            return [frame]
        level = [x for x in self.solids if _down(at, x) == 0 and _across(at, x) < SHAPE_GAP * self.em]
        if not found and level and _height(level[0]) > 4 * self.em:  # a caption in the margin
            return [self._grown(level[0], self.solids, self.marks, self.walls)]
        return [box for _, box in sorted(found)]

    def _of_text(self, caption: _Paragraph) -> Rect | None:
        """A listing, or a table that is called a figure."""
        found = []
        for is_above in (True, False):
            marks = self._free(self._on_side(caption, self.marks, is_above))
            for seed in marks:
                if _down(caption.box, seed) < 2 * self.em and self._is_in_reach(caption.box, seed):
                    box = self._grown(seed, marks, [], [*self.walls, *self.taken])
                    found += [box] if _height(box) > 3 * self.em else []
                    break
        return min(found, key=lambda box: _down(caption.box, box), default=None)

    def _on_side(self, caption: _Paragraph, boxes: Sequence[Rect], is_above: bool) -> list[Rect]:
        """Without what belongs to a caption in the next column."""
        at, slack = caption.box, self.em / 2
        rivals = [each.box for each in self.captions if _across(each.box, at) > 0]

        def is_anothers(box: Rect) -> bool:
            return any(
                _across(box, rival) < _across(box, at)
                and _down(box, rival) < _down(box, at) + 3 * REACH * self.em
                and not _hits(_bridge(box, rival), [x for x in self.walls if x != rival])
                for rival in rivals
            )

        side = (x for x in boxes if (x.bottom < at.top + slack if is_above else x.top > at.bottom - slack))
        return [box for box in side if not is_anothers(box)]

    def _is_in_reach(self, caption: Rect, box: Rect) -> bool:
        is_near = _down(caption, box) < REACH * self.em and _across(caption, box) < 0.25 * _width(self.whole)
        walls = [each for each in self.walls if each != caption]
        return is_near and not _hits(_bridge(box, caption), walls) and not _hits(_bridge(caption, box), walls)

    def _grown(
        self,
        box: Rect,
        solids: Sequence[Rect],
        marks: Sequence[Rect],
        walls: Sequence[Rect],
        gap: float = SHAPE_GAP,
    ) -> Rect:
        walls = [each for each in walls if not _hits(box, [each])]
        waiting = [*((x, True) for x in solids), *((x, False) for x in marks)]
        drawn = box  # one label leads to the next, but not far from the ink
        while True:
            before, far = box, []
            for other, is_ink in waiting:
                down, across = _down(box, other) / self.em, _across(box, other) / self.em
                is_label = (
                    down <= LABEL_GAP and across <= SHAPE_GAP and _down(drawn, other) <= PANEL_GAP * self.em
                )
                if not (down <= gap and across <= SIDE_GAP if is_ink else is_label):
                    far.append((other, is_ink))
                elif not _hits(box.joined(other), walls):
                    box, drawn = box.joined(other), drawn.joined(other) if is_ink else drawn
            if box == before:
                return box
            waiting = far

    def _is_prose(self, paragraph: _Paragraph) -> bool:
        long = [x for x in paragraph.lines if len(x.text) >= LONG_LINE or _width(x.box) > 18 * _height(x.box)]
        if len(paragraph.lines) > 3 and paragraph.text.endswith("."):  # in a narrow column
            long = [x for x in paragraph.lines if len(x.text) >= LONG_LINE / 2]
        if not long or _ASIDE.match(paragraph.text) or _height(long[0].box) < 0.8 * self.em:
            return False
        is_whole = len(long) > 2 or paragraph.text.endswith((".", ":", "。"))
        return is_whole and not any(_share(paragraph.box, each) > 0.8 for each in self.solids)

    def _is_grid(self, shape: Rect) -> bool:
        """A ruled table or a banner: straight lines, with text between them."""
        ink = self.ink[int(shape.top) : int(shape.bottom), int(shape.left) : int(shape.right)]
        across, down = (
            cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(x, np.uint8)) for x in [(1, 15), (15, 1)]
        )
        written = sum(_area(line.box) for line in self.lines if _share(line.box, shape) > 0.9)
        return written > 0.1 * _area(shape) and bool(np.maximum(across, down).sum() > 0.8 * ink.sum())

    def _is_backdrop(self, shape: Rect, paragraphs: Sequence[_Paragraph]) -> bool:
        """A border or a background of the whole page."""
        is_large = _area(shape) > 0.8 * _area(self.whole)
        return is_large and sum(len(each.text) for each in paragraphs) > 10 * LONG_LINE

    def _is_listed(self, caption: _Paragraph) -> bool:
        """In a list of figures, one entry follows another."""
        others = (each.box for each in self.captions if each is not caption)
        is_stacked = any(
            _down(caption.box, x) < 1.5 * self.em and not _across(caption.box, x) for x in others
        )
        return is_stacked and (len(self.captions) > 2 or not self.solids)

    def _is_in_margin(self, box: Rect) -> bool:
        return box.bottom < MARGIN * self.whole.bottom or box.top > (1 - MARGIN) * self.whole.bottom

    def _words(self, box: Rect) -> str:
        return " ".join(
            x.text for x in self.lines if _share(x.box, box) > 0.5 and not self._is_in_margin(x.box)
        )

    def _padded(self, box: Rect) -> Rect:
        """With some white around it, but nothing of the text beyond."""
        pad = self.em / 2
        walls = [each for each in self.walls if not _across(box, each)]
        top = max([box.top - pad, 0, *(x.bottom for x in walls if x.bottom <= box.top + pad)])
        bottom = min(
            [box.bottom + pad, self.whole.bottom, *(x.top for x in walls if x.top >= box.bottom - pad)]
        )
        return Rect(max(box.left - pad, 0), top, min(box.right + pad, self.whole.right), bottom)


def _ink(image: Image, lines: Sequence[Line], is_scan: bool) -> np.ndarray:
    """The edges of all but the text. Edges make paper of any colour alike."""
    square = np.ones((3, 3), np.uint8)
    edges = cv2.morphologyEx(np.asarray(image), cv2.MORPH_GRADIENT, square).max(axis=2)
    ink = (edges > (45 if is_scan else 9)).astype(np.uint8)
    for line in lines:
        left, top, right, bottom = map(round, line.box)
        ink[max(top - 2, 0) : max(bottom + 2, 0), max(left - 3, 0) : max(right + 3, 0)] = 0
    return ink


def _shapes(ink: np.ndarray) -> list[Rect]:
    """The largest first."""
    stats = cv2.connectedComponentsWithStats(ink)[2][1:].tolist()
    boxes = [Rect(x, y, x + width, y + height) for x, y, width, height, size in stats if size > 30]
    return sorted(boxes, key=_area, reverse=True)[:MOST_SHAPES]


def _paragraphs(lines: Sequence[Line]) -> list[_Paragraph]:
    paragraphs: list[list[Line]] = []
    for line in sorted(_with_titles(lines), key=lambda each: each.box.top):
        own = next((each for each in reversed(paragraphs[-30:]) if _continues(each, line)), None)
        if own is None:
            paragraphs.append([line])
        else:
            own.append(line)
    return list(map(_Paragraph, paragraphs))


def _with_titles(lines: Sequence[Line]) -> list[Line]:
    """A tab may stand between a label and its title."""
    joined = list(lines)
    for line in lines:
        if (label := opening(line.text)) and len(line.text) <= len(label.written) + 2 and line in joined:
            height = _height(line.box)
            level = (
                x for x in joined if abs(x.box.bottom - line.box.bottom) < height / 2 and not opening(x.text)
            )
            if title := next((x for x in level if 0 <= x.box.left - line.box.right < 4 * height), None):
                joined[joined.index(line)] = Line(f"{line.text} {title.text}", line.box.joined(title.box))
                joined.remove(title)
    return joined


def _continues(paragraph: Sequence[Line], line: Line) -> bool:
    last = paragraph[-1]
    small, large = sorted((_height(last.box), _height(line.box)))
    if _across(last.box, line.box) or line.box.top < last.box.top + small / 2:
        return False
    gap, label = _down(last.box, line.box), opening(paragraph[0].text)
    if opening(line.text):  # "…as is seen in / Figure 2. The next sentence"
        is_cut = len(last.text) >= LONG_LINE and last.text[-1].islower() and not label
        return is_cut and gap < 0.6 * small and abs(last.box.left - line.box.left) < 2 * small
    if label and len(paragraph) == 1 and len(last.text) <= len(label.written) + 2:  # its title is below it
        return gap < large and len(line.text) > 8 and abs(last.box.left - line.box.left) < small
    is_aligned = (
        min(abs(last.box.left - line.box.left), abs(_middle(last.box) - _middle(line.box))) < 6 * small
    )
    has_ended = bool(label) and _width(last.box) < 0.7 * _width(line.box)
    return gap < (0.55 if label else 0.8) * small and large < 1.45 * small and is_aligned and not has_ended


def _bridge(box: Rect, other: Rect) -> Rect:
    """The strip from a box straight up or down to the level of another."""
    return Rect(box.left, min(box.bottom, other.bottom), box.right, max(box.top, other.top))


def _hits(box: Rect, others: Iterable[Rect]) -> bool:
    """By more than boxes overlap that only touch."""
    return any(
        min(box.right, x.right) - max(box.left, x.left) > 4
        and min(box.bottom, x.bottom) - max(box.top, x.top) > 5
        for x in others
    )


def _share(box: Rect, other: Rect) -> float:
    """Of a box, that lies within the other."""
    shared = Rect(*map(max, box[:2], other[:2]), *map(min, box[2:], other[2:]))
    return max(_width(shared), 0) * max(_height(shared), 0) / max(_area(box), 1e-6)


def _around(boxes: Iterable[Rect]) -> Rect:
    return reduce(Rect.joined, boxes)


def _down(box: Rect, other: Rect) -> float:
    return max(box.top - other.bottom, other.top - box.bottom, 0)


def _across(box: Rect, other: Rect) -> float:
    return max(box.left - other.right, other.left - box.right, 0)


def _middle(box: Rect) -> float:
    return (box.left + box.right) / 2


def _width(box: Rect) -> float:
    return box.right - box.left


def _height(box: Rect) -> float:
    return box.bottom - box.top


def _area(box: Rect) -> float:
    return _width(box) * _height(box)
