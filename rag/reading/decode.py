"""Turns the bytes of a text file into text."""

import chardet

from rag.errors import ReadError
from rag.reading.detect import unsupported

DOUBTFUL_CONFIDENCE = 0.1


def decode(data: bytes) -> tuple[str, list[str]]:
    """The text, with "\\n" for line ends, and any warning about it."""
    found = chardet.detect(data, max_bytes=len(data), prefer_superset=True)
    encoding = found["encoding"]
    if encoding is None:
        kind = (found["mime_type"] or "").rpartition("/")[2].removeprefix("x-")
        if kind in {"", "octet-stream"}:
            raise ReadError("The file holds binary data of a kind that is not supported, or is damaged.")
        raise unsupported(kind)
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    warnings = []
    if lost := text.count("\ufffd"):
        warnings.append(f"{lost:,} of its characters could not be read as {encoding}.")
    if found["confidence"] < DOUBTFUL_CONFIDENCE:
        warnings.append(
            f"Its encoding was guessed to be {encoding}. If letters look wrong, save it as UTF-8."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n"), warnings
