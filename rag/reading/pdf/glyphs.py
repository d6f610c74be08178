"""The characters of one page, their boxes and their type, as pdfium reports them."""

import ctypes
import math
import re
from array import array
from collections import Counter, deque
from collections.abc import Callable, Sequence
from itertools import repeat
from operator import neg
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.reading.pdf.lines import Line

_BOLD_NAME = re.compile(rb"bold|black|heavy|demi|-medi$|-mediital|cmbx|sfbx|sfsx|[-,]bd|w[6-9]$", re.I)
_LIGHT_NAME = re.compile(
    rb"regular|roman|light|book|regu|arial|times|helvetica|courier|cm[a-z]{1,30}\d", re.I
)
_FORCE_BOLD = 1 << 18
_BATCH = 4096
LINE_STEP = 0.7  # of the font's height; a raised or lowered character is moved by less

Edges = tuple[list[float], list[float], list[float], list[float]]  # lefts, tops, rights, bottoms

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_WRITTEN = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_SIZE = 10.0


def _unchecked(function: Any) -> Any:
    """The same function without ctypes' argument conversion, which is two thirds of a call's cost."""
    return ctypes.cast(function, ctypes.PYFUNCTYPE(ctypes.c_int))


_get_box = _unchecked(raw.FPDFText_GetLooseCharBox)
_get_font = _unchecked(raw.FPDFText_GetFontInfo)
_get_code = _unchecked(raw.FPDFText_GetUnicode)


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


def filled_lines(page: pdfium.PdfPage, form: Any, glyphs: Glyphs) -> list[Line]:
    lines = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            if text := " ".join(_value(annotation, form).split()):
                box = raw.FS_RECTF()
                raw.FPDFAnnot_GetRect(annotation, box)
                (x0, x1), (y0, y1) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
                (left,), (top,), (right,), (bottom,) = glyphs.upright([x0], [y1], [x1], [y0])
                middle = glyphs.top - max((top + bottom) / 2, top - _SIZE)
                right = min(right, left + len(text) * _SIZE / 2)
                lines.append(Line(text, left, middle - _SIZE / 2, right, middle + _SIZE / 2, _SIZE))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
    return lines


def _value(annotation: Any, form: Any) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return ""
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return ""
    if not form:  # merging PDFs often leaves the fields without their form
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in _TICKED:
        return "☒" if raw.FPDFAnnot_IsChecked(form, annotation) else "☐"
    if kind not in _WRITTEN:
        return ""
    if kind == raw.FPDF_FORMFIELD_TEXTFIELD:
        masked = raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
        return "" if masked else _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    chosen = [
        _string(raw.FPDFAnnot_GetOptionLabel, form, annotation, option)
        for option in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, option)
    ]
    return ", ".join(chosen) or _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    length = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (length // 2))()
    getter(*arguments, buffer, length)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")
