"""The characters of one page, their boxes and their type, as pdfium reports them."""

import ctypes
import math
import re
from array import array
from collections import Counter, deque
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from operator import neg
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

_BOLD_NAME = re.compile(rb"bold|black|heavy|demi|-medi$|-mediital|cmbx|sfbx|sfsx|[-,]bd|w[6-9]$", re.I)
_LIGHT_NAME = re.compile(
    rb"regular|roman|light|book|regu|arial|times|helvetica|courier|cm[a-z]{1,30}\d", re.I
)
_FORCE_BOLD = 1 << 18
_BATCH = 4096
LINE_STEP = 0.7  # of the font's height; a raised or lowered character is moved by less

Edges = tuple[list[float], list[float], list[float], list[float]]  # lefts, tops, rights, bottoms


class Handle(ctypes.c_void_p):
    """As a result it stays a pointer, and so can be passed on unchecked."""


def unchecked(function: Any, result: Any = ctypes.c_int) -> Any:
    """The same function without ctypes' argument conversion, which is two thirds of a call's cost."""
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result))


_get_box = unchecked(raw.FPDFText_GetLooseCharBox)
_get_font = unchecked(raw.FPDFText_GetFontInfo)
_get_code = unchecked(raw.FPDFText_GetUnicode)
_get_object = unchecked(raw.FPDFText_GetTextObject, ctypes.c_void_p)
_count_rects = unchecked(raw.FPDFText_CountRects)


class Scratch:
    """Memory for pdfium to write into, shared by a document's pages."""

    def __init__(self) -> None:
        self.boxes = (ctypes.c_float * (4 * _BATCH))()
        self.slots = [ctypes.byref(self.boxes, 16 * index) for index in range(_BATCH)]
        self.bytes = memoryview(self.boxes).cast("B")
        self.name = ctypes.create_string_buffer(256)
        self.flags = ctypes.c_int()
        self.font_arguments = (self.name, ctypes.c_ulong(len(self.name)), ctypes.byref(self.flags))


