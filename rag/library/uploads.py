"""What becomes of a file whose name is taken, and what its sender is told."""

import io
from collections.abc import Iterator
from itertools import count
from pathlib import PurePosixPath
from typing import IO, Any, Literal

from pydantic import Field

from rag.errors import Conflict
from rag.library.limits import check_file_size
from rag.text import names
from rag.types import Document

IfExists = Literal["replace", "keep_both", "refuse"]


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
    stream.seek(0, io.SEEK_END)
    check_file_size(stream.tell() - start)
    stream.seek(start)
    return stream


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._size += len(data)
        check_file_size(self._size)
        buffer[: len(data)] = data
        return len(data)
