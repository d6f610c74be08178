"""What was filled in, typed or commented on a page, which is kept apart from the page's own text."""

import ctypes
import html
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.reading.pdf.glyphs import Glyphs
from rag.reading.pdf.lines import Line, Rule

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_WRITTEN = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_SILENT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)  # a pop-up repeats its comment
_TAG = re.compile(r"<[^<>]*>")
_SIZE = 10.0
_LONGEST_QUOTE = 200

Box = tuple[float, float, float, float]  # left, top, right and bottom on the upright page


def filled_lines(page: pdfium.PdfPage, form: Any, glyphs: Glyphs, printed: Sequence[Line] = ()) -> list[Line]:
    """The values of fields where they stand, and comments as lines apart."""
    lines = []
    for annotation, subtype in _annotations(page):
        is_field = subtype == raw.FPDF_ANNOT_WIDGET
        if not (text := " ".join((_value(annotation, form) if is_field else _contents(annotation)).split())):
            continue
        left, top, right, bottom = _rectangle(annotation, glyphs)
        middle = min((top + bottom) / 2, top + _SIZE)
        right = min(right, left + len(text) * _SIZE / 2)
        line = Line(text, left, middle - _SIZE / 2, right, middle + _SIZE / 2, _SIZE, filled=True)
        if not (is_field or (subtype == raw.FPDF_ANNOT_FREETEXT and _fills_in(annotation, line, printed))):
            line.text, line.aside = _comment(annotation, text, glyphs), True
        lines.append(line)
    return lines


def struck_out(page: pdfium.PdfPage, glyphs: Glyphs) -> list[Rule]:
    return [
        Rule((top + bottom) / 2, left, right)
        for annotation, subtype in _annotations(page)
        if subtype == raw.FPDF_ANNOT_STRIKEOUT
        for left, top, right, bottom in _marked(annotation, glyphs) or [_rectangle(annotation, glyphs)]
    ]


def _annotations(page: pdfium.PdfPage) -> Iterator[tuple[Any, int]]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            subtype = raw.FPDFAnnot_GetSubtype(annotation)
            if subtype not in _SILENT and not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                yield annotation, subtype
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _upright(xs: Sequence[float], ys: Sequence[float], glyphs: Glyphs) -> Box:
    (left,), (top,), (right,), (bottom,) = glyphs.upright([min(xs)], [max(ys)], [max(xs)], [min(ys)])
    return left, glyphs.top - top, right, glyphs.top - bottom


def _rectangle(annotation: Any, glyphs: Glyphs) -> Box:
    box = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, box)
    return _upright((box.left, box.right), (box.bottom, box.top), glyphs)


def _marked(annotation: Any, glyphs: Glyphs) -> list[Box]:
    """A box for each line of the words that it marks."""
    boxes, q = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, q)
        boxes.append(_upright((q.x1, q.x2, q.x3, q.x4), (q.y1, q.y2, q.y3, q.y4), glyphs))
    return boxes


def _entry(annotation: Any, key: bytes) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _contents(annotation: Any) -> str:
    """Some programs keep a comment only as rich text."""
    return _entry(annotation, b"Contents") or html.unescape(_TAG.sub(" ", _entry(annotation, b"RC")))


def _fills_in(annotation: Any, line: Line, printed: Sequence[Line]) -> bool:
    """A form without fields is filled in by typing onto it."""
    return _entry(annotation, b"IT").lower() == "freetexttypewriter" or any(
        abs(label.middle - line.middle) < _SIZE
        and label.left < line.left < label.right + 15 * _SIZE
        and label.text.endswith((":", "__", "....", "…"))
        for label in printed
    )


def _comment(annotation: Any, text: str, glyphs: Glyphs) -> str:
    author = " ".join(_entry(annotation, b"T").split())
    kind = "reply" if raw.FPDFAnnot_HasKey(annotation, b"IRT") else ""
    notes = [f"{kind} by {author}".strip() if author else kind]
    # Struck words are not to come back in a comment.
    is_strike = raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_STRIKEOUT
    if not is_strike and (boxes := _marked(annotation, glyphs)):
        words = " ".join(" ".join(map(glyphs.text_in, boxes)).split())
        if words and words != text:
            notes.append(f"on “{textwrap.shorten(words, _LONGEST_QUOTE, placeholder=' …')}”")
    about = ", ".join(filter(None, notes))
    return f"Comment: {text} ({about})" if about else f"Comment: {text}"


def _value(annotation: Any, form: Any) -> str:
    if not form:  # merging PDFs often leaves the fields without their form
        return _entry(annotation, b"V")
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
