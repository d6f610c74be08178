"""PowerPoint 97 to 2003, after [MS-PPT]. anydoc gives neither its slide numbers nor its tables."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.detect import protected
from rag.reading.office.document import Slide, slides_reading
from rag.reading.office.package import open_ole, stream
from rag.reading.parts import Part
from rag.reading.tables.markup import Cell, table_parts

_ENCRYPTED = 0xF3D1C4DF
_TITLE_STYLES = {0, 6}
_SLIDE_LIST, _NOTES_LIST = 0, 2
_TABLE_PROPERTY, _PICTURE_PROPERTY, _WORD_ART_PROPERTY = 0x39F, 0x104, 0xC0


class _Type(IntEnum):
    SLIDE = 1007
    SLIDE_ENTRY = 1011
    OBJECT = 3009
    OUTLINE_REFERENCE = 3998
    TEXT_STYLE = 3999
    WIDE_TEXT = 4000
    NARROW_TEXT = 4008
    STRING = 4026
    MARGINS = 4057
    LIST = 4080
    EXTENSION = 5003
    COMMENT = 12000
    GROUP = 0xF003
    SHAPE = 0xF004
    PROPERTIES = 0xF00B
    TEXT_BOX = 0xF00D
    PLACE_IN_GROUP = 0xF00F
    MORE_PROPERTIES = 0xF122


@dataclass(frozen=True)
class _Record:
    type: int
    instance: int
    is_container: bool
    data: memoryview

    def children(self) -> Iterator["_Record"]:
        at = 0
        while self.is_container and at + 8 <= len(self.data):
            child = _record(self.data, at)
            yield child
            at += 8 + len(child.data)

    def find(self, *types: int) -> Iterator["_Record"]:
        """The outermost records of these types inside it."""
        for child in self.children():
            yield from [child] if child.type in types else child.find(*types)

    def number(self, at: int = 0) -> int:
        return struct.unpack_from("<I", self.data, at)[0]

    def text(self) -> str:
        return str(self.data, "latin-1" if self.type == _Type.NARROW_TEXT else "utf-16-le", "replace")


def _record(data: memoryview, at: int) -> _Record:
    options, kind, size = struct.unpack_from("<HHI", data, at)
    return _Record(
        kind, options >> 4, options & 15 == 15 or kind == _Type.EXTENSION, data[at + 8 : at + 8 + size]
    )


def read_ppt(path: Path, progress: Progress) -> Reading:
    with open_ole(path) as container:
        user = stream(container, "Current User")
        if container.exists("Header") or not user:
            raise ReadError("The file is damaged, or from PowerPoint 95 or earlier. Save it as PPTX.")
        token, last_edit = struct.unpack_from("<II", user, 12)
        if token == _ENCRYPTED:
            raise protected()
        document, stored = _current_records(memoryview(stream(container, "PowerPoint Document")), last_edit)
        notes = {entry.number(12): (entry, texts) for entry, texts in _listed(document, _NOTES_LIST)}
        slides = []
        entries = _listed(document, _SLIDE_LIST)
        for entry, outline in entries:
            record = stored.get(entry.number())
            slide = _slide(record, outline) if record else Slide(is_damaged=True)
            slide.footers += _footers(document)
            for atom in record.find(_Type.SLIDE) if record else ():
                if atom.number(16) in notes:
                    notes_entry, texts = notes[atom.number(16)]
                    page = stored.get(notes_entry.number())
                    slide.parts += [Part(part.text) for part in _drawn(page, texts)] if page else []
            slides.append(slide)
            progress(len(slides) / len(entries))
    return slides_reading(slides)


def _current_records(data: memoryview, edit_at: int) -> tuple[_Record, dict[int, _Record]]:
    """The document and all records by id. A quick save appends to the file, and leaves old slides in it."""
    stored: dict[int, _Record] = {}
    document_id = _record(data, edit_at).number(16)
    visited = set()
    while edit_at and edit_at not in visited:
        visited.add(edit_at)
        edit = _record(data, edit_at)
        numbers = (number for (number,) in struct.iter_unpack("<I", _record(data, edit.number(12)).data))
        for run in numbers:
            first, count = run & 0xFFFFF, run >> 20
            for record_id, offset in zip(range(first, first + count), numbers, strict=False):
                if offset + 8 <= len(data):
                    stored.setdefault(record_id, _record(data, offset))
        edit_at = edit.number(8)
    return stored[document_id], stored


def _listed(document: _Record, which: int) -> list[tuple[_Record, list[list[Part]]]]:
    """Each slide's entry, with the texts of its outline."""
    entries: list[tuple[_Record, list[_Record]]] = []
    for listing in document.find(_Type.LIST):
        for record in listing.children() if listing.instance == which else ():
            if record.type == _Type.SLIDE_ENTRY:
                entries.append((record, []))
            elif entries:
                entries[-1][1].append(record)
    return [(entry, _texts(records, [])) for entry, records in entries]


