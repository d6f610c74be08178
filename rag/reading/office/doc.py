"""Word 97 to 2003. anydoc reads the body and the notes; the other stories are read here, after [MS-DOC]."""

import re
import struct
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.office.convert import office_parts
from rag.reading.office.document import Document
from rag.reading.office.ole import open_ole, stream
from rag.reading.office.package import MIN_PICTURE_BYTES

# The document's characters are these stories, one after the other.
_STORIES = ("body", "footnotes", "margins", "macros", "comments", "endnotes", "boxes", "margin boxes")
_FLAGS_AT, _STORY_LENGTHS_AT, _PIECE_TABLE_AT = 0x0A, 0x4C, 0x1A2
_WORD_97 = 0xC0
_SECOND_TABLE = 0x200
_ONE_BYTE_TEXT = 1 << 30
_FIELD = re.compile("\x13[^\x13-\x15]*(?:\x14([^\x13-\x15]*))?\x15")  # its code, then what it shows


def read_doc(path: Path, progress: Progress) -> Reading:
    with open_ole(path) as container:
        word = stream(container, "WordDocument")
        if struct.unpack_from("<H", word, 2)[0] < _WORD_97:
            raise ReadError("Files of Word 95 and earlier are not supported. Save it as DOCX.")
        body = office_parts(path.read_bytes(), "doc")
        progress(0.8)
        is_second = struct.unpack_from("<H", word, _FLAGS_AT)[0] & _SECOND_TABLE
        stories = _stories(word, stream(container, "1Table" if is_second else "0Table"))
        data_size = container.get_size("Data") if container.exists("Data") else 0
        objects = {entry[1] for entry in container.listdir() if entry[0] == "ObjectPool"}
    return Document(
        body,
        footers=_lines(stories["margins"] + stories["margin boxes"]),
        text_boxes=_lines(stories["boxes"]),
        comments=_lines(stories["comments"]),
        pictures=min(stories["body"].count("\x01"), data_size // MIN_PICTURE_BYTES),
        objects=len(objects),
    ).reading()


def _stories(word: bytes, table: bytes) -> dict[str, str]:
    units = b"".join(_pieces(word, table))
    ends = accumulate(struct.unpack_from("<8I", word, _STORY_LENGTHS_AT), initial=0)
    return {
        name: units[start * 2 : end * 2].decode("utf-16-le", errors="replace")
        for name, (start, end) in zip(_STORIES, pairwise(ends), strict=True)
    }


def _pieces(word: bytes, table: bytes) -> Iterator[bytes]:
    """All the text in order, as UTF-16, since the stories are measured in its units."""
    (at,) = struct.unpack_from("<I", word, _PIECE_TABLE_AT)
    while table[at] == 1:  # formatting comes first
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = struct.unpack_from("<I", table, at + 1)[0] // 12
    positions = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    for index, (start, end) in enumerate(pairwise(positions)):
        (offset,) = struct.unpack_from("<I", table, at + 5 + (count + 1) * 4 + index * 8 + 2)
        if offset & _ONE_BYTE_TEXT:
            offset = (offset - _ONE_BYTE_TEXT) // 2
            yield word[offset : offset + end - start].decode("cp1252", errors="replace").encode("utf-16-le")
        else:
            yield word[offset : offset + (end - start) * 2]


def _lines(story: str) -> list[str]:
    fields = 1
    while fields:  # from the innermost outwards
        story, fields = _FIELD.subn(lambda field: field[1] or "", story)
    return re.split("[\r\x07]", story.replace("\x1e", "-"))
