"""Rich text. anydoc reads the body, and is given the page margins and comments as bodies of their own."""

import re
from pathlib import Path

from rag.reading.blocks import Progress, Reading
from rag.reading.office.document import TextDocument, office_parts
from rag.reading.office.package import MIN_PICTURE_BYTES
from rag.reading.parts import raised

_TOKEN = re.compile(rb"\\bin(\d+) ?|\\[\\{}]|\{(?:\s*(?:\\\*\s*)?\\([a-z]+))?|\}")
# A number after \super and any other formatting, up to the end of its group or of that setting.
_SUPERSCRIPT = re.compile(
    rb"(\\super(?![a-z])(?:\s*\\(?!super(?![a-z])|nosupersub|plain|u-?\d)[a-z]++-?\d*+)*+\s+)"
    rb"([-+]?\d+)(?=\}|\\nosupersub)"
)
_ANY_TOKEN = re.compile(rb"\\([a-zA-Z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)
_CHARACTER = re.compile(rb"u|tab|line|bullet|e[mn](?:dash|space)|[lr](?:dbl)?quote")
_WANTED = re.compile(rb"(header|footer)[lrf]?|(fonttbl|annotation|pict|object)")


def read_rtf(path: Path, progress: Progress) -> Reading:
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip()
    data = _without_deletions(data) if b"\\deleted" in data else data
    body = office_parts(_SUPERSCRIPT.sub(_raised, data), "rtf")
    progress(0.6)
    groups, is_whole = _groups(data)
    fonts = b"".join(b"{\\fonttbl%b}" % table for table in groups.get(b"fonttbl", []))
    opening = b"{" + re.split(rb"[{ ]", data[1:1000])[0] + fonts  # these two decide the encoding

    def lines(name: bytes) -> list[str]:
        text = b"".join(b"{%b\\par}" % group for group in groups.get(name, []))
        return [part.text for part in office_parts(opening + text + b"}", "rtf")] if text else []

    reading = TextDocument(
        body,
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


def _raised(match: re.Match[bytes]) -> bytes:
    digits = "".join(f"\\u{ord(digit)} " for digit in raised(match[2].decode()))
    return b"%b{\\uc0%b}" % (match[1], digits.encode())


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
