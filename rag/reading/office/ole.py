"""The container of the older Microsoft formats."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from olefile import OleFileIO
from olefile.olefile import OleFileError

from rag.errors import ReadError


@contextmanager
def open_ole(source: Path | BinaryIO) -> Iterator[OleFileIO]:
    try:
        with OleFileIO(str(source) if isinstance(source, Path) else source) as container:
            yield container
    except (OleFileError, struct.error, LookupError, ValueError):
        raise ReadError("The file is cut short or damaged. Copy or download it again.") from None


def stream(container: OleFileIO, name: str) -> bytes:
    """Empty if there is none of that name."""
    if not container.exists(name):
        return b""
    data = container.openstream(name).read()
    if len(data) < container.get_size(name):
        raise ReadError("The file is cut short. Copy or download it again.")
    return data
