"""Decides what a file is from its content, and hands it to that format's reader."""

import pkgutil
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.detect import binary_format, text_format, unsupported

MAX_FILE_BYTES = 500 * 2**20

# A reader is imported when it is first needed. These take (path, progress).
BINARY_READERS = {
    "pdf": "rag.reading.pdf:read_pdf",
    "docx": "rag.reading.docx:read_docx",
    "image": "rag.reading.image:read_image",
}
# These take the decoded text.
TEXT_READERS = {
    "html": "rag.reading.html:read_html",
    "json": "rag.reading.json:read_json",
    "markdown": "rag.reading.markdown:read_markdown",
    "text": "rag.reading.text:read_text",
}

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def read_file(path: Path, name: str, progress: Progress, unpack_to: Path | None = None) -> Reading:
    """Read in this process. `name` only helps to tell one text format from another."""
    try:
        reading = _storable(_read(path, name, progress))
    except OSError as error:
        raise ReadError(f"The file cannot be opened: {error.strerror or error}.") from error
    except RecursionError:
        raise ReadError("The file's content is nested too deeply to read.") from None
    if not (reading.scans or reading.members or any(block.text.strip() for block in reading.blocks)):
        raise ReadError(" ".join(["The file has no text.", *reading.warnings]))
    return reading


def recognize_file(path: Path, pages: list[int], progress: Progress) -> Reading:
    return _storable(pkgutil.resolve_name("rag.reading.ocr:recognize")(path, pages, progress))


def _read(path: Path, name: str, progress: Progress) -> Reading:
    size = path.stat().st_size
    if size == 0:
        raise ReadError("The file is empty.")
    if size > MAX_FILE_BYTES:
        raise ReadError(f"The file is larger than the limit of {MAX_FILE_BYTES // 2**20} MB. Split it.")
    if kind := binary_format(path):
        if kind not in BINARY_READERS:
            raise unsupported(kind)
        return pkgutil.resolve_name(BINARY_READERS[kind])(path, progress)

    from rag.reading.decode import decode

    text, warnings = decode(path.read_bytes())
    kind = text_format(text, PurePosixPath(name).suffix.lower())
    reading: Reading = pkgutil.resolve_name(TEXT_READERS[kind])(text)
    reading.warnings += warnings
    return reading


def _storable(reading: Reading) -> Reading:
    """Databases and tokenizers refuse NULs and lone surrogates. Replacing them moves no other character."""

    def mended(text: str) -> str:
        return _UNSTORABLE.sub("\ufffd", text)

    for index, block in enumerate(reading.blocks):
        if _UNSTORABLE.search("".join((block.text, block.header, *block.section))):
            section = tuple(map(mended, block.section))
            text, header = mended(block.text), mended(block.header)
            reading.blocks[index] = replace(block, text=text, header=header, section=section)
    reading.warnings = [mended(warning) for warning in reading.warnings]
    return reading
