"""Reads a file, and fails unless it was the scanned one, unchanged, from first byte to last."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rag.errors import ReadError
from rag.library.sync.scan import File, Stamp


class Unsettled(Exception):
    """Something changed since the scan. The next one will tell what."""


@contextmanager
def open_steady(
    file: File, check: Callable[[], None], last_check: Callable[[], None] | None = None
) -> Iterator["io.BufferedReader[_Steady]"]:
    """`check` is called after each piece, and `last_check` at the end. Both may raise to end the reading."""
    with _explained():
        raw = io.FileIO(file.path, opener=_without_waiting)
    with raw, io.BufferedReader(_Steady(raw, file, check, last_check)) as stream:
        yield stream


class _Steady(io.RawIOBase):
    def __init__(
        self, raw: io.FileIO, file: File, check: Callable[[], None], last_check: Callable[[], None] | None
    ) -> None:
        self._raw = raw
        self._file = file
        self._check = check
        self._last_check = last_check

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _explained():
            size = self._raw.readinto(buffer)
            status = Path(self._file.path).stat()
            is_same = os.path.samestat(status, os.fstat(self._raw.fileno()))
        if not is_same or Stamp.of(status) != self._file.stamp:
            raise Unsettled
        self._check()
        if not size and self._last_check:
            self._last_check()
            self._last_check = None
        return size or 0


def _without_waiting(path: str, flags: int) -> int:
    """A pipe that has taken the file's place would block for ever."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Unsettled from None
    except OSError as error:
        raise ReadError(f"It cannot be read: {error.strerror}.") from error
