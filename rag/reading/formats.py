"""Decides what a file is from its content, and hands it to that format's reader."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from rag.characters import storable
from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.detect import binary_format, text_format, unsupported
from rag.reading.format import BinaryFormat, Format, TextFormat, known_formats
from rag.reading.kinds.recordings import START_BYTES, container_of
from rag.reading.tables.captions import with_captions

MAX_FILE_BYTES = 500 * 2**20
MAX_RECORDING_BYTES = 2000 * 2**20  # it is never in memory, and must fit the default MAX_UPLOAD_MB

_LOCK_FILE_BYTES = 165


def read_file(path: Path, name: str, progress: Progress, unpack_to: Path | None = None) -> Reading:
    """Read in this process. `name` tells one text format from another, and is checked against the content."""
    try:
        reading = _storable(_read(path, name, progress, unpack_to))
    except OSError as error:
        raise ReadError(f"The file cannot be opened: {error.strerror or error}.") from error
    except RecursionError:
        raise ReadError("The file's content is nested too deeply to read.") from None
    if not (reading.is_partial or reading.members or any(block.text.strip() for block in reading.blocks)):
        raise ReadError(" ".join(["The file has no text.", *reading.warnings]))
    reading.blocks = with_captions(reading.blocks)
    return reading


def recognize_file(path: Path, pages: list[int], progress: Progress) -> Reading:
    from rag.reading.ocr.reader import recognize

    reading = _storable(recognize(path, pages, progress))
    reading.blocks = with_captions(reading.blocks)
    return reading


def ending_for(path: Path) -> str:
    """For a file whose name is lost: the ending of its format, or none if that has no single one."""
    from rag.reading.decode import decode

    try:
        kind = binary_format(path, "") or text_format(decode(path.read_bytes())[0], "")
    except ReadError:
        return ""
    return {"text": ".txt", "markdown": ".md", "code": "", "image": ""}.get(kind, f".{kind}")


def size_limit(start: bytes) -> int:
    """For a file with these first bytes."""
    return MAX_RECORDING_BYTES if container_of(start) else MAX_FILE_BYTES


def check_file_size(size: int, file: Path | bytes) -> None:
    """`file` may be just its first bytes."""
    if size <= MAX_FILE_BYTES:
        return
    if isinstance(file, Path):
        with file.open("rb") as opened:
            file = opened.read(START_BYTES)
    if size > (limit := size_limit(file)):
        cure = "Split it, or save its sound alone." if container_of(file) else "Split it."
        raise ReadError(f"The file is larger than the limit of {limit // 2**20:,} MB. {cure}")


def _read(path: Path, name: str, progress: Progress, unpack_to: Path | None) -> Reading:
    size = path.stat().st_size
    if size == 0:
        raise ReadError("The file is empty.")
    check_file_size(size, path)
    if PurePosixPath(name).name.startswith("~$") and size <= _LOCK_FILE_BYTES:
        raise ReadError("This is the lock file that Office keeps beside an open document. Add the document.")
    suffix = PurePosixPath(name).suffix.lower()
    if binary := binary_format(path, suffix):
        kind = known_formats().get(binary)
        if not isinstance(kind, BinaryFormat):
            raise unsupported(binary)
        reading = _read_binary(path, kind, progress, unpack_to)
    else:
        from rag.reading.decode import decode

        text, warnings = decode(path.read_bytes())
        kind = known_formats()[text_format(text, suffix)]
        assert isinstance(kind, TextFormat)
        reading = kind.read(text, progress)
        reading.warnings += warnings
    reading.warnings[:0] = _name_warnings(suffix, kind)
    return reading


def _read_binary(path: Path, kind: BinaryFormat, progress: Progress, unpack_to: Path | None) -> Reading:
    if kind.read:
        return kind.read(path, progress)
    from rag.reading.containers.unpack import read_container

    return read_container(path, kind.name, progress, unpack_to)


def _storable(reading: Reading) -> Reading:
    """Databases and tokenizers refuse NULs and lone surrogates. Replacing them moves no other character."""
    for index, block in enumerate(reading.blocks):
        whole = "".join((block.text, block.header, *block.section))
        if ("\0" in whole or not whole.isascii()) and storable(whole) != whole:
            section = tuple(map(storable, block.section))
            text, header = storable(block.text), storable(block.header)
            reading.blocks[index] = replace(block, text=text, header=header, section=section)
    reading.warnings = [storable(warning) for warning in reading.warnings]
    return reading


def _name_warnings(suffix: str, found: Format) -> list[str]:
    """For content that is not what the name promises, such as a sign-in page that was saved as a PDF."""
    promised = {
        kind.label
        for kind in known_formats().values()
        if isinstance(kind, BinaryFormat) and suffix in kind.suffixes.split()
    }
    if not promised or found.label in promised:
        return []
    return [
        f"Its name ends in {suffix}, but it holds {found.label} and was read as that. "
        "If that is not what you expected, download or export it again."
    ]
