"""A table row as text, which can be split back into exactly its cells."""

import re
from collections.abc import Sequence

from rag.reading.blocks import CELL_SEPARATOR
from rag.text.sentences import trimmed

# After a figure: a note's mark, but no power of ten, or the dash that stands for no cents.
AFTER_FIGURE = r"(?:[*†‡]{1,3}|(?<!\b10)[⁰¹²³⁴-⁹]{1,2}|\[\^?\w{1,3}\]| ?\([a-z]\)|[.,][-–—]{1,2})"
FIGURES = {"year", "date", "number"}
EMPTY_OR_DASH = ("", "-", "–", "—")
BLANK = re.compile(r"|[-–—?.]|#?n/?a|null|none|nan|tbd", re.IGNORECASE)
_KINDS = {
    "": BLANK,
    "year": re.compile(r"(?:19|20)\d\d"),
    "date": re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}(?:[ T].{1,25})?|\d{1,2}:\d\d(?::\d\d)?"),
    "number": re.compile(
        rf"[-−+(]?[$€£¥]? ?[-−(]?\.?\d[\d.,' ’]*(?:[eE][-+]?\d+)? ?[%)$€£¥-]?{AFTER_FIGURE}?"
        r"|[$€£¥] ?[-–—]|[-–—] ?[$€£¥]"
    ),
}
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("￥"): ord("¥")}

# Only a bar that stands alone could be taken for a separator, so only that gets a backslash.
_BAR_WORD = re.compile(r"(?<!\S)\\*\|(?!\S)")
_ESCAPE = re.compile(r"(?<!\S)\\(?=\\*\|(?!\S))")
_SEPARATOR = re.compile(r"(?<!\S)\|(?!\S)")


class Stored(str):
    """A workbook's cell as it is shown, with what is behind it."""

    value: str = ""  # the number in the unit that is shown, such as "5.25" for 5.3%, or "7.5 h"
    is_summary: bool = False  # its formula sums up other rows


def join_cells(cells: Sequence[str]) -> str:
    """The cells must have been through `one_line`. An empty one keeps its place: "a | | c"."""
    row = CELL_SEPARATOR.join(cells)
    if row.count("|") >= len(cells):
        row = CELL_SEPARATOR.join(_BAR_WORD.sub(r"\\\g<0>", cell) for cell in cells)
    return row.replace("  ", " ").strip()


def split_cells(row: str) -> list[str]:
    cells = _SEPARATOR.split(row)
    return [_ESCAPE.sub("", cell).strip() for cell in cells] if "\\" in row else list(map(str.strip, cells))


def has_cells(line: str) -> bool:
    return "|" in line and bool(_SEPARATOR.search(line))


def cell_spans(row: str) -> list[tuple[int, int]]:
    """Where each of `split_cells` stands in the row."""
    edges = [0, *(edge for bar in _SEPARATOR.finditer(row) for edge in bar.span()), len(row)]
    bounds = zip(edges[::2], edges[1::2], strict=True)
    return [(trimmed(row, start, end) or [(end, end)])[0] for start, end in bounds]


def sub_heading(row: str) -> str:
    """The label of a row that heads those below it, which is written "Current assets: | |"."""
    label = row.rstrip("| ")
    return label[:-1] if label.endswith(":") and label != row and not has_cells(label) else ""


def kind_of(cell: str) -> str:
    """Empty for a cell that says nothing, or else year, date, number or text."""
    cell = half_width(cell)
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(cell)), "text")


def half_width(cell: str) -> str:
    """East Asian keyboards type wide digits and signs. NFKC would also turn 10⁶ into 106."""
    return cell if cell.isascii() else cell.translate(_FROM_FULL_WIDTH)
