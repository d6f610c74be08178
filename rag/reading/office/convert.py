"""Turns anydoc's document model, which all its office formats share, into parts."""

from collections import Counter
from collections.abc import Iterator

import anydoc

from rag.errors import ReadError
from rag.reading.detect import protected
from rag.reading.parts import Cell, Part, list_number, table_parts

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
