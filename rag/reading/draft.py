"""A file that is to be checked, as Markdown with its headings, lists and tables."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path, PurePosixPath

from rag.characters import storable
from rag.errors import ReadError
from rag.reading.blocks import Block, Progress, Reading
from rag.reading.decode import decode
from rag.reading.detect import binary_format, text_format
from rag.reading.formats import read_file, recognize_file
from rag.reading.pdf.paragraphs import BULLETS
from rag.reading.tables.rows import split_cells
from rag.text.markdown import escape
from rag.types import LONGEST_CHECK

_ITEM = re.compile(rf"(?:[{BULLETS}] ?|[-*–] |(?P<number>\d{{1,3}}[.)]) )")


def read_draft(path: Path, name: str, progress: Progress, unpack_to: Path | None = None) -> Reading:
    """One block, which holds all of it."""
    suffix = PurePosixPath(name).suffix.lower()
    reading = read_file(path, name, progress)
    kind = binary_format(path, suffix)
    if kind == "zip":
        raise ReadError("This is an archive. Check the files in it one at a time.")
    if reading.unheard:
        raise ReadError("This is a recording. Add it as a document, and check a text against it.")
    _check_length(reading.text)
    for page in reading.scans:  # one at a time, so that a scanned book is refused early
        scanned = recognize_file(path, [page], progress)
        kept = [block for block in reading.blocks if block.page != page or not scanned.blocks]
        reading.blocks = sorted(kept + scanned.blocks, key=lambda block: block.page or 0)
        reading.warnings += scanned.warnings
        _check_length(reading.text)
    # As written: the readers drop bold labels, and turn a table of two columns into lines.
    if kind or text_format(text := decode(path.read_bytes())[0], suffix) not in ("text", "markdown"):
        text = to_markdown(reading.blocks)
    if not text.strip():
        raise ReadError(" ".join(["The file has no text.", *reading.warnings]))
    _check_length(text)
    return Reading([Block(storable(text))], warnings=list(dict.fromkeys(reading.warnings)))


def to_markdown(blocks: Sequence[Block]) -> str:
    pieces: list[str] = []
    for (kind, header, _), run in groupby(blocks, lambda block: (_kind(block), block.header, block.section)):
        alike = list(run)
        if kind == "row":
            pieces.append("\n".join(_table(header, [block.text for block in alike])))
        elif kind == "item":
            pieces.append("\n".join(_items(alike)))
        elif kind == "heading":
            pieces += [f"{'#' * min(len(each.section) or 1, 6)} {_escaped(each.text)}" for each in alike]
        else:  # also code: preformatted text is often prose, and a fence would hide it from the check
            pieces += [_escaped(each.text) for each in alike]
    return "\n\n".join(pieces)


def _kind(block: Block) -> str:
    return "item" if block.kind == "paragraph" and (block.depth or _ITEM.match(block.text)) else block.kind


def _items(blocks: Sequence[Block]) -> Iterator[str]:
    indents = [0]  # of each level so far: a nested list must begin under its parent's text
    for block in blocks:
        marked = _ITEM.match(block.text)
        marker = (marked and marked["number"]) or "-"
        del indents[max(block.depth, 1) :]
        text = " ".join(block.text[marked.end() if marked else 0 :].split())
        yield f"{' ' * indents[-1]}{marker} {_escaped(text)}"
        indents.append(indents[-1] + len(marker) + 1)


def _table(header: str, lines: Sequence[str]) -> Iterator[str]:
    rows = [split_cells(line) for line in (header, *(line for line in lines if line != header))]
    width = max(map(len, rows))
    for place, cells in enumerate(rows):
        yield f"| {' | '.join([*map(_escaped, cells), *[''] * (width - len(cells))])} |"
        if not place:
            yield f"{'| --- ' * width}|"


def _escaped(text: str) -> str:
    """Brackets that make no link stay, so that "[1]" is still known as a citation mark."""
    return escape(text) if "](" in text else escape(text).replace("\\[", "[").replace("\\]", "]")


def _check_length(text: str) -> None:
    if len(text) > LONGEST_CHECK:
        raise ReadError(f"It has more than the {LONGEST_CHECK:,} characters that one check takes. Split it.")
