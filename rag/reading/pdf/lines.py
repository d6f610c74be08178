"""What the layout code works on, whether it came from a text layer or from pixels."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field, fields
from operator import attrgetter

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f]")
CURRENCIES = ("$", "€", "£", "¥", "₹", "($", "(", "US$")
_AT = attrgetter("at")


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
    aside: bool = False  # runs up or down the page, like a stamp in the margin, or is a comment
    span: tuple[int, int] = (0, -1)  # its first and last character among the page's
    parted: bool = False  # begins a cell, however close it stands to the line on its left
    filled: bool = False  # is the value of a form's field
    labelled: bool = False  # is a whole field, "Label: value"

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Line, _LINE_VALUES(self)  # far quicker to pickle than slots are


_LINE_VALUES = attrgetter(*(each.name for each in fields(Line)))


@dataclass(slots=True)
class Rule:
    """A level line at the height `at`, or a plumb one that far from the left."""

    at: float
    start: float
    stop: float

    def __reduce__(self) -> tuple[type, tuple[float, ...]]:
        return Rule, (self.at, self.start, self.stop)


@dataclass(slots=True)
class Rules:
    """Each sorted by `at`."""

    across: list[Rule]
    down: list[Rule]

    def across_between(self, top: float, bottom: float) -> list[Rule]:
        return _between(self.across, top, bottom)

    def down_between(self, left: float, right: float, height: float) -> list[Rule]:
        return [wall for wall in _between(self.down, left, right) if wall.start < height < wall.stop]


def _between(rules: list[Rule], low: float, high: float) -> list[Rule]:
    return rules[bisect_left(rules, low, key=_AT) : bisect_left(rules, high, key=_AT)]


@dataclass(slots=True)
class TextPage:
    number: int
    height: float
    lines: list[Line]
    rules: Rules = field(default_factory=lambda: Rules([], []))
    struck: int = 0  # places where struck-through text was left out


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
        parted=lines[0].parted,
        filled=all(line.filled for line in lines),
    )


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def in_reading_order(row: Row) -> Row:
    return row[::-1] if len(row) > 1 and is_right_to_left("".join([line.text for line in row])) else row
