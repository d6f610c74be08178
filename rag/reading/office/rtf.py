"""Rich text. anydoc reads the body, and is given the page margins and comments as bodies of their own."""

import re
import struct
from pathlib import Path

from rag.reading.blocks import Progress, Reading
from rag.reading.office.convert import HEADER_ROW, office_parts
from rag.reading.office.document import TextDocument
from rag.reading.office.package import MIN_PICTURE_BYTES
from rag.reading.textual.formatting import Strikes, check_box, superscript, symbol_font

_NOT_CHOSEN = 25  # a form field has its default

_TOKEN = re.compile(rb"\\bin(\d+) ?|\\[\\{}]|\{(?:\s*(?:\\\*\s*)?\\([a-z]+))?|\}")
_FONT = re.compile(rb"\\f(\d{1,9})(?:\\[a-z]{1,20}+-?\d{0,9}+ ?|\{[^{}]{0,99}\}|\s){1,20}+([\w ]{1,30})[;{]")
_SYMBOL_FIELD = re.compile(
    rb'\{\\field\s?\{\\\*\\fldinst\s?SYMBOL (\d{2,3}) \\\\f "([\w ]{1,30})"[^{}]{0,30}\}'
    rb"\s?\{\\fldrslt[^{}]{0,99}\}\}"
)
_FIELD_SETTING = re.compile(rb"\\ff(type|res|defres)(\d{1,3})")
_LIST_ENTRY = re.compile(rb"\\ffl(?![a-z]) ?([^{}]*)")
_ANY_TOKEN = re.compile(rb"\\([a-zA-Z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)
_CHARACTER = re.compile(rb"u|par|tab|line|bullet|e[mn](?:dash|space)|[lr](?:dbl)?quote")
_WANTED = re.compile(rb"(header|footer)[lrf]?|(fonttbl|annotation|pict|object)")


def read_rtf(path: Path, progress: Progress) -> Reading:
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip()
    data = _without_deletions(data) if b"\\deleted" in data else data
    data = _SYMBOL_FIELD.sub(
        lambda field: _written(chr(int(field[1])).translate(symbol_font(field[2].decode()))), data
    )
    data = _spelt_out(data)
    groups, is_whole = _groups(data)
    strikes = Strikes()
    body = office_parts(_with_marks(data), "rtf", strikes)
    progress(0.6)
    fonts = b"".join(b"{\\fonttbl%b}" % table for table in groups.get(b"fonttbl", []))
    opening = b"{" + re.split(rb"[{ ]", data[1:1000])[0] + fonts  # these two decide the encoding

    def lines(name: bytes) -> list[str]:
        text = b"".join(b"{%b\\par}" % group for group in dict.fromkeys(groups.get(name, [])))
        return [part.text for part in office_parts(opening + text + b"}", "rtf", strikes)] if text else []

    reading = TextDocument(
        body,
        strikes,
        headers=lines(b"header"),
        footers=lines(b"footer"),
        comments=lines(b"annotation"),
        pictures=sum(len(picture) >= MIN_PICTURE_BYTES * 2 for picture in groups.get(b"pict", [])),
        objects=len(groups.get(b"object", [])),
    ).reading()
    if not is_whole:
        reading.warnings.append("The file is cut short, so its end is missing.")
    return reading


def _without_deletions(data: bytes) -> bytes:
    """anydoc would read tracked deletions as text. The setting lasts until its group ends or it is reset."""
    kept = bytearray()
    deleted = [False]  # for each open group
    at = 0
    while token := _ANY_TOKEN.match(data, at):
        word, value = token[1], token[2]
        at = token.end() + (abs(int(value or 0)) if word == b"bin" else 0)
        if token[0] == b"{":
            deleted.append(deleted[-1])
        elif token[0] == b"}":
            deleted = deleted[:-1] or [False]
        elif word in {b"deleted", b"plain"}:
            deleted[-1] = word == b"deleted" and value != b"0"
        elif deleted[-1] and token[0] != b"\\*" and (not word or _CHARACTER.fullmatch(word)):
            continue
        kept += data[token.start() : at]
        if word and word != b"bin" and deleted[-1] and not token[0].endswith(b" "):
            kept += b" "  # what ended the word may be left out
    return bytes(kept)


def _written(text: str) -> bytes:
    units = struct.iter_unpack("<h", text.encode("utf-16-le", "surrogatepass"))
    return b"{\\uc0%b}" % b"".join(b"\\u%d " % unit for (unit,) in units)


def _group_end(data: bytes, at: int) -> int:
    """Just after the group that is open at that place."""
    depth = 1
    while depth and (token := _TOKEN.search(data, at)):
        at = token.end() + int(token[1] or 0)
        depth += token[0].startswith(b"{") - (token[0] == b"}")
    return len(data) if depth else at


def _spelt_out(data: bytes) -> bytes:
    """Text in a symbol font as the characters that it shows, and superscripts in raised digits."""
    start = data.find(b"\\fonttbl")
    at = _group_end(data, start) if start >= 0 else 0
    fonts = {
        number: signs for number, name in _FONT.findall(data[:at]) if (signs := symbol_font(name.decode()))
    }
    symbols = "".join(f"|f{number.decode()}" for number in fonts)
    opening = re.compile(rf"\\(?:super|up(?:[4-9]|[1-9]\d){symbols})(?![a-z\d])".encode())
    kept = bytearray(data[:at])
    while found := opening.search(data, at):
        kept += data[at : found.start()]
        at = found.start()
        font: dict[int, str] = {}
        is_raised, longest = False, len(data)
        # Writers give such a run a group of its own, or end it with another setting.
        while (
            (token := _ANY_TOKEN.match(data, at))
            and token[0] not in b"{}"
            and token[1] not in {b"plain", b"bin"}
        ):
            at, word, text = token.end(), token[1], ""
            if word == b"f":
                font = fonts.get(token[2], {})
            elif word in {b"super", b"up", b"sub", b"nosupersub"}:
                is_raised = word in {b"super", b"up"} and token[2] != b"0"
                longest = 2 if word == b"up" else len(data)  # a longer text is only nudged into line
            elif word == b"u" and font:
                text = chr(int(token[2] or 0) % 0x10000)
                at += 4 if data.startswith(b"\\'", at) else data.startswith(b"?", at)  # its stand-in
            elif font and re.fullmatch(rb"\\'[0-9a-fA-F]{2}", token[0]):
                text = chr(int(token[0][2:], 16)).replace("µ", "\uf0b5")
            elif token[0].isascii() and not token[0].startswith(b"\\") and not token[0].endswith(b";"):
                text = token[0].translate(None, b"\r\n").decode()
            shown = text.translate(font)
            shown = superscript(shown) if is_raised and len(shown) <= longest else shown
            kept += data[token.start() : at] if shown == text else _written(shown)
            if not (font or is_raised):
                break
    return bytes(kept + data[at:])


def _with_marks(data: bytes) -> bytes:
    """With the state of check boxes and drop-down lists as text, and with header rows marked."""
    if b"\\formfield" not in data and b"\\trhdr" not in data:
        return data
    kept, at, field_at, is_header = bytearray(), 0, 0, False
    for token in re.finditer(rb"\\(field|formfield|trhdr|trowd|cell|row)(?![a-z])", data):
        if token.start() < at:
            continue
        if token[1] == b"field":
            field_at = token.end()
        elif token[1] == b"formfield" and field_at > at:
            end = _group_end(data, field_at)
            kept += data[at:end] + _choice(data[field_at:end])
            at = end
        elif token[1] == b"cell" and is_header:
            kept += data[at : token.start()] + _written(HEADER_ROW)
            at = token.start()
        if token[1] in {b"trhdr", b"trowd", b"row"}:
            is_header = token[1] == b"trhdr"
    return bytes(kept + data[at:])


def _choice(field: bytes) -> bytes:
    settings = {name: int(value) for name, value in _FIELD_SETTING.findall(field)}
    chosen = settings.get(b"res", _NOT_CHOSEN)
    chosen = settings.get(b"defres", 0) if chosen == _NOT_CHOSEN else chosen
    if settings.get(b"type") == 1:
        return _written(check_box(chosen == 1))
    entry = b"".join(_LIST_ENTRY.findall(field)[chosen : chosen + 1])
    return b"" if entry in field.partition(b"\\fldrslt")[2] else b"{%b}" % entry


def _groups(data: bytes) -> tuple[dict[bytes, list[bytes]], bool]:
    """The content of the wanted groups by their name, and whether the outermost group was closed."""
    groups: dict[bytes, list[bytes]] = {}
    opened: list[tuple[bytes, int]] = []
    at = 0
    while token := _TOKEN.search(data, at):
        at = token.end() + int(token[1] or 0)
        if token[0].startswith(b"{"):
            opened.append((token[2] or b"", at))
        elif token[0] == b"}" and opened:
            name, start = opened.pop()
            if wanted := _WANTED.fullmatch(name):
                groups.setdefault(wanted[1] or wanted[2], []).append(data[start : token.start()])
    return groups, not opened or (data.rstrip(b"\0\r\n\t ").endswith(b"}") and len(opened) == 1)
