"""Turns anydoc's document model, which all its office formats share, into parts."""

import re
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import anydoc

from rag.errors import ReadError
from rag.reading.detect import protected
from rag.reading.parts import Part, list_number
from rag.reading.tables.markup import Cell, table_parts
from rag.reading.tables.structure import MAX_HEADER_ROWS
from rag.reading.textual.formatting import Strikes, struck

SAMPLE_ROWS = 12

# Noncharacters, which a reader puts into the text to say what anydoc's model has no place for.
HEADER_ROW, CAPTION = "\ufdd2", "\ufdd3"

_NUMBERED_TABLE = re.compile(
    r"\s*+(?:table|tab\.|tabelle|tableau|tabla|tabella)\s?[\dIVX][\d.IVX-]{0,8}(?:[:.]|\s(?-i:[-–—A-Z])|$)",
    re.I,
)
_TO_MEND = re.compile(f"[{HEADER_ROW}{CAPTION}\u2011]")
_LIST_STYLES = {
    "decimal": "1",
    "lower_alpha": "a",
    "upper_alpha": "A",
    "lower_roman": "i",
    "upper_roman": "I",
}


class TooComplex(ReadError):
    def __init__(self, error: anydoc.ResourceLimitError) -> None:
        super().__init__(f"The file is too large or too complex to read ({error}). Split it.")
        self.limit = error.limit


@dataclass
class Inserts:
    """What anydoc cannot read is taken out of the file, and put back where its stand-in turns up."""

    parts: dict[str, list[Part]] = field(default_factory=dict)  # for a paragraph
    characters: dict[int, str] = field(default_factory=dict)

    def add(self, parts: list[Part]) -> str:
        self.parts[stand_in := uuid.uuid4().hex] = parts
        return stand_in


def office_parts(
    data: bytes, kind: anydoc.Format, strikes: Strikes, inserts: Inserts | None = None
) -> list[Part]:
    document = office_document(data, kind)
    return list(_Converter(document.notes, strikes, inserts or Inserts()).parts(document.blocks))


def stands_out(looks: Sequence[object]) -> bool:
    """Whether the first of a table's rows has a look, such as a fill, that few others share."""
    return (
        len(looks) > 1
        and bool(looks[0])
        and looks[1] != looks[0]
        and 3 * looks[1:-1].count(looks[0]) < len(looks) - 1
    )


def plain_text(blocks: list[anydoc.Block]) -> str:
    inlines = blocks[0].content if len(blocks) == 1 else None
    if inlines and len(inlines) == 1 and (text := inlines[0].text):
        return text  # nearly every cell of a sheet
    return " ".join(part.text for part in _Converter([], None, Inserts()).parts(blocks)) if blocks else ""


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
    def __init__(self, notes: list[anydoc.Note], strikes: Strikes | None, inserts: Inserts) -> None:
        """Without `strikes`, struck text is kept."""
        self.strikes = strikes
        self.inserts = inserts
        self.characters = inserts.characters | {ord(HEADER_ROW): "", ord(CAPTION): "", ord("\u2011"): "-"}
        self.notes = {note.id: note for note in notes}
        self.cited: list[anydoc.Note] = []
        self.notes_given: Counter[str] = Counter()

    def parts(self, blocks: list[anydoc.Block]) -> Iterator[Part]:
        yield from self._flow(blocks, with_notes=True)
        self.cited += self.notes.values()
        self.notes.clear()
        yield from self._cited_notes()

    def _flow(self, blocks: list[anydoc.Block], with_notes: bool = False) -> Iterator[Part]:
        for block in _captions_first(blocks) if len(blocks) > 1 else blocks:
            if block.list:
                yield from self._list(block.list, with_notes)
            elif block.table:
                yield from self._table(block.table)
            elif block.blocks:
                yield from self._flow(block.blocks, with_notes)
            elif block.text:
                yield Part(block.text, "code" if block.kind == "code_block" else "paragraph")
            elif (text := self._paragraph(block.content or [])) in self.inserts.parts:
                yield from map(replace, self.inserts.parts[text])
            elif text.strip():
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
            for part in parts:
                part.depth += 1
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
        # `header_rows` is anydoc's guess of one row, or a flag that every new table on a slide has.
        marked = _marked_rows(table.grid) or table.header_rows * (table.header_rows > 1)
        return table_parts(rows, marked or table.header_rows, is_marked=bool(marked))

    def _paragraph(self, inlines: list[anydoc.Inline]) -> str:
        text = self._text(inlines)
        if self.inserts.characters or _TO_MEND.search(text):
            text = text.translate(self.characters)
        return self.strikes.without(text) if self.strikes else text

    def _text(self, inlines: list[anydoc.Inline]) -> str:
        words = []
        for inline in inlines:
            match inline.kind:
                case "text" if self.strikes and (style := inline.style) and style.strike:
                    words.append(struck(inline.text or ""))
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


def _texts(blocks: Sequence[anydoc.Block]) -> list[anydoc.Inline]:
    return [inline for block in blocks for inline in block.content or () if (inline.text or "").strip()]


def _marked_rows(grid: list[list[anydoc.CellSlot]]) -> int:
    """How many rows the author set apart as the header, with any title above it."""
    rows = [[_texts(cell.blocks) for slot in row if (cell := slot.cell)] for row in grid[:SAMPLE_ROWS]]
    texts = ["".join([inline.text or "" for cell in row for inline in cell]) for row in rows]
    if marked := [at for at, text in enumerate(texts, 1) if HEADER_ROW in text and at <= MAX_HEADER_ROWS + 1]:
        return marked[-1]
    filled = [at for at, row in enumerate(rows) if sum(map(bool, row)) > 1]
    bold = [all(inline.style and inline.style.bold for cell in rows[at] for inline in cell) for at in filled]
    return (
        filled[0] + 1 if stands_out(bold) and filled[0] < 2 and (filled[0] == 0 or len(rows[0]) == 1) else 0
    )


def _captions_first(blocks: list[anydoc.Block]) -> list[anydoc.Block]:
    """A caption below its table goes above it. One between two tables may as well belong to the second."""

    def is_caption(at: int) -> bool:
        if not 0 <= at < len(blocks) or blocks[at].kind != "paragraph":
            return False
        text = "".join([inline.text or "" for inline in blocks[at].content or ()])
        return text.startswith(CAPTION) or bool(_NUMBERED_TABLE.match(text))

    kinds = [block.kind for block in blocks]
    for at in reversed([at for at, kind in enumerate(kinds) if kind == "table"]):
        # Going backwards, the next table has taken its own caption from below by now, if it has one.
        is_taken = at + 2 < len(blocks) and blocks[at + 2].kind == "table"
        has_one = is_caption(at - 1) and kinds[max(at - 2, 0) : at - 1] != ["table"]
        if is_caption(at + 1) and not is_taken and not has_one:
            blocks[at : at + 2] = blocks[at + 1], blocks[at]
    return blocks


def _labelled(label: str, parts: list[Part]) -> list[Part]:
    if parts and parts[0].kind == "row":
        return [Part(label), *parts]
    if parts:
        parts[0].text = f"{label} {parts[0].text}"
    return parts
