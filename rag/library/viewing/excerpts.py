"""Text to be shown with its structure, and with the quoted parts marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from rag.library.viewing.highlights import Span, within
from rag.reading.blocks import BLOCK_SEPARATOR, Block, BlockKind, placed
from rag.reading.tables.rows import cell_spans, has_cells

Marked = list[tuple[str, bool]]  # a text in parts, and whether each is quoted


@dataclass
class Piece:
    """A heading, a paragraph or code in `text`, or, of the kind "row", a whole table."""

    kind: BlockKind
    text: Marked = field(default_factory=list)
    header: list[list[Marked]] = field(default_factory=list)
    rows: list[list[Marked]] = field(default_factory=list)
    page: int = field(default=0, compare=False)  # where it begins; 0 if unknown


def plain_blocks(text: str) -> list[Block]:
    """For a passage without its document. One line with a bar in it is not yet a table."""
    blocks = []
    for is_table, group in groupby(text.split(BLOCK_SEPARATOR), has_cells):
        lines = list(group)
        blocks += [Block(line, "row" if is_table and len(lines) > 1 else "paragraph") for line in lines]
    return blocks


def excerpt(
    blocks: Sequence[Block], spans: Sequence[Span] = (), window: Span | None = None, by_page: bool = False
) -> list[Piece]:
    """The blocks that reach into `window`. Both it and `spans` are in the blocks' joined text.

    With `by_page`, no table goes on from one page to the next.
    """
    pieces: list[Piece] = []
    table: tuple[str, tuple[str, ...], int | None] | None = None
    for offset, block in placed(blocks) if window is None else _in_window(blocks, *window):
        quoted = within(spans, offset, offset + len(block.text))
        if block.kind != "row":
            table = None
            if block.text.strip():
                pieces.append(Piece(block.kind, marked(block.text, quoted), page=block.page or 0))
            continue
        header = block.header.splitlines()
        if table != (table := (block.header, block.section, block.page if by_page else None)):
            pieces.append(Piece("row", header=[_row(line, []) for line in header], page=block.page or 0))
        if block.text in header:
            pieces[-1].header[header.index(block.text)] = _row(block.text, quoted)
        elif block.text != block.header:
            pieces[-1].rows.append(_row(block.text, quoted))
    return pieces


def _in_window(blocks: Sequence[Block], start: int, end: int) -> Iterator[tuple[int, Block]]:
    """A row stays whole. Other blocks may be of any length, so they are cut, between words if possible."""
    for offset, block in placed(blocks):
        text = block.text
        if offset >= end:
            return
        if offset + len(text) <= start:
            continue
        if block.kind in ("paragraph", "code"):
            first, last = max(start - offset, 0), end - offset
            if last < len(text):
                text = text[: max(text.rfind(" ", last - 30, last), last - 30, first + 1)] + " …"
            if first > 40:
                first = max(text.rfind(" ", first - 30, first), first - 30) + 1
                text, offset = "… " + text[first:], offset + first - 2
        yield offset, replace(block, text=text)


def _row(row: str, spans: Sequence[Span]) -> list[Marked]:
    return [marked(row[start:end], within(spans, start, end)) for start, end in cell_spans(row)]


def marked(text: str, spans: Sequence[Span]) -> Marked:
    parts, done = [], 0
    for start, end in spans:
        parts += [(text[done:start], False), (text[start:end], True)]
        done = end
    return [part for part in (*parts, (text[done:], False)) if part[0]]
