"""What was filled in or typed onto a page, which is kept apart from the page's own text."""

import ctypes
from collections.abc import Callable
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag.reading.pdf.glyphs import Glyphs
from rag.reading.pdf.lines import Line

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_WRITTEN = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_SIZE = 10.0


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
