"""What is taken in: the limits, which refuse at once, and what becomes of a file whose name is taken."""

import io
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

from pydantic import Field

from rag.errors import Conflict, FootnoteError
from rag.reading.formats import check_file_size
from rag.reading.kinds.recordings import START_BYTES
from rag.text import names
from rag.types import Document
from storage.errors import StorageError, explained

IfExists = Literal["replace", "keep_both", "refuse"]

MB = 2**20
LONGEST_TEXT = 2_000_000  # characters, of one that is pasted


class Upload(Document):
    replaced: bool = Field(default=False, description="It takes the place of a different file of its name.")
    name_taken: bool = Field(
        default=False, description="It was refused, since a different file has its name."
    )


class NameTaken(Conflict):
    pass


def numbered(name: str) -> Iterator[str]:
    """`a.pdf`, `a (2).pdf`, `a (3).pdf`. The ending stays last, since a file is read by it."""
    yield name
    path = PurePosixPath(name)
    for number in count(2):
        yield names.document_name(str(path.with_name(f"{path.stem} ({number}){path.suffix}")))


def within_limit(stream: IO[bytes]) -> IO[bytes]:
    """A file that is too large is refused before it is copied or, if its size is not known, on the way."""
    if not (hasattr(stream, "seekable") and stream.seekable()):
        return io.BufferedReader(_Counted(stream))
    start = stream.tell()
    first = stream.read(START_BYTES)
    stream.seek(0, io.SEEK_END)
    check_file_size(stream.tell() - start, first)
    stream.seek(start)
    return stream


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._size = 0
        self._first = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._size += len(data)
        self._first = (self._first + data[:START_BYTES])[:START_BYTES]
        check_file_size(self._size, self._first)
        buffer[: len(data)] = data
        return len(data)


class Busy(FootnoteError):
    """The same request may succeed later."""

    type = "busy"


def check_disk(data_dir: Path, size: int, spare: int) -> None:
    """Whether an upload of this size fits. It passes through the temporary folder, often on the same disk."""
    needed: Counter[int] = Counter()
    with explained("The disk cannot be used"):
        for folder, taken in ((data_dir, size + spare), (Path(tempfile.gettempdir()), size)):
            device, free = folder.stat().st_dev, shutil.disk_usage(folder).free
            needed[device] += taken
            if free < needed[device]:
                raise StorageError(
                    f"The disk that holds {folder} is too full: {free // MB:,} MB are free, "
                    f"and {-(-needed[device] // MB):,} MB are needed. Free some space."
                )
