"""A folder on the disk: which one it is, its files by document name, and reading one that may be changing."""

import ctypes
import io
import os
import platform
import stat
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from rag.errors import InvalidInput, ReadError
from rag.library.files import is_passed_over
from rag.library.sync.reports import Skipped
from rag.text.names import document_name

SHOWN_LENGTH = 200  # of a name that is too long to be a document's

_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80  # the same on every architecture


class Stamp(NamedTuple):
    """While it stays the same, so do the bytes. A program can set the first time, but not the second."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split()))

    def __str__(self) -> str:
        return f"{self.size} {self.modified_ns} {self.changed_ns} {self.inode}"


class File(NamedTuple):
    path: str
    stamp: Stamp


@dataclass
class Scan:
    files: dict[str, list[File]] = field(default_factory=dict)  # several paths can give one name
    unseen: list[str] = field(default_factory=list)  # the files and sub-folders that could not be looked at
    mounts: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def is_within(path: Path, folders: Sequence[Path]) -> bool:
    """By inode, since a folder can have several paths."""
    inodes = _inodes(folders)
    return bool(inodes & _inodes([path, *path.parents]))


def scan(folder: Path, private: Sequence[Path]) -> Scan:
    """Never enters a `private` folder. Raises OSError if the folder itself cannot be listed."""
    return _Scanner(Path(os.path.realpath(folder)), private).run()


class _Scanner:
    def __init__(self, root: Path, private: Sequence[Path]) -> None:
        self._root = root
        self._private = private
        self._private_inodes = _inodes(private)
        self._found = Scan()
        self._to_list: list[tuple[str, str, tuple[tuple[int, int], ...]]] = []

    def run(self) -> Scan:
        self._list(str(self._root), "", (_inode(self._root.stat()),))
        while self._to_list:
            path, relative, above = self._to_list.pop()
            try:
                self._list(path, f"{relative}/", above)
            except FileNotFoundError:
                pass  # removed or renamed this moment
            except OSError as error:
                self._unseen(relative, error)
        return self._found

    def _list(self, folder: str, prefix: str, above: tuple[tuple[int, int], ...]) -> None:
        with os.scandir(folder) as listing:
            paths = {entry.name: entry.path for entry in listing}
        for name, path in paths.items():
            if is_passed_over(name):
                continue
            try:
                status = os.lstat(path)
                if stat.S_ISDIR(status.st_mode):
                    self._folder(path, prefix + name, status, above)
                elif stat.S_ISLNK(status.st_mode):
                    self._link(path, prefix + name)
                elif status.st_size or f"{name}.part" not in paths:  # Firefox holds a download's place so
                    self._file(path, prefix + name, status)
            except FileNotFoundError:
                pass
            except OSError as error:
                self._unseen(prefix + name, error)

    def _folder(
        self, path: str, relative: str, status: os.stat_result, above: tuple[tuple[int, int], ...]
    ) -> None:
        inode = _inode(status)
        if inode in self._private_inodes:
            self._skip(relative, "It is Footnote's own folder.", is_fault=False)
        elif getattr(status, "st_reparse_tag", 0) and Path(path).resolve() != Path(path):  # a junction
            self._link(path, relative)
        elif not (status.st_ino and inode in above):  # a folder can be mounted inside itself
            if status.st_dev != above[-1][0]:
                self._found.mounts.append(_label(relative))
            self._to_list.append((path, relative, (*above, inode)))

    def _link(self, path: str, relative: str) -> None:
        target = Path(os.path.realpath(path))
        if not target.is_relative_to(self._root) or is_within(target, self._private):
            self._skip(relative, "It is a link that leads out of the folder.", is_fault=False)
        elif not any(map(is_passed_over, target.relative_to(self._root).parts)):
            # A folder's files are found under its own name, and a loop of links ends at a link.
            self._file(str(target), relative, target.lstat())

    def _file(self, path: str, relative: str, status: os.stat_result) -> None:
        if stat.S_ISREG(status.st_mode):
            try:
                self._found.files.setdefault(document_name(relative), []).append(File(path, Stamp.of(status)))
            except InvalidInput as error:
                self._skip(relative, error.message)

    def _unseen(self, relative: str, error: OSError) -> None:
        self._found.unseen.append(_label(relative))
        self._skip(relative, f"It cannot be opened: {error.strerror}. What came from it is kept.")

    def _skip(self, relative: str, reason: str, is_fault: bool = True) -> None:
        self._found.skipped.append(Skipped(name=_label(relative), reason=reason, is_fault=is_fault))


def _label(relative: str) -> str:
    try:
        return document_name(relative)
    except InvalidInput:
        return ascii(relative[:SHOWN_LENGTH])


def _inode(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _inodes(paths: Sequence[Path]) -> set[tuple[int, int]]:
    found = set()
    for path in paths:
        with suppress(OSError):
            found.add(_inode(path.stat()))
    return found


class Identity(NamedTuple):
    """Tells a folder from another one at the same path: a mount point, a second drive, a copy."""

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


class Unsettled(Exception):
    """Something changed since the scan. The next one will tell what."""


@contextmanager
def open_unchanged(file: File, check: Callable[[], None]) -> Iterator["io.BufferedReader[_Unchanged]"]:
    """Reading fails unless it is the scanned file, unchanged from first byte to last.

    `check` is called after each piece, and may raise to end the reading.
    """
    with _explained():
        raw = io.FileIO(file.path, opener=_without_waiting)
    with raw, io.BufferedReader(_Unchanged(raw, file, check)) as stream:
        yield stream


class _Unchanged(io.RawIOBase):
    def __init__(self, raw: io.FileIO, file: File, check: Callable[[], None]) -> None:
        self._raw = raw
        self._file = file
        self._check = check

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
