"""Decides what a file is from its content, and hands it to that format's reader."""

import pkgutil
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.detect import binary_format, text_format, unsupported
from rag.reading.misnamed import name_warnings

MAX_FILE_BYTES = 500 * 2**20

# A reader is imported when it is first needed. These take (path, progress).
BINARY_READERS = {
    "pdf": "rag.reading.pdf:read_pdf",
    "image": "rag.reading.image:read_image",
    "doc": "rag.reading.office.doc:read_doc",
    "docx": "rag.reading.office.docx:read_docx",
    "odt": "rag.reading.office.odf:read_odt",
    "rtf": "rag.reading.office.rtf:read_rtf",
    "epub": "rag.reading.office.epub:read_epub",
    "ppt": "rag.reading.office.ppt:read_ppt",
    "pptx": "rag.reading.office.pptx:read_pptx",
    "odp": "rag.reading.office.odp:read_odp",
    "xls": "rag.reading.sheets.workbook:read_xls",
    "xlsx": "rag.reading.sheets.workbook:read_xlsx",
    "ods": "rag.reading.sheets.workbook:read_ods",
}
# These take (decoded text, progress).
TEXT_READERS = {
    "code": "rag.reading.textual.code:read_code",
    "csv": "rag.reading.sheets.delimited:read_delimited",
    "html": "rag.reading.textual.html:read_html",
    "json": "rag.reading.textual.json:read_json",
    "jsonl": "rag.reading.textual.json:read_json_lines",
    "markdown": "rag.reading.textual.markdown:read_markdown",
    "subtitles": "rag.reading.textual.subtitles:read_subtitles",
    "text": "rag.reading.textual.plain:read_text",
    "xml": "rag.reading.textual.xml:read_xml",
}
CONTAINERS = {"zip", "eml", "msg"}

_LOCK_FILE_BYTES = 165
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def read_file(path: Path, name: str, progress: Progress, unpack_to: Path | None = None) -> Reading:
    """Read in this process. `name` tells one text format from another, and is checked against the content."""
    try:
        reading = _storable(_read(path, name, progress, unpack_to))
    except OSError as error:
        raise ReadError(f"The file cannot be opened: {error.strerror or error}.") from error
    except RecursionError:
        raise ReadError("The file's content is nested too deeply to read.") from None
    if not (reading.scans or reading.members or any(block.text.strip() for block in reading.blocks)):
        raise ReadError(" ".join(["The file has no text.", *reading.warnings]))
    return reading


def recognize_file(path: Path, pages: list[int], progress: Progress) -> Reading:
    return _storable(pkgutil.resolve_name("rag.reading.ocr:recognize")(path, pages, progress))


def _read(path: Path, name: str, progress: Progress, unpack_to: Path | None) -> Reading:
    size = path.stat().st_size
    if size == 0:
        raise ReadError("The file is empty.")
    if size > MAX_FILE_BYTES:
        raise ReadError(f"The file is larger than the limit of {MAX_FILE_BYTES // 2**20} MB. Split it.")
    if PurePosixPath(name).name.startswith("~$") and size <= _LOCK_FILE_BYTES:
        raise ReadError("This is the lock file that Office keeps beside an open document. Add the document.")
    suffix = PurePosixPath(name).suffix.lower()
    if kind := binary_format(path, suffix):
        reading = _read_binary(path, kind, progress, unpack_to)
    else:
        from rag.reading.decode import decode

        text, warnings = decode(path.read_bytes())
        kind = text_format(text, suffix)
        reading = pkgutil.resolve_name(TEXT_READERS[kind])(text, progress)
        reading.warnings += warnings
    reading.warnings[:0] = name_warnings(suffix, kind)
    return reading


def _read_binary(path: Path, kind: str, progress: Progress, unpack_to: Path | None) -> Reading:
    if kind in CONTAINERS:
        from rag.reading.containers.unpack import read_container

        return read_container(path, kind, progress, unpack_to)
    if kind not in BINARY_READERS:
        raise unsupported(kind)
    return pkgutil.resolve_name(BINARY_READERS[kind])(path, progress)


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
