"""What every reader produces."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

BlockKind = Literal["heading", "paragraph", "row", "code"]
BLOCK_SEPARATOR = "\n"
CELL_SEPARATOR = " | "
SECTION_SEPARATOR = " › "
Progress = Callable[[float], None]  # takes the share of the file read so far, 0 to 1
# Start and end in a block's text, then left, top, right and bottom as fractions of the displayed page.
Box = tuple[int, int, float, float, float, float]
Seconds = tuple[float, float]  # start and end in a recording

_CARRIED = ("kind", "page", "section", "header", "caption")  # stored only where they change
_OWN = ("boxes", "values", "is_summary", "seconds")  # stored only where they are set


@dataclass(frozen=True, slots=True)
class Block:
    """A heading, a paragraph or list item, a table row or a piece of code, as plain text."""

    text: str
    kind: BlockKind = "paragraph"
    page: int | None = None  # 1-based position of the page or slide
    section: tuple[str, ...] = ()  # headings above it, outermost first; a heading's path ends with itself
    header: str = ""  # of a row: the line that names its table's columns, and any unit
    boxes: tuple[Box, ...] = ()  # where OCR saw the text
    caption: str = ""  # of a row's table
    values: tuple[str, ...] = ()  # of a workbook's row: each cell's stored number, where it shows another
    is_summary: bool = False  # a formula in the row sums up other rows
    depth: int = field(default=0, compare=False)  # of a list's item, from 1; not stored
    seconds: Seconds | None = None


@dataclass(frozen=True, slots=True)
class Member:
    """A file that was unpacked from an archive or attached to a mail."""

    name: str  # relative to its container, and unique in it
    path: Path


class Unheard(NamedTuple):
    """The part of a recording that still waits to be transcribed, in seconds."""

    start: float
    end: float
    language: str | None = None  # of what came before


@dataclass(slots=True)
class Reading:
    blocks: list[Block]
    pages: int = 0  # 0 for a format without pages
    warnings: list[str] = field(default_factory=list)  # what could not be read, in sentences
    scans: list[int] = field(default_factory=list)  # pages that still wait for OCR
    members: list[Member] = field(default_factory=list)  # at any depth; not stored by `to_json`
    decimal_comma: bool = False  # how to read "45.000", if no other figure tells
    unheard: Unheard | None = None
    given_up: Unheard | None = None  # after it failed, until a reindex
    seconds: float | None = None  # the length of a recording or of subtitles

    @property
    def text(self) -> str:
        """The document's text, which every passage's `start` and `end` refer to."""
        return BLOCK_SEPARATOR.join(block.text for block in self.blocks)

    @property
    def is_partial(self) -> bool:
        return bool(self.scans or self.unheard)

    def to_json(self, transformed: Sequence[Block] | None = None) -> str:
        """A stored format. `transformed` is what a user's transformations have made of the blocks."""
        stored = {
            "blocks": _records(self.blocks),
            "pages": self.pages,
            "warnings": self.warnings,
            "scans": self.scans,
            "decimal_comma": self.decimal_comma,
        }
        if self.seconds:
            stored["seconds"] = self.seconds
        if self.unheard:
            stored["unheard"] = self.unheard
        if self.given_up:
            stored["given_up"] = self.given_up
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
            blocks.append(
                Block(
                    record.get("text", ""),
                    boxes=tuple(map(tuple, record.get("boxes", ()))),
                    values=tuple(record.get("values", ())),
                    is_summary=record.get("is_summary", False),
                    seconds=tuple(record["seconds"]) if "seconds" in record else None,
                    **carried,
                )
            )
        known = ("pages", "warnings", "scans", "decimal_comma", "seconds")
        rests: dict[str, Any] = {x: Unheard(*stored[x]) for x in ("unheard", "given_up") if x in stored}
        return cls(blocks, **rests, **{name: stored[name] for name in known if name in stored})


def _records(blocks: Sequence[Block]) -> list[dict[str, Any]]:
    """Each lists only the fields that differ from the block before it."""
    records: list[dict[str, Any]] = []
    for previous, block in pairwise([Block(""), *blocks]):
        changed = (name for name in _CARRIED if getattr(block, name) != getattr(previous, name))
        records.append({"text": block.text} | {name: getattr(block, name) for name in changed})
        if block.boxes or block.values or block.is_summary or block.seconds:
            records[-1] |= {name: own for name in _OWN if (own := getattr(block, name))}
    return records


def placed(blocks: Sequence[Block]) -> Iterator[tuple[int, Block]]:
    """Each block, with its start in their joined text."""
    offset = 0
    for block in blocks:
        yield offset, block
        offset += len(block.text) + len(BLOCK_SEPARATOR)


def name_pages(pages: list[int], word: str = "page") -> str:
    """Such as "pages 2–4, 7"."""
    runs = [
        [page for _, page in run] for _, run in groupby(enumerate(sorted(pages)), lambda at: at[1] - at[0])
    ]
    ranges = ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs)
    return f"{word} {ranges}" if len(pages) == 1 else f"{word}s {ranges}"
