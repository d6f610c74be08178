"""The steps that all formats but PDF and scans share: tidy text, tables into rows, headings into sections."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from rag.reading.blocks import Block, BlockKind, Progress, join_cells

MAX_HEADING_CHARS = 300
MAX_REPEATED_CELL_CHARS = 200
MAX_CELL_CHARS = 1500
MAX_HEADER_ROWS = 3

# A terminal's colour codes, control characters, soft hyphens and spaces without width.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*[mK]|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]")
_NUMBER = re.compile(r"[-−(]?[$€£]?\s?\d[\d.,\s]*[%)]?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}

SLICE_CHARS = 2**20


@dataclass(slots=True)
class Part:
    """A block that does not know its section yet."""

    text: str
    kind: BlockKind = "paragraph"
    level: int = 0  # of a heading: 1 is outermost
    header: str = ""


@dataclass(slots=True)
class Cell:
    parts: list[Part] = field(default_factory=list)
    columns: int = 1
    rows: int = 1

    @property
    def text(self) -> str:
        return one_line(" ".join(part.text for part in self.parts))


def one_line(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(_INVISIBLE.sub("", text).split())


def raised(text: str) -> str:
    """A superscript number in raised digits, or ten to the sixth would read as 106."""
    return text.translate(_RAISED) if re.fullmatch(r"\s*+[-+−]?\d*\s*", text) else text


def list_number(number: int, style: str) -> str:
    """`style` is how the list writes one: "1", "a", "A", "i" or "I"."""
    label = ""
    if style in {"a", "A"} and 0 < number <= 260:
        label = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style in {"i", "I"} and 0 < number < 4000:
        for letters, value in _ROMAN.items():
            count, number = divmod(number, value)
            label += letters * count
    return (label.upper() if style.isupper() else label) or str(number)


def to_blocks(parts: Iterable[Part], page: int | None = None) -> list[Block]:
    """A heading without text only ends the sections of its level and below."""
    blocks = []
    headings: list[tuple[int, str]] = []
    section: tuple[str, ...] = ()
    header = tidy_header = ""
    for part in parts:
        if part.header != header:  # tidied once and shared, as a table can have millions of rows
            header, tidy_header = part.header, _tidy(part.header, "row")
        kind, text = part.kind, _tidy(part.text, part.kind)
        if kind == "heading" and len(text) > MAX_HEADING_CHARS:  # contracts style whole clauses as headings
            kind = "paragraph"
        if part.kind == "heading":
            headings = [heading for heading in headings if heading[0] < part.level]
            headings += [(part.level, text)] if kind == "heading" and text else []
            section = tuple(title for _, title in headings)
        if text:
            blocks.append(Block(text, kind, page, section, tidy_header))
    return blocks


def _tidy(text: str, kind: BlockKind) -> str:
    text = unicodedata.normalize("NFC", text)
    if kind == "code":
        return _INVISIBLE.sub("", text).rstrip().lstrip("\n")
    if kind == "heading" or "\n" not in text:
        return one_line(text)
    return "\n".join(filter(None, map(one_line, text.split("\n"))))


def table_parts(rows: list[list[Cell]], header_rows: int) -> list[Part]:
    """A row for each row of data. Rows that only lay out a page give their content as it is.

    As in HTML, `rows` leave out the places that another cell spans. `header_rows` is 0 if none is marked.
    """
    header_rows = header_rows if header_rows < len(rows) else 0
    parts: list[Part] = []
    header: list[str] = []
    header_parts = 0
    has_begun = False
    for index, (row, texts) in enumerate(zip(rows, _grid(rows, header_rows), strict=True)):
        if not any(texts):
            continue
        is_title = not has_begun and len(row) == 1 and not header
        if is_title or any(map(_is_layout, row)):
            parts += [part for cell in row for part in cell.parts]
            has_begun = has_begun or not is_title
            continue
        line = join_cells(texts)
        is_header = index < header_rows or (not header and index + 1 < len(rows) and _could_be_header(texts))
        if is_header and not has_begun and len(header) < MAX_HEADER_ROWS:
            header.append(line)
            header_parts = len(parts) + 1
        else:
            has_begun = True
        parts.append(Part(line, "row", header="\n".join(header)))
    for part in parts[header_parts - len(header) : header_parts]:
        part.header = "\n".join(header)
    return parts


def _grid(rows: list[list[Cell]], header_rows: int) -> list[list[str]]:
    """Each row's text by column. A cell is repeated in the rows that it spans, so each stands alone."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for index, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[index]:
                column += 1
            text = cell.text
            repeated = text if len(text) <= MAX_REPEATED_CELL_CHARS else ""
            for spanned in grid[index : index + cell.rows]:
                spanned[column] = repeated
                for extra in range(1, cell.columns):
                    spanned[column + extra] = repeated if index < header_rows else ""
            grid[index][column] = text
            column += cell.columns
    used = sorted({column for row in grid for column, text in row.items() if text})
    return [[row.get(column, "") for column in used] for row in grid]


def _is_layout(cell: Cell) -> bool:
    if len(cell.parts) < 2:
        return any(part.kind == "code" and "\n" in part.text.strip() for part in cell.parts)
    has_structure = any(part.kind in {"heading", "row"} for part in cell.parts)
    return has_structure or sum(len(part.text) for part in cell.parts) > MAX_CELL_CHARS


def _could_be_header(texts: list[str]) -> bool:
    """Few authors mark their header row. Two columns are as often names and values, which have none."""
    has_figures = any(_NUMBER.fullmatch(text) and not _YEAR.fullmatch(text) for text in texts)
    return len(texts) > 2 and sum(map(bool, texts)) > 1 and not has_figures and max(map(len, texts)) <= 100


def slices(text: str, progress: Progress) -> Iterator[str]:
    """The text in pieces of whole lines, cut at an empty line if one is near."""
    start = 0
    while start < len(text):
        least = start + SLICE_CHARS
        end = text.find("\n\n", least, least + SLICE_CHARS) + 1 or text.find("\n", least) + 1 or len(text)
        yield text[start:end]
        progress(end / len(text))
        start = end
