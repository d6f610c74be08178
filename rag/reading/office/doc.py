"""Word 97 to 2003. anydoc reads the body and the notes; the other stories are read here, after [MS-DOC]."""

import io
import re
import struct
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.detect import protected
from rag.reading.office.document import TextDocument, office_parts
from rag.reading.office.package import MIN_PICTURE_BYTES, open_ole, stream
from rag.reading.parts import raised

_Piece = tuple[int, int, str]  # where a stretch of the text lies in the file, and its encoding

# The document's characters are these stories, one after the other.
_STORIES = ("body", "footnotes", "margins", "macros", "comments", "endnotes", "boxes", "margin boxes")
_STORY_LENGTHS_AT, _RUN_PAGES_AT, _PIECE_TABLE_AT = 0x4C, 0xFA, 0x1A2
_WORD_97 = 0xC0
_ENCRYPTED, _SECOND_TABLE = 0x100, 0x200
_DELETED, _POSITION = 0x0800, 0x2A48
_WIDE = "utf-16-le"
_ONE_BYTE_TEXT = 1 << 30
_FIELD = re.compile("\x13[^\x13-\x15]*(?:\x14([^\x13-\x15]*))?\x15")  # its code, then what it shows


def read_doc(path: Path, progress: Progress) -> Reading:
    file = io.BytesIO(path.read_bytes())
    with open_ole(file) as container:
        word = bytearray(stream(container, "WordDocument"))
        version, flags = struct.unpack_from("<2xH6xH", word)
        if version < _WORD_97:
            raise ReadError("Files of Word 95 and earlier are not supported. Save it as DOCX.")
        if flags & _ENCRYPTED:
            raise protected()
        table = stream(container, "1Table" if flags & _SECOND_TABLE else "0Table")
        pieces = list(_pieces(word, table))
        _mend_runs(word, table, pieces)
        stories = _stories(word, pieces)
        data_size = container.get_size("Data") if container.exists("Data") else 0
        objects = {entry[1] for entry in container.listdir() if entry[0] == "ObjectPool"}
        container.write_stream("WordDocument", bytes(word))
        progress(0.3)
        body = office_parts(file.getvalue(), "doc")
    return TextDocument(
        body,
        footers=_lines(stories["margins"] + stories["margin boxes"]),
        text_boxes=_lines(stories["boxes"]),
        comments=_lines(stories["comments"]),
        pictures=min(stories["body"].count("\x01"), data_size // MIN_PICTURE_BYTES),
        objects=len(objects),
    ).reading()


def _stories(word: bytearray, pieces: list[_Piece]) -> dict[str, str]:
    """They are measured in the units of UTF-16."""
    texts = (word[start:end].decode(encoding, errors="replace") for start, end, encoding in pieces)
    units = "".join(texts).encode(_WIDE)
    ends = accumulate(struct.unpack_from("<8I", word, _STORY_LENGTHS_AT), initial=0)
    return {
        name: units[start * 2 : end * 2].decode(_WIDE, errors="replace")
        for name, (start, end) in zip(_STORIES, pairwise(ends), strict=True)
    }


def _pieces(word: bytearray, table: bytes) -> Iterator[_Piece]:
    (at,) = struct.unpack_from("<I", word, _PIECE_TABLE_AT)
    while table[at] == 1:  # formatting comes first
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = struct.unpack_from("<I", table, at + 1)[0] // 12
    positions = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    for index, (start, end) in enumerate(pairwise(positions)):
        (offset,) = struct.unpack_from("<I", table, at + 5 + (count + 1) * 4 + index * 8 + 2)
        if offset & _ONE_BYTE_TEXT:
            offset = (offset - _ONE_BYTE_TEXT) // 2
            yield offset, offset + end - start, "cp1252"
        else:
            yield offset, offset + (end - start) * 2, _WIDE


def _mend_runs(word: bytearray, table: bytes, pieces: list[_Piece]) -> None:
    """Blank out tracked deletions, which anydoc would read, and raise superscript numbers."""
    for run_start, run_end, settings in _runs(word, table):
        is_deleted = settings.get(_DELETED) in {0x01, 0x81}
        if not is_deleted and settings.get(_POSITION) != 1:
            continue
        for piece_start, piece_end, encoding in pieces:
            start, end = max(run_start, piece_start), min(run_end, piece_end)
            if text := word[start:end].decode(encoding, errors="replace"):
                # Control characters give the document its structure. The optional hyphen is never shown.
                blank = (c if c < " " and c != "\t" else "\x1f" * (1 + (c > "\uffff")) for c in text)
                mended = ("".join(blank) if is_deleted else raised(text)).encode(encoding, errors="ignore")
                if len(mended) == end - start:
                    word[start:end] = mended


def _runs(word: bytearray, table: bytes) -> Iterator[tuple[int, int, dict[int, int]]]:
    """Where each formatted run of text lies, and the first byte of each of its settings."""
    at, size = struct.unpack_from("<II", word, _RUN_PAGES_AT)
    count = size // 8
    for number in struct.unpack_from(f"<{count}I", table, at + (count + 1) * 4) if count else ():
        page = word[(start := (number & 0x3FFFFF) * 512) : start + 512]
        bounds = struct.unpack_from(f"<{page[511] + 1}I", page)
        for index, (start, end) in enumerate(pairwise(bounds)):
            if place := page[len(bounds) * 4 + index] * 2:
                yield start, end, _settings(page[place + 1 : place + 1 + page[place]])


def _settings(data: bytearray) -> dict[int, int]:
    settings, at = {}, 0
    while at + 3 <= len(data):
        code, value = struct.unpack_from("<HB", data, at)
        settings[code] = value
        at += 2 + (1, 1, 2, 4, 2, 2, 1 + value, 3)[code >> 13]  # the code's top bits give the size
    return settings


def _lines(story: str) -> list[str]:
    fields = 1
    while fields:  # from the innermost outwards
        story, fields = _FIELD.subn(lambda field: field[1] or "", story)
    return re.split("[\r\x07]", story.replace("\x1e", "-"))
