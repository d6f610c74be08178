"""Word 97 to 2003. anydoc reads the body and the notes; the other stories are read here, after [MS-DOC]."""

import io
import re
import struct
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.detect import protected
from rag.reading.office.convert import Inserts, office_parts
from rag.reading.office.document import TextDocument
from rag.reading.office.package import MIN_PICTURE_BYTES, open_ole, stream
from rag.reading.textual.formatting import STRUCK_MARKS, Strikes, check_box, struck, superscript, symbol_font

_Piece = tuple[int, int, str]  # where a stretch of the text lies in the file, and its encoding

# The document's characters are these stories, one after the other.
_STORIES = ("body", "footnotes", "margins", "macros", "comments", "endnotes", "boxes", "margin boxes")
_STORY_LENGTHS_AT, _RUN_PAGES_AT, _PIECE_TABLE_AT = 0x4C, 0xFA, 0x1A2
_WORD_97 = 0xC0
_ENCRYPTED, _SECOND_TABLE = 0x100, 0x200
_STYLES_AT, _FONTS_AT = 0xA2, 0x112
_DELETED, _POSITION, _STRIKE, _DOUBLE_STRIKE = 0x0800, 0x2A48, 0x0837, 0x2A53
_FONT, _SYMBOL, _IS_FORM_DATA, _DATA_AT = 0x4A4F, 0x6A09, 0x0806, 0x6A03
_STYLE, _LIFT = 0x4A30, 0x4845
_MENDED = (_DELETED, _POSITION, _LIFT, _STRIKE, _DOUBLE_STRIKE, _SYMBOL)
_ON = {0x01, 0x81}
_NOT_CHOSEN = 25  # a form field has its default
_NEVER_SHOWN = "\x1f"  # the optional hyphen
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
        table_name = "1Table" if flags & _SECOND_TABLE else "0Table"
        table, data = stream(container, table_name), stream(container, "Data")
        pieces = list(_pieces(word, table))
        strikes, inserts = Strikes(), Inserts(characters=_mend_runs(word, table, data, pieces))
        stories = _stories(word, pieces)
        objects = {entry[1] for entry in container.listdir() if entry[0] == "ObjectPool"}
        container.write_stream("WordDocument", bytes(word))
        if (mended := _with_single_strikes(word, table)) != table:
            container.write_stream(table_name, mended)
        progress(0.3)
        body = office_parts(file.getvalue(), "doc", strikes, inserts)

    def lines(story: str) -> list[str]:
        return [strikes.without(line.translate(inserts.characters)) for line in _lines(story)]

    return TextDocument(
        body,
        strikes,
        footers=lines(stories["margins"] + stories["margin boxes"]),
        text_boxes=lines(stories["boxes"]),
        comments=lines(stories["comments"]),
        pictures=min(stories["body"].count("\x01"), len(data) // MIN_PICTURE_BYTES),
        objects=len(objects),
    ).reading()


def _with_single_strikes(word: bytearray, table: bytes) -> bytes:
    """anydoc does not know a style's double strike."""
    start, size = struct.unpack_from("<II", word, _STYLES_AT)
    double, single = (struct.pack("<HB", code, 1) for code in (_DOUBLE_STRIKE, _STRIKE))
    return table[:start] + table[start : start + size].replace(double, single) + table[start + size :]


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


def _mend_runs(word: bytearray, table: bytes, data: bytes, pieces: list[_Piece]) -> dict[int, str]:
    """Overwrite the runs that anydoc would misread.

    Nothing may move, and much text has one byte for a character. So a character that the document does not
    use stands in for what does not fit. Those are returned with their meaning.
    """
    fonts, raised_styles = _fonts(word, table), set(_raised_styles(word, table))
    used = set("".join(_stories(word, pieces).values()))
    spare = {
        _WIDE: (sign for sign in map(chr, range(0xE000, 0xF000)) if sign not in used),
        "cp1252": (sign for sign in "^`~{}<>_@#$*=+¤¦¨¬¯´¸ÐÞðþÆæØøÅåÝýÿ" if sign not in used),
    }

    @cache
    def stand_in(meaning: str, encoding: str) -> str:
        sign = next(spare[encoding], _NEVER_SHOWN if meaning in STRUCK_MARKS else "?")
        meanings.update({} if sign in {_NEVER_SHOWN, "?"} else {ord(sign): meaning})
        return sign

    meanings: dict[int, str] = {}
    for start, end, encoding, choice in list(_choices(word, table, data, pieces)):
        field = stand_in(choice, encoding) + _NEVER_SHOWN * (end - start)
        word[start:end] = field.encode(encoding)[: end - start]
    for run_start, run_end, settings in _runs(word, table):
        if settings.get(_STYLE) in raised_styles:
            settings.setdefault(_POSITION, 1)
        if not (fonts.get(settings.get(_FONT)) or any(map(settings.get, _MENDED))):
            continue
        for piece_start, piece_end, encoding in pieces:
            start, end = max(run_start, piece_start), min(run_end, piece_end)
            if text := word[start:end].decode(encoding, errors="replace"):
                shown = _shown(text, settings, fonts)
                fitted = (
                    new * (1 + (old > "\uffff" and new == _NEVER_SHOWN))
                    if new in {old, _NEVER_SHOWN}
                    else stand_in(new, encoding)
                    for old, new in zip(text, shown, strict=True)
                )
                if len(mended := "".join(fitted).encode(encoding, errors="ignore")) == end - start:
                    word[start:end] = mended
    return meanings


def _shown(text: str, settings: dict[int, int], fonts: dict[int | None, dict[int, str]]) -> Sequence[str]:
    """What to read for each character of a run. Control characters give the document its structure."""
    if settings.get(_DELETED) in _ON:
        return [sign if sign < " " and sign not in "\t\r\x1e" else _NEVER_SHOWN for sign in text]
    if settings.get(_STRIKE) in _ON or settings.get(_DOUBLE_STRIKE) in _ON:
        mark = struck(text) if text.strip() else None
        return [mark if mark and (sign >= " " or sign == "\x1e") else sign for sign in text]
    if _SYMBOL in settings:
        code, font = divmod(settings[_SYMBOL], 0x10000)
        return [chr(code).translate(fonts.get(font, {})) if sign == "(" else sign for sign in text]
    text = text.translate(fonts.get(settings.get(_FONT), {}))
    is_lifted = 4 <= settings.get(_LIFT, 0) < 100 and len(text) < 3  # in half points
    return superscript(text) if settings.get(_POSITION) == 1 or is_lifted else text


def _choices(
    word: bytearray, table: bytes, data: bytes, pieces: list[_Piece]
) -> Iterator[tuple[int, int, str, str]]:
    """Where each field for a check box or a drop-down list lies, its encoding, and its state."""
    for place, _, settings in _runs(word, table) if data else ():
        if settings.get(_IS_FORM_DATA) in _ON and (choice := _choice(data, settings.get(_DATA_AT, 0))):
            for first, last, encoding in pieces:
                start = word.rfind("\x13".encode(encoding), first, min(place, last))
                end = word.find("\x15".encode(encoding), max(place, first), last)
                if min(start, end) >= 0:
                    yield start, end + len(" ".encode(encoding)), encoding, choice


def _choice(data: bytes, at: int) -> str:
    """From the field's FFData, which follows the header of a picture. Empty for a text field."""
    source = io.BytesIO(data[at + 72 : at + 2**16])

    def number() -> int:
        return int.from_bytes(source.read(2), "little")

    def string() -> str:
        return source.read(2 * number()).decode(_WIDE, "replace")

    bits, *_ = number(), source.read(4), string(), number()  # then sizes, and its name with a zero
    default = number()
    chosen = default if bits >> 2 & 31 == _NOT_CHOSEN else bits >> 2 & 31
    if bits & 3 != 2:
        return check_box(chosen == 1) if bits & 3 == 1 else ""
    for _ in range(5):  # its format, help texts and macros
        string(), number()
    _, count, _ = number(), number(), number()
    return [string() for _ in range(chosen + 1)][-1] if chosen < count else ""


def _raised_styles(word: bytearray, table: bytes) -> Iterator[int]:
    at, size = struct.unpack_from("<II", word, _STYLES_AT)
    end, number = at + size, -1  # a header comes first, and like each style it begins with its length
    while at < end:
        start, at = at, at + 2 + struct.unpack_from("<H", table, at)[0]
        if struct.pack("<HB", _POSITION, 1) in table[start:at]:
            yield number
        number += 1


def _fonts(word: bytearray, table: bytes) -> dict[int | None, dict[int, str]]:
    """The symbol fonts, by their number."""
    at, size = struct.unpack_from("<II", word, _FONTS_AT)
    end, at, names = at + size, at + 4, []
    while at < end:
        names.append(table[at + 40 : at + 1 + table[at]].decode(_WIDE, "replace").partition("\0")[0])
        at += 1 + table[at]
    return {number: font for number, name in enumerate(names) if (font := symbol_font(name))}


def _runs(word: bytearray, table: bytes) -> Iterator[tuple[int, int, dict[int, int]]]:
    """Where each formatted run of text lies, and its settings."""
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
        size = (1, 1, 2, 4, 2, 2, 1 + value, 3)[code >> 13]  # the code's top bits give it
        settings[code] = int.from_bytes(data[at + 2 : at + 2 + size], "little")
        at += 2 + size
    return settings


def _lines(story: str) -> list[str]:
    fields = 1
    while fields:  # from the innermost outwards
        story, fields = _FIELD.subn(lambda field: field[1] or "", story)
    return re.split("[\r\x07]", story.replace("\x1e", "-"))
