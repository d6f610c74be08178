"""The steps that all formats but PDF and scans share: tidy text, and headings into sections."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from rag.reading.blocks import Block, BlockKind, Progress
from rag.text.wording import count

MAX_HEADING_CHARS = 300

# A terminal's colour codes, control characters, soft hyphens and spaces without width.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*[mK]|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]")
_RAISED = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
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
    values: tuple[str, ...] = ()
    is_summary: bool = False
    depth: int = field(default=0, compare=False)  # of a list's item, from 1


def one_line(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(_INVISIBLE.sub("", text).split())


def raised(text: str) -> str:
    """A superscript number in raised digits, or ten to the sixth would read as 106."""
    return text.translate(_RAISED) if re.fullmatch(r"\s*+[-+−–]?\d*\s*", text) else text


def list_number(number: int, style: str) -> str:
    """`style` is how the list writes one: "1", "a", "A", "i" or "I"."""
    label = ""
    if style in {"a", "A"} and 0 < number <= 260:
        label = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style in {"i", "I"} and 0 < number < 4000:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            label += letters * times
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
            own = part.values, part.is_summary, part.depth
            blocks.append(Block(text, kind, page, section, tidy_header, (), "", *own))
    return blocks


def _tidy(text: str, kind: BlockKind) -> str:
    text = unicodedata.normalize("NFC", text)
    if kind == "code":
        return _INVISIBLE.sub("", text).rstrip().lstrip("\n")
    if kind == "heading" or "\n" not in text:
        return one_line(text)
    return "\n".join(filter(None, map(one_line, text.split("\n"))))


def struck_warnings(places: int) -> list[str]:
    """Struck-through text is not in force, so every reader leaves it out."""
    return [f"Struck-through text was left out ({count(places, 'place')})."] if places else []


def slices(text: str, progress: Progress) -> Iterator[str]:
    """The text in pieces of whole lines, cut at an empty line if one is near."""
    start = 0
    while start < len(text):
        least = start + SLICE_CHARS
        end = text.find("\n\n", least, least + SLICE_CHARS) + 1 or text.find("\n", least) + 1 or len(text)
        yield text[start:end]
        progress(end / len(text))
        start = end