class Glyphs:
    """An index into `text` is pdfium's index of that character. Boxes are turned to set the text upright."""

    def __init__(self, page: pdfium.PdfPage, scratch: Scratch) -> None:
        self._scratch = scratch
        self._styles: dict[tuple[bytes, float], tuple[float, bool]] = {}
        self._load(page)
        self.turns = self._commonest_turns()
        if page.get_rotation() != 90 * self.turns:
            # pdfium finds words and lines as the page is displayed, so the text must be displayed upright.
            page.set_rotation(90 * self.turns)
            self._page.close()
            self._load(page)
        left, bottom, right, top = page.get_bbox()
        self.top = (top, -left, -bottom, right)[self.turns]
        self.height = right - left if self.turns % 2 else top - bottom
        self.text = self._page.get_text_range(errors="replace")
        if len(self.text) != self._count:  # it left out control codes, or a character took two places
            codes = map(_get_code, repeat(self._handle), range(self._count))
            self.text = "".join([chr(code) if 2 < code < 0x110000 else "\ufffe" for code in codes])

    def _load(self, page: pdfium.PdfPage) -> None:
        self._page = page.get_textpage()
        self._handle = ctypes.byref(self._page.raw.contents)
        self._count = self._page.count_chars()

    def _commonest_turns(self) -> int:
        samples = range(0, self._count, self._count // 15 + 1)
        drawn = [index for index in samples if _get_code(self._handle, index) > 32]
        return Counter(map(self.turns_at, drawn)).most_common(1)[0][0] if drawn else 0

    def turns_at(self, index: int) -> int:
        """Clockwise quarter turns of the page that set this character upright."""
        matrix = self._matrix(index)
        return round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4

    def _matrix(self, index: int) -> Any:
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._page.raw, index, matrix)
        return matrix

    def edges(self, indexes: Sequence[int]) -> Edges:
        """Boxes as high as the font, so that all letters of a line agree."""
        values = self._boxes(indexes)
        return self.upright(*(values[side::4].tolist() for side in range(4)))

    def rights_and_bottoms(self, indexes: Sequence[int]) -> tuple[list[float], list[float]]:
        if self.turns:
            return self.edges(indexes)[2:]
        values = self._boxes(indexes)
        return values[2::4].tolist(), values[3::4].tolist()

    def stacked(self, indexes: Sequence[int]) -> list[int]:
        """Of characters that pdfium gives as one line, those that stand a line away from the one before.

        It takes lone characters under one another, as in a column of digits, for vertical writing.
        """
        _, tops, _, bottoms = self.edges(indexes)
        return [
            indexes[at]
            for at in range(1, len(indexes))
            if abs(bottoms[at] - bottoms[at - 1])
            > LINE_STEP * max(tops[at] - bottoms[at], tops[at - 1] - bottoms[at - 1])
            and self.turns_at(indexes[at]) == self.turns
        ]

    def _boxes(self, indexes: Sequence[int]) -> "array[float]":
        values = array("f")
        for start in range(0, len(indexes), _BATCH):
            batch = indexes[start : start + _BATCH]
            deque(map(_get_box, repeat(self._handle), batch, self._scratch.slots), maxlen=0)  # loops in C
            values.frombytes(self._scratch.bytes[: 16 * len(batch)])
        return values

    def upright(self, x0: list[float], y1: list[float], x1: list[float], y0: list[float]) -> Edges:
        """From the left, top, right and bottom edges in the PDF's own space. y still grows upwards."""
        edges = x0, y1, x1, y0
        for _ in range(self.turns):
            lefts, tops, rights, bottoms = edges
            edges = bottoms, list(map(neg, lefts)), tops, list(map(neg, rights))
        return edges

    def style(self, index: int, height: float) -> tuple[float, bool]:
        """The type's size, and whether it is bold."""
        _get_font(self._handle, index, *self._scratch.font_arguments)
        key = (self._scratch.name.value, height // 0.25)
        style = self._styles.get(key)
        if style is None:
            style = self._styles[key] = (self._size(index, height), self._is_bold(index, key[0]))
        return style

    def _size(self, index: int, height: float) -> float:
        matrix = self._matrix(index)
        size = abs(raw.FPDFText_GetFontSize(self._page.raw, index)) * math.hypot(matrix.c, matrix.d)
        # A Type 3 font has a scale of its own, which pdfium does not report.
        return max(round(size if height / 4 < size < height * 3 else height, 1), 1.0)

    def _is_bold(self, index: int, name: bytes) -> bool:
        if _BOLD_NAME.search(name) or self._scratch.flags.value & _FORCE_BOLD:
            return True
        return not _LIGHT_NAME.search(name) and raw.FPDFText_GetFontWeight(self._page.raw, index) >= 700

    def baseline(self, index: int) -> float:
        """From the top of the upright page."""
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._page.raw, index, x, y)
        return float(self.top - (y.value, -x.value, -y.value, x.value)[self.turns])

    def ink_top(self, index: int) -> float:
        left, bottom, right, top = self._page.get_charbox(index)
        return self.top - self.upright([left], [top], [right], [bottom])[1][0]

    def text_in(self, box: tuple[float, float, float, float]) -> str:
        """The characters whose middles lie in a box, which is measured from the top of the upright page."""
        left, top, right, bottom = box
        return "".join(
            letter
            for letter, (x, y) in zip(self.text, self._middles, strict=True)
            if left < x < right and top < y < bottom and (letter.isprintable() or letter.isspace())
        )

    @cached_property
    def _middles(self) -> list[tuple[float, float]]:
        boxes = zip(*self.edges(range(len(self.text))), strict=True)
        return [((left + right) / 2, self.top - (top + bottom) / 2) for left, top, right, bottom in boxes]

    def object_at(self, index: int) -> int | None:
        return _get_object(self._handle, index)

    def are_apart(self, first: int, last: int) -> bool:
        """Whether each of these characters is an object of its own. pdfium counts those that have ink."""
        inked = last - first + 1 - self.text.count(" ", first, last) - self.text.count("\xa0", first, last)
        return bool(_count_rects(self._handle, first, last - first + 1) == inked)

    def is_generated(self, index: int) -> bool:
        """Whether this space only stands for a gap."""
        return bool(raw.FPDFText_IsGenerated(self._page.raw, index) == 1)

    def code(self, index: int) -> int:
        return int(_get_code(self._handle, index))

    def is_hyphen(self, index: int) -> bool:
        return bool(raw.FPDFText_IsHyphen(self._page.raw, index) == 1)

    def unmapped_share(self) -> float:
        """Of a sample of the characters, the share for which the font names no letter."""
        samples = range(0, self._count, self._count // 23 + 1)
        drawn = [index for index in samples if self.text[index] not in " \r\n"]
        errors = [raw.FPDFText_HasUnicodeMapError(self._page.raw, index) == 1 for index in drawn]
        return sum(errors) / max(len(drawn), 1)
