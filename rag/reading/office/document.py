"""Puts a text document or a presentation together, from anydoc's model and what stands around its body."""

import re
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import anydoc

from rag.errors import ReadError
from rag.reading.blocks import Reading
from rag.reading.detect import protected
from rag.reading.parts import Cell, Part, list_number, one_line, table_parts, to_blocks

MIN_CHARS_PER_PICTURE = 500

# Not linear: it sees lines of under 20 characters.
_PAGE_NUMBER = re.compile(r"\W*(?:page\s*)?\d*(?:\s*(?:of|/)\s*\d*)?\W*", re.IGNORECASE)

MAX_CAPTION_CHARS = 40
MAX_NAMED_SLIDES = 20

_LIST_STYLES = {
    "decimal": "1",
    "lower_alpha": "a",
    "upper_alpha": "A",
    "lower_roman": "i",
    "upper_roman": "I",
}


@dataclass
class TextDocument:
    body: list[Part]
    headers: list[str] = field(default_factory=list)
    footers: list[str] = field(default_factory=list)
    text_boxes: list[str] = field(default_factory=list)  # those whose place in the body is not known
    comments: list[str] = field(default_factory=list)
    pictures: int = 0
    objects: int = 0  # other files that are embedded in it

    def reading(self) -> Reading:
        parts = [*margin_parts(self.headers), *self.body, Part("", "heading", 1)]  # the rest is in no section
        parts += [*map(Part, self.text_boxes), *margin_parts(self.footers), *comment_parts(self.comments)]
        reading = Reading(to_blocks(parts))
        reading.warnings += picture_warnings(self.pictures, reading)
        if self.objects:
            reading.warnings.append(
                f"Embedded objects, such as sheets or other files, were not read ({self.objects})."
            )
        return reading


def margin_parts(lines: Iterable[str]) -> list[Part]:
    """Each line of the page headers or footers once, without bare page numbers."""
    distinct = dict.fromkeys(map(one_line, lines))
    return [Part(line) for line in distinct if not (len(line) < 20 and _PAGE_NUMBER.fullmatch(line))]


def comment_parts(comments: Iterable[str]) -> list[Part]:
    return [Part(f"Comment: {text}") for text in map(one_line, comments) if text]


def picture_warnings(pictures: int, reading: Reading) -> list[str]:
    """With so little text beside them, the pictures are likely to be the content."""
    if sum(len(block.text) for block in reading.blocks) >= pictures * MIN_CHARS_PER_PICTURE:
        return []
    return [f"Text in its pictures ({pictures}) was not read. To have it read, add them as image files."]


@dataclass
class Slide:
    parts: list[Part] = field(default_factory=list)
    footers: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    has_picture: bool = False
    has_unread_object: bool = False
    is_damaged: bool = False

    @property
    def is_mainly_picture(self) -> bool:
        body = sum(len(part.text) for part in self.parts if part.kind != "heading")
        return self.has_picture and body < MAX_CAPTION_CHARS


def new_divider() -> str:
    """anydoc runs all slides together, so a slide with this text is put in front of each."""
    return uuid.uuid4().hex


def deal_out(parts: list[Part], divider: str, slides: list[Slide]) -> None:
    if sum(part.text == divider for part in parts) != len(slides):
        raise ReadError("The file is damaged: its slides cannot be told apart.")
    index = -1
    for part in parts:
        if part.text == divider:
            index += 1
        else:
            slides[max(0, index)].parts.append(part)


def slides_reading(slides: list[Slide]) -> Reading:
    reading = Reading([], pages=len(slides))
    seen: set[str] = set()
    for number, slide in enumerate(slides, 1):
        footers = margin_parts(line for line in slide.footers if line not in seen)
        seen.update(slide.footers)
        # A title is the section of its whole slide, wherever it comes in the order of drawing.
        parts = sorted(slide.parts, key=lambda part: part.kind != "heading")
        reading.blocks += to_blocks([*parts, *footers, *comment_parts(slide.comments)], page=number)
    for problem, affected in {
        "Damaged and not read": [slide.is_damaged for slide in slides],
        "Text in pictures was not read": [slide.is_mainly_picture for slide in slides],
        "An embedded object or chart was not read": [slide.has_unread_object for slide in slides],
    }.items():
        if numbers := [str(number) for number, is_affected in enumerate(affected, 1) if is_affected]:
            more = f" and {len(numbers) - MAX_NAMED_SLIDES} more" if len(numbers) > MAX_NAMED_SLIDES else ""
            noun = "slides" if len(numbers) > 1 else "slide"
            reading.warnings.append(f"{problem}: {noun} {', '.join(numbers[:MAX_NAMED_SLIDES])}{more}.")
    return reading


