"""Rich text. anydoc reads the body, and is given the page margins and comments as bodies of their own."""

import re
from pathlib import Path

from rag.reading.blocks import Progress, Reading
from rag.reading.office.convert import office_parts
from rag.reading.office.document import Document
from rag.reading.office.package import MIN_PICTURE_BYTES

_TOKEN = re.compile(rb"\\bin(\d+) ?|\\[\\{}]|\{(?:\s*(?:\\\*\s*)?\\([a-z]+))?|\}")
_WANTED = re.compile(rb"(header|footer)[lrf]?|(fonttbl|annotation|pict|object)")


def read_rtf(path: Path, progress: Progress) -> Reading:
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip()
    body = office_parts(data, "rtf")
    progress(0.6)
    groups, is_whole = _groups(data)
    fonts = b"".join(b"{\\fonttbl%b}" % table for table in groups.get(b"fonttbl", []))
    opening = b"{" + re.split(rb"[{ ]", data[1:1000])[0] + fonts  # these two decide the encoding

    def lines(name: bytes) -> list[str]:
        text = b"".join(b"{%b\\par}" % group for group in groups.get(name, []))
        return [part.text for part in office_parts(opening + text + b"}", "rtf")] if text else []

    reading = Document(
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
