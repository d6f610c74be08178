"""Lists a folder's files by document name, without opening any."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from rag.errors import InvalidInput
from rag.library.files import is_passed_over
from rag.library.sync.shapes import Skipped
from rag.text.names import document_name

SHOWN_LENGTH = 200  # of a name that is too long to be a document's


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
