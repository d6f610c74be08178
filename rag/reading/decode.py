"""Turns the bytes of a text file into text."""

import re

import chardet

from rag.errors import ReadError
from rag.reading.detect import unsupported

DOUBTFUL_CONFIDENCE = 0.2
NOISE_CONFIDENCE = 0.1
_BINARY = "The file holds binary data of a kind that is not supported, or is damaged."
_MIME_PREFIX = re.compile(r"^\w+/(?:x-|vnd\.(?:\w+\.)?)?")

# As browsers read these labels. chardet's `prefer_superset` also turns ISO-8859-5 into Windows-1251, which
# garbled 40 of 40 Russian texts, and with the labels excluded it misread 4 of 30 short Latin-1 files.
_SUPERSETS = {"iso-8859-1": "Windows-1252", "iso-8859-9": "Windows-1254", "tis-620": "CP874"}
_SIGNS = set("€£¥¢§°±×½¼¾‰–—•…©®™\xa0".encode("cp1252"))
_IN_A_WORD = re.compile(rb"[\x80-\x9f\xa1-\xff](?:[\x80-\x9f\xa1-\xffa-z]|(?<=[a-z].))", re.DOTALL)


def decode(data: bytes) -> tuple[str, list[str]]:
    """The text, with "\\n" for line ends, and any warning about it."""
    found = chardet.detect(data, max_bytes=len(data))
    if found["encoding"] is None:
        kind = _MIME_PREFIX.sub("", found["mime_type"] or "")
        raise ReadError(_BINARY) if kind in {"", "octet-stream"} else unsupported(kind)
    encoding, warnings = _SUPERSETS.get(found["encoding"].lower(), found["encoding"]), []
    if not encoding.lower().startswith("utf") and _has_only_lone_signs(data):
        encoding = "Windows-1252"
    elif found["confidence"] < DOUBTFUL_CONFIDENCE:
        warnings.append(
            f"Its encoding was guessed to be {encoding}. If letters look wrong, save it as UTF-8."
        )
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    if found["confidence"] < NOISE_CONFIDENCE and _is_noise(text[:100_000]):
        raise ReadError(_BINARY)
    if lost := text.count("\ufffd"):
        warnings.insert(0, f"{lost:,} of its characters could not be read as {encoding}.")
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n"), warnings


def _has_only_lone_signs(data: bytes) -> bool:
    """Such as the € of a price list. With no word to go by, chardet misread 39 of 42 such lists."""
    signs = data.translate(None, bytes(range(128)))
    return bool(signs) and set(signs) <= _SIGNS and not _IN_A_WORD.search(data)


def _is_noise(text: str) -> bool:
    """chardet names a code page for erased flash memory, and for any random bytes above 127."""
    strange = len(text) - len(text.encode("ascii", errors="ignore"))
    return strange > len(text) * 0.3 and text.count(" ") < len(text) * 0.05
