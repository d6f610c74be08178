"""Joins the values of a form to their labels, wherever those stand."""

import re
from dataclasses import replace
from itertools import pairwise

from rag.reading.pdf.cells import BOXES
from rag.reading.pdf.lines import Line, Row, joined

_LONGEST_LABEL = 60
_LONGEST_ADDRESS = 7  # lines
_WHOLE_FIELD = re.compile(r"[^\W\d][^:]{0,40}: \S")


def label_fields(rows: list[Row]) -> list[Row]:
    """Each field becomes a row of one line, "Label: value". Fields that make up a table stay as they are."""
    done: list[Row] = []
    at = 0
    while at < len(rows):
        row, below = rows[at], rows[at + 1 : at + 3]
        if block := _blocks_under(row, rows[at + 1 : at + 1 + _LONGEST_ADDRESS]):
            lines = [cell for own in block for cell in own]
            for label in row:
                value = joined([cell for cell in lines if abs(cell.left - label.left) < 2] or [label], ", ")
                done.append(
                    [replace(label if value.text == label.text else _field(label, value), labelled=True)]
                )
            at += 1 + len(block)
            continue
        fields = _side_by_side(row) if len(row) > 1 else []
        if not fields and below:
            if _are_captions(row, below[0], below[1:]):
                fields = _one_over_another(row, below[0])
            elif row[0].filled and _are_captions(below[0], row, rows[max(at - 1, 0) : at]):
                fields = _one_over_another(below[0], row)
            at += bool(fields)
        done += [[replace(field, labelled=True)] for field in fields] or [row]
        at += 1
    return done


def _blocks_under(labels: Row, below: list[Row]) -> list[Row]:
    """The lines under labels that stand side by side, such as "Bill to:" and "Ship to:"."""
    if len(labels) < 2 or not all(label.text.endswith(":") and _is_label(label) for label in labels):
        return []
    block: list[Row] = []
    for above, row in pairwise([labels, *below]):
        is_under = all(any(abs(cell.left - label.left) < 2 for label in labels) for cell in row)
        if (
            not is_under
            or row[0].top - above[0].bottom > row[0].size
            or any(":" in c.text or c.filled for c in row)
        ):
            break
        block.append(row)
    return block


def _is_label(line: Line) -> bool:
    text = line.text
    return not line.filled and len(text) < _LONGEST_LABEL and not text[0].islower() and text[-1] not in ",;"


def _field(label: Line, value: Line) -> Line:
    text = label.text if label.text.endswith((":", "?")) else f"{label.text}:"
    return joined([replace(label, text=text, bold=False), replace(value, bold=False)])


def _side_by_side(row: Row) -> list[Line]:
    """A lone printed label and its value are left to be seen with the rows around them."""
    is_form = any(cell.filled or cell.text[0] in BOXES for cell in row)
    if not (is_form or ":" in row[0].text):
        return []
    fields, cells = [], row[::-1]
    while cells:
        cell = cells.pop()
        value = cells[-1] if cells else None
        is_answer = value and (value.filled or value.text[0] in BOXES) and value.text not in BOXES
        is_printed = (
            value and cell.text[-1] == ":" and ":" not in value.text[-1] + value.text.partition(" ")[0][-1]
        )
        if _is_label(cell) and (is_answer or is_printed):
            fields.append(_field(cell, cells.pop()))
        elif (
            _WHOLE_FIELD.match(cell.text) or cell.text[-1] == ":" or (is_form and fields and _is_label(cell))
        ):
            fields.append(cell)
        else:
            return []
    return fields if is_form or len(fields) > 1 else []


def _are_captions(captions: Row, values: Row, beyond: list[Row]) -> bool:
    """`beyond` is the row on the values' other side: more of the same would make a table of them."""
    caption, value = captions[0], values[0]
    is_printed = len(values) > 1 and caption.size < 0.85 * value.size
    if not (value.filled or is_printed) or len(values) > len(captions):
        return False
    if not all(map(_is_label, captions)) or any(cell.filled != value.filled for cell in values):
        return False
    gap = abs(value.middle - caption.middle)
    for other in beyond:
        is_near = abs(other[0].middle - value.middle) < 3 * value.size
        if len(other) > 1 and is_near and (other[0].filled, other[0].size) == (value.filled, value.size):
            return False
    starts = all(any(abs(cell.left - o.left) < 1.5 * cell.size for o in captions) for cell in values)
    return starts and gap < 2.8 * value.size and not any(cell.text[0] in BOXES for cell in values)


def _one_over_another(captions: Row, values: Row) -> list[Line]:
    fields = list(captions)
    for value in values:
        at = min(range(len(captions)), key=lambda at: abs(captions[at].left - value.left))
        fields[at] = _field(fields[at], value)
    return fields
