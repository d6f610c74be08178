"""Tells a file's own fault from the computer's, when its reader fails."""

import errno
import os
from collections.abc import Callable

from rag.errors import ReadError
from rag.reading.blocks import Reading
from rag.reading.worker import ReaderEnded
from storage.errors import StorageError

ATTEMPTS = 3
NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def persistently(read: Callable[[], Reading]) -> Reading:
    """A reader that ends once may have been killed. The count is not stored, so a killed server adds none."""
    for _ in range(ATTEMPTS):
        try:
            return read()
        except ReaderEnded as error:
            reason = error.message
        except ReadError as error:
            if any(words in error.message for words in NO_ROOM):
                raise StorageError("The disk that holds the data folder is full. Free some space.") from error
            raise
    raise ReadError(f"{reason} It was tried {ATTEMPTS} times.")
