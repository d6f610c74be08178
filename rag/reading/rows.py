"""The text of a table row, which can be split back into exactly its cells."""

import re
from collections.abc import Sequence

from rag.reading.blocks import CELL_SEPARATOR

# Only a bar that stands alone could be taken for a separator, so only that gets a backslash.
_BAR_WORD = re.compile(r"(?<!\S)\\*\|(?!\S)")
_ESCAPE = re.compile(r"(?<!\S)\\(?=\\*\|(?!\S))")
_SEPARATOR = re.compile(r"(?<!\S)\|(?!\S)")


def join_cells(cells: Sequence[str]) -> str:
    """The cells must have been through `one_line`. An empty one keeps its place: "a | | c"."""
    row = CELL_SEPARATOR.join(cells)
    if row.count("|") >= len(cells):
        row = CELL_SEPARATOR.join(_BAR_WORD.sub(r"\\\g<0>", cell) for cell in cells)
    return row.replace("  ", " ").strip()


def split_cells(row: str) -> list[str]:
    return [_ESCAPE.sub("", cell).strip() for cell in _SEPARATOR.split(row)]