class TooComplex(ReadError):
    def __init__(self, error: anydoc.ResourceLimitError) -> None:
        super().__init__(f"The file is too large or too complex to read ({error}). Split it.")
        self.limit = error.limit


def office_parts(data: bytes, kind: anydoc.Format) -> list[Part]:
    document = office_document(data, kind)
    return list(_Converter(document.notes).parts(document.blocks))


def plain_text(blocks: list[anydoc.Block]) -> str:
    inlines = blocks[0].content if len(blocks) == 1 else None
    if inlines and len(inlines) == 1 and (text := inlines[0].text):
        return text  # nearly every cell of a sheet
    return " ".join(part.text for part in _Converter([]).parts(blocks)) if blocks else ""


def office_document(data: bytes, kind: anydoc.Format) -> anydoc.Document:
    try:
        # Unlike `to_markdown`, this call has no way to send the file anywhere.
        return anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise protected() from None
    except anydoc.ResourceLimitError as error:
        raise TooComplex(error) from None
    except anydoc.ConvertError as error:
        raise ReadError(f"The file is damaged ({error}).") from None


class _Converter:
    def __init__(self, notes: list[anydoc.Note]) -> None:
        self.notes = {note.id: note for note in notes}
        self.cited: list[anydoc.Note] = []
        self.notes_given: Counter[str] = Counter()

    def parts(self, blocks: list[anydoc.Block]) -> Iterator[Part]:
        yield from self._flow(blocks, with_notes=True)
        self.cited += self.notes.values()
        self.notes.clear()
        yield from self._cited_notes()

    def _flow(self, blocks: list[anydoc.Block], with_notes: bool = False) -> Iterator[Part]:
        for block in blocks:
            if block.list:
                yield from self._list(block.list, with_notes)
            elif block.table:
                yield from self._table(block.table)
            elif block.blocks:
                yield from self._flow(block.blocks, with_notes)
            elif block.text:
                yield Part(block.text, "code" if block.kind == "code_block" else "paragraph")
            elif (text := self._text(block.content or [])).strip():
                yield Part(text, "heading", block.level or 1) if block.kind == "heading" else Part(text)
            if with_notes:
                yield from self._cited_notes()

    def _cited_notes(self) -> Iterator[Part]:
        """A note follows the paragraph or table that cites it, so that a passage holds both."""
        while self.cited:
            note = self.cited.pop(0)
            self.notes_given[note.kind] += 1
            label = f"{note.kind.capitalize()} {self.notes_given[note.kind]}:"
            yield from _labelled(label, list(self._flow(note.blocks)))

    def _list(self, items: anydoc.List, with_notes: bool) -> Iterator[Part]:
        for number, item in enumerate(items.items, items.start):
            parts = list(self._flow(item.blocks, with_notes))
            if style := _LIST_STYLES.get(items.marker):
                parts = _labelled(item.marker_label or f"{list_number(number, style)}.", parts)
            yield from parts

    def _table(self, table: anydoc.Table) -> list[Part]:
        rows = [
            [
                Cell(list(self._flow(cell.blocks)), cell.col_span, cell.row_span)
                for s in row
                if (cell := s.cell)
            ]
            for row in table.grid
        ]
        if table.kind == "layout":
            return [part for row in rows for cell in row for part in cell.parts]
        return table_parts(rows, table.header_rows)

    def _text(self, inlines: list[anydoc.Inline]) -> str:
        words = []
        for inline in inlines:
            match inline.kind:
                case "link":
                    words.append(self._text(inline.content or []))
                case "line_break":
                    words.append("\n")
                case "image" if inline.alt:
                    words.append(f" {inline.alt} ")
                case "checkbox":
                    words.append("☑ " if inline.checked else "☐ ")
                case "note_ref" if inline.note_id in self.notes:
                    self.cited.append(self.notes.pop(inline.note_id or ""))
                case _:
                    words.append(inline.text or "")
        return "".join(words)


def _labelled(label: str, parts: list[Part]) -> list[Part]:
    if parts and parts[0].kind == "row":
        return [Part(label), *parts]
    if parts:
        parts[0].text = f"{label} {parts[0].text}"
    return parts
