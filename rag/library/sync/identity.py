"""Tells a folder from another one at the same path: a mount point, a second drive, a copy."""

import ctypes
import os
import platform
import struct
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80  # the same on every architecture


class Identity(NamedTuple):
    text: str
    is_certain: bool  # an inode's number is given out again, so only a time of birth makes it so


def identity_of(folder: Path) -> Identity:
    status = folder.stat()
    if born := _birth(folder, status):  # without the device, whose number may change with each plugging in
        return Identity(f"{status.st_ino}:{born}", is_certain=True)
    return Identity(f"{status.st_ino}:{status.st_dev}:{platform.node()}", is_certain=False)


def is_at(path: Path, identity: Identity) -> bool:
    try:
        return identity_of(path) == identity
    except OSError:
        return False


def _birth(folder: Path, status: os.stat_result) -> int:
    """In nanoseconds; 0 if the file system does not keep it."""
    if (statx := _statx()) is None:
        return max(int(getattr(status, "st_birthtime", 0) * 1e9), 0)
    answer = ctypes.create_string_buffer(_STATX_SIZE)
    failed = statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, answer)
    if failed or not struct.unpack_from("I", answer)[0] & _STATX_BTIME:
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds)


@cache
def _statx() -> Any:
    """Python's `stat` has no time of birth on Linux."""
    return getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None