def _texts(records: list[_Record], outline: list[list[Part]]) -> list[list[Part]]:
    texts: list[list[Part]] = []
    is_title = False
    for record in records:
        if record.type == _Type.OUTLINE_REFERENCE:
            texts += outline[record.number() : record.number() + 1]
        elif record.type == _Type.TEXT_STYLE:
            is_title = record.number() in _TITLE_STYLES
            texts.append([])
        elif record.type in {_Type.WIDE_TEXT, _Type.NARROW_TEXT} and texts:
            text = record.text().replace("\v", "\n")
            lines = [line for line in text.split("\r") if line.strip() != "*"]  # stands for a date or number
            texts[-1] += [Part(" ".join(lines), "heading", 2)] if is_title else map(Part, lines)
    return texts


def _slide(record: _Record, outline: list[list[Part]]) -> Slide:
    parts = list(_drawn(record, outline))
    parts += [part for text in outline for part in text if part not in parts]
    strings = (string for comment in record.find(_Type.COMMENT) for string in comment.find(_Type.STRING))
    return Slide(
        parts,
        footers=_footers(record),
        comments=[string.text() for string in strings if string.instance == 1],
        has_picture=any(_PICTURE_PROPERTY in _properties(shape) for shape in record.find(_Type.SHAPE)),
        has_unread_object=any(record.find(_Type.OBJECT)),
    )


def _footers(record: _Record) -> list[str]:
    margins = (child for child in record.children() if child.type == _Type.MARGINS)
    return [string.text() for margin in margins for string in margin.find(_Type.STRING) if string.instance]


def _properties(shape: _Record) -> dict[int, bytes]:
    """Those that a shape has, with the data of the long ones."""
    found = {}
    for table in shape.find(_Type.PROPERTIES, _Type.MORE_PROPERTIES):
        at = min(table.instance, len(table.data) // 6) * 6
        for key, value in struct.iter_unpack("<HI", table.data[:at]):
            size = value if key & 0x8000 else 0
            found[key & 0x3FFF] = bytes(table.data[at : at + size])
            at += size
    return found


def _drawn(record: _Record, outline: list[list[Part]]) -> Iterator[Part]:
    if record.type == _Type.SHAPE:
        for box in record.find(_Type.TEXT_BOX):
            yield from (part for text in _texts(list(box.children()), outline) for part in text)
        if word_art := _properties(record).get(_WORD_ART_PROPERTY):
            yield Part(word_art.decode("utf-16-le", errors="replace"))
        return
    children = list(record.find(_Type.GROUP, _Type.SHAPE))
    if record.type == _Type.GROUP and children and _TABLE_PROPERTY in _properties(children[0]):
        yield from _table(children[1:], outline)
    else:
        yield from (part for child in children for part in _drawn(child, outline))


def _table(shapes: list[_Record], outline: list[list[Part]]) -> list[Part]:
    """A table is a group of boxes, whose places give its rows and columns."""
    cells: dict[tuple[int, int], list[Part]] = {}
    for shape in shapes:
        place = next(shape.find(_Type.PLACE_IN_GROUP), None)
        left, top = struct.unpack_from("<ii", place.data) if place else (0, 0)
        if parts := list(_drawn(shape, outline)):
            cells.setdefault((top, left), []).extend(parts)
    tops, lefts = sorted({top for top, _ in cells}), sorted({left for _, left in cells})
    return table_parts([[Cell(cells.get((top, left), [])) for left in lefts] for top in tops], 0)
