"""What every reader produces."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, Literal, Self

BlockKind = Literal["heading", "paragraph", "row", "code"]
BLOCK_SEPARATOR = "\n"
CELL_SEPARATOR = " | "
SECTION_SEPARATOR = " › "
Progress = Callable[[float], None]  # takes the share of the file read so far, 0 to 1
# Start and end in a block's text, then left, top, right and bottom as fractions of the displayed page.
Box = tuple[int, int, float, float, float, float]

_CARRIED = ("kind", "page", "section", "header")  # stored only where they change

# Only a bar that stands alone could be taken for a separator, so only that gets a backslash.
_BAR_WORD = re.compile(r"(?<!\S)\\*\|(?!\S)")
_ESCAPE = re.compile(r"(?<!\S)\\(?=\\*\|(?!\S))")
_SEPARATOR = re.compile(r"(?<!\S)\|(?!\S)")


@dataclass(frozen=True, slots=True)
class Block:
    """A heading, a paragraph or list item, a table row or a piece of code, as plain text."""

    text: str
    kind: BlockKind = "paragraph"
    page: int | None = None  # 1-based position of the page or slide
    section: tuple[str, ...] = ()  # headings above it, outermost first; a heading's path ends with itself
    header: str = ""  # of a row: its table's column headers, repeated in each passage of the table
    boxes: tuple[Box, ...] = ()  # where OCR saw the text


@dataclass(frozen=True, slots=True)
class Member:
    """A file that was unpacked from an archive or attached to a mail."""

    name: str  # relative to its container, and unique in it
    path: Path


@dataclass(slots=True)
class Reading:
    blocks: list[Block]
    pages: int = 0  # 0 for a format without pages
    warnings: list[str] = field(default_factory=list)  # what could not be read, in sentences
    scans: list[int] = field(default_factory=list)  # pages that still wait for OCR
    members: list[Member] = field(default_factory=list)  # at any depth; not stored by `to_json`

    @property
    def text(self) -> str:
        """The document's text, which every passage's `start` and `end` refer to."""
        return BLOCK_SEPARATOR.join(block.text for block in self.blocks)

    def to_json(self, transformed: Sequence[Block] | None = None) -> str:
        """A stored format. `transformed` is what a user's transformations have made of the blocks."""
        stored = {
            "blocks": _records(self.blocks),
            "pages": self.pages,
            "warnings": self.warnings,
            "scans": self.scans,
        }
        if transformed is not None:
            stored["transformed"] = _records(transformed)
        return json.dumps(stored, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str, transformed: bool = False) -> Self:
        """Absent fields take their defaults, and unknown ones are ignored."""
        stored = json.loads(text)
        blocks = []
        carried: dict[str, Any] = {}
        for record in stored.get("transformed" if transformed and "transformed" in stored else "blocks", []):
            if "section" in record:
                record["section"] = tuple(record["section"])
            carried |= {name: record[name] for name in _CARRIED if name in record}
            boxes = tuple(map(tuple, record.get("boxes", ())))
            blocks.append(Block(record.get("text", ""), boxes=boxes, **carried))
        return cls(blocks, stored.get("pages", 0), stored.get("warnings", []), stored.get("scans", []))


def _records(blocks: Sequence[Block]) -> list[dict[str, Any]]:
    """Each lists only the fields that differ from the block before it."""
    records: list[dict[str, Any]] = []
    for previous, block in pairwise([Block(""), *blocks]):
        changed = (name for name in _CARRIED if getattr(block, name) != getattr(previous, name))
        records.append({"text": block.text} | {name: getattr(block, name) for name in changed})
        if block.boxes:
            records[-1]["boxes"] = block.boxes
    return records


def placed(blocks: Sequence[Block]) -> Iterator[tuple[int, Block]]:
    """Each block, with its start in their joined text."""
    offset = 0
    for block in blocks:
        yield offset, block
        offset += len(block.text) + len(BLOCK_SEPARATOR)


def name_pages(pages: list[int]) -> str:
    """Such as "pages 2–4, 7"."""
    runs = [
        [page for _, page in run] for _, run in groupby(enumerate(sorted(pages)), lambda at: at[1] - at[0])
    ]
    ranges = ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs)
    return f"page {ranges}" if len(pages) == 1 else f"pages {ranges}"


def join_cells(cells: Sequence[str]) -> str:
    """`split_cells` gives back exactly these cells. They must have been through `one_line`.

    An empty one keeps its place: "a | | c".
    """
    row = CELL_SEPARATOR.join(cells)
    if row.count("|") >= len(cells):
        row = CELL_SEPARATOR.join(_BAR_WORD.sub(r"\\\g<0>", cell) for cell in cells)
    return row.replace("  ", " ").strip()


def split_cells(row: str) -> list[str]:
    return [_ESCAPE.sub("", cell).strip() for cell in _SEPARATOR.split(row)]
