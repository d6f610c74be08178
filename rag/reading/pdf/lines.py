"""What the layout code works on, whether it came from a text layer or from pixels."""

import re
from dataclasses import dataclass
from operator import attrgetter

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f]")


@dataclass(slots=True)
class Line:
    """Words on one baseline with no wide gap between them. In points, upright, with y growing downwards."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float  # of the type
    bold: bool = False
    order: int = 0  # position in the order of drawing; 0 throughout if unknown
    aside: bool = False  # runs up or down the page, like a stamp in the margin


@dataclass(slots=True)
class TextPage:
    number: int
    height: float
    lines: list[Line]


@dataclass(frozen=True, slots=True)
class Bookmark:
    title: str
    page: int
    depth: int


Row = list[Line]  # lines side by side, from left to right


def group_rows(lines: list[Line]) -> list[Row]:
    """From top to bottom."""
    rows: list[Row] = []
    top = bottom = float("-inf")
    for line in sorted(lines, key=lambda line: line.top + line.bottom):
        beside = line.top + line.bottom < 2 * bottom and top + bottom > 2 * line.top
        if beside or (line.top < bottom and _is_offset(line, rows[-1], bottom - line.top)):
            rows[-1].append(line)
            if line.size <= rows[-1][0].size:
                continue
        else:
            rows.append([line])
        top, bottom = line.top, line.bottom
    for row in rows:
        if len(row) > 1:
            row.sort(key=attrgetter("left"))
    return rows


def _is_offset(line: Line, row: Row, overlap: float) -> bool:
    """A raised or lowered mark, or a cell that is centred on two lines of its neighbour."""
    return overlap > 0.35 * min(line.size, row[0].size) and all(
        line.left >= other.right - 1 or line.right <= other.left + 1 for other in row
    )


def joined(lines: list[Line], separator: str = " ") -> Line:
    if len(lines) == 1:
        return lines[0]
    main = max(lines, key=lambda line: len(line.text))
    return Line(
        separator.join([line.text for line in lines]),
        min([line.left for line in lines]),
        main.top,
        max([line.right for line in lines]),
        main.bottom,
        main.size,
        main.bold,
        main.order,
    )


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def in_reading_order(row: Row) -> Row:
    return row[::-1] if len(row) > 1 and is_right_to_left("".join([line.text for line in row])) else row
