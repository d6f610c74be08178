"""Turns the bytes of a text file into text."""

import re

import chardet

from rag.errors import ReadError
from rag.reading.detect import unsupported

DOUBTFUL_CONFIDENCE = 0.2
NOISE_CONFIDENCE = 0.1
_BINARY = "The file holds binary data of a kind that is not supported, or is damaged."
_MIME_PREFIX = re.compile(r"^\w+/(?:x-|vnd\.(?:\w+\.)?)?")

# Files in the wider encoding are often labelled as the narrower one. chardet's `prefer_superset` also pairs
# encodings that put letters in different places, such as ISO-8859-5 and Windows-1251.
_SUPERSETS = {"iso-8859-1": "Windows-1252", "iso-8859-9": "Windows-1254", "euc-kr": "CP949"}
_SUPERSETS |= {"ascii": "Windows-1252", "tis-620": "CP874", "iso-8859-11": "CP874"}
_SIGNS = set("€£¥¢§°±×½¼¾‰–—•…©®™\xa0".encode("cp1252"))
_IN_A_WORD = re.compile(rb"[\x80-\x9f\xa1-\xff](?:[\x80-\x9f\xa1-\xffa-z]|(?<=[a-z].))", re.DOTALL)


def decode(data: bytes) -> tuple[str, list[str]]:
    """The text, with "\\n" for line ends, and any warning about it."""
    found = chardet.detect(data, max_bytes=len(data))
    encoding = found["encoding"]
    if encoding is None:
        kind = _MIME_PREFIX.sub("", found["mime_type"] or "")
        if kind in {"", "octet-stream"}:
            raise ReadError(_BINARY)
        raise unsupported(kind)
    encoding = _SUPERSETS.get(encoding.lower(), encoding)
    is_signs = not encoding.lower().startswith("utf") and _has_only_lone_signs(data)
    if is_signs:
        encoding = "Windows-1252"
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    if found["confidence"] < NOISE_CONFIDENCE and _is_noise(text[:100_000]):
        raise ReadError(_BINARY)
    warnings = []
    if lost := text.count("\ufffd"):
        warnings.append(f"{lost:,} of its characters could not be read as {encoding}.")
    if found["confidence"] < DOUBTFUL_CONFIDENCE and not is_signs:
        warnings.append(
            f"Its encoding was guessed to be {encoding}. If letters look wrong, save it as UTF-8."
        )
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n"), warnings


def _has_only_lone_signs(data: bytes) -> bool:
    """Such as the € of a price list. With no word to go by, chardet picks any code page."""
    signs = data.translate(None, bytes(range(128)))
    return bool(signs) and set(signs) <= _SIGNS and not _IN_A_WORD.search(data)


def _is_noise(text: str) -> bool:
    """Old code pages give every byte a letter, so noise decodes too: to strange letters without spaces."""
    strange = len(text) - len(text.encode("ascii", errors="ignore"))
    return strange > len(text) * 0.3 and text.count(" ") < len(text) * 0.05
