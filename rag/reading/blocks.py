"""What every reader produces."""

from dataclasses import dataclass, field
from typing import Literal

BlockKind = Literal["heading", "paragraph", "row", "code"]
BLOCK_SEPARATOR = "\n"


@dataclass(frozen=True, slots=True)
class Block:
    """A heading, a paragraph or list item, a table row or a piece of code, as plain text."""

    text: str
    kind: BlockKind = "paragraph"
    page: int | None = None  # 1-based position of the page or slide
    section: tuple[str, ...] = ()  # headings above it, outermost first; a heading's path ends with itself
    header: str = ""  # of a row: its table's column headers, repeated in each passage of the table


@dataclass(slots=True)
class Reading:
    blocks: list[Block]
    pages: int = 0  # 0 for a format without pages
    warnings: list[str] = field(default_factory=list)  # what could not be read, in sentences

    @property
    def text(self) -> str:
        """The document's text, which every passage's `start` and `end` refer to."""
        return BLOCK_SEPARATOR.join(block.text for block in self.blocks)
