"""The files as they were uploaded, named by their SHA-256.

One that the catalog does not know is deleted only if a mark beside it shows that Footnote was in the middle
of adding or deleting it. Any other is set aside, and a file with another kind of name is left alone.
"""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from storage.disk import TEMPORARY, is_temporary, remove, sync_folder
from storage.errors import explained

SET_ASIDE = "set-aside"  # beside the originals
SYNCS_AT_ONCE = 8  # the disk flushes its cache once for all that wait
_HASH = re.compile("[0-9a-f]{64}")
_MARK = re.compile(rf"{re.escape(TEMPORARY)}([0-9a-f]{{64}})\.loose")


@dataclass(frozen=True)
class Received:
    path: Path
    sha256: str
    size: int


def hashes_in(root: Path) -> set[str]:
    """Those of the files that are kept there, which leaves out temporary ones."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(root) as entries:
        return {each.name for each in entries if _HASH.fullmatch(each.name) and not each.is_dir()}
    return set()


def _besides(root: Path, kept: Set[str]) -> list[Path]:
    """No path is made of the many that are kept."""
    return [root / name for name in os.listdir(root) if name not in kept]  # noqa: PTH208


def strangers(root: Path, *, in_library: bool) -> list[Path]:
    """What Footnote did not put there."""
    kept = hashes_in(root)
    others = (path for path in root.glob("*") if path.name not in kept and not _MARK.fullmatch(path.name))
    return [path for path in others if not (is_temporary(path) or (in_library and _is_old_temporary(path)))]


def _is_old_temporary(path: Path) -> bool:
    """Formats 0001 and 0002 used Python's own names, and its private modes."""
    with suppress(FileNotFoundError):
        named = re.fullmatch(r"tmp[a-z0-9_]{8}" + ("" if path.is_dir() else r"\.part"), path.name)
        return bool(named and path.lstat().st_mode & 0o077 == 0)
    return False


class Originals:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._aside = root.parent / SET_ASIDE
        self._unrecorded: dict[Path, str] = {}  # hashes of what was kept, by where it came from
        self._failure = f"The file could not be stored in {root}"
        with explained(f"{root} cannot be used"):
            if not root.exists():
                root.mkdir(exist_ok=True)
                sync_folder(root.parent)

    def path(self, sha256: str) -> Path:
        return self._root / sha256

    @contextmanager
    def receive(self, stream: IO[bytes]) -> Iterator[Received]:
        """One stream of `receiving`, ready to be kept."""
        with self.receiving() as copy:
            self.flush(received := copy(stream))
            yield received

    @contextmanager
    def receiving(self) -> Iterator[Callable[[IO[bytes]], Received]]:
        """Copies streams to temporary files, which are gone afterwards unless `keep` was called.

        What is kept must be in the catalog by the end of the block.
        """
        paths: set[Path] = set()

        def copy(stream: IO[bytes]) -> Received:
            digest, size = hashlib.sha256(), 0
            with explained(self._failure):
                handle, name = tempfile.mkstemp(dir=self._root, prefix=TEMPORARY, suffix=".part")
                paths.add(path := Path(name))
                try:
                    with os.fdopen(handle, "wb") as file:
                        while data := stream.read(1 << 20):
                            digest.update(data)
                            size += file.write(data)
                except BaseException:
                    path.unlink()  # the next file may need its room
                    raise
            return Received(path, digest.hexdigest(), size)

        try:
            with self._recording(paths.__contains__):
                yield copy
        finally:
            for path in paths:
                path.unlink(missing_ok=True)

    def flush(self, *received: Received) -> None:
        """Make copies ready to be kept."""

        def sync(some: Iterable[Received]) -> None:
            for each in some:
                with explained(self._failure), each.path.open("r+b", buffering=0) as file:
                    os.fsync(file.fileno())

        if len(received) < SYNCS_AT_ONCE:
            sync(received)
            return
        with ThreadPoolExecutor(SYNCS_AT_ONCE) as pool:
            list(pool.map(sync, (received[start::SYNCS_AT_ONCE] for start in range(SYNCS_AT_ONCE))))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the same disk, and as private, as the originals."""
        with explained(self._failure):
            made = tempfile.TemporaryDirectory(dir=self._root, prefix=TEMPORARY, ignore_cleanup_errors=True)
        with made as folder, self._recording(lambda path: path.is_relative_to(folder)):
            yield Path(folder)

    def measure(self, path: Path) -> Received:
        """Make a file in a scratch folder ready to be kept."""
        with explained(self._failure), path.open("r+b") as file:
            os.fsync(file.fileno())
            return Received(path, hashlib.file_digest(file, "sha256").hexdigest(), file.tell())

    def keep(self, *received: Received) -> None:
        """They are on the disk when this returns, so the catalog may then name them."""
        with explained(self._failure):
            for each in received:
                if not (kept := self.path(each.sha256)).exists():
                    (mark := self._mark(each.sha256)).open("wb", buffering=0).close()
                    try:
                        each.path.replace(kept)
                    except OSError:
                        mark.unlink()
                        raise
                self._unrecorded[each.path] = each.sha256
            sync_folder(self._root)

    def delete(self, *hashes: str) -> None:
        """One that cannot be deleted is marked, so that `tidy` does it later."""
        failure = None
        with explained(f"A file in {self._root} could not be deleted"):
            for sha256 in hashes:
                try:
                    self.path(sha256).unlink(missing_ok=True)
                    self._mark(sha256).unlink(missing_ok=True)
                except OSError as error:
                    self._mark(sha256).touch()
                    # Windows cannot delete a file that the reader has open.
                    if not (os.name == "nt" and isinstance(error, PermissionError)):
                        failure = error
            sync_folder(self._root)
            if failure:
                raise failure

    def tidy(self, known: Set[str], spare_seconds: float = 0) -> set[str]:
        """Delete what a crash left behind, and take back what is known again. Gives the unknown files.

        Temporary files younger than `spare_seconds` may be in use.
        """
        with explained(f"{self._root} could not be tidied"):
            held = hashes_in(self._root)
            for path in _besides(self._root, held):
                with suppress(FileNotFoundError):  # its maker has just deleted it
                    if mark := _MARK.fullmatch(path.name):
                        if mark[1] not in known:
                            self.path(mark[1]).unlink(missing_ok=True)
                            held.discard(mark[1])
                        path.unlink()
                    elif (is_temporary(path) or _is_old_temporary(path)) and not (
                        spare_seconds and time.time() - path.stat().st_mtime < spare_seconds
                    ):
                        remove(path)
            for sha256 in hashes_in(self._aside) & known - held:
                shutil.move(self._aside / sha256, self.path(sha256))
            return held - known

    def set_aside(self, hashes: Iterable[str]) -> None:
        with explained(f"Files could not be set aside in {self._aside}"):
            self._aside.mkdir(mode=0o700, exist_ok=True)
            for sha256 in hashes:
                shutil.move(self.path(sha256), self._aside / sha256)
            sync_folder(self._aside)

    def _mark(self, sha256: str) -> Path:
        return self._root / f"{TEMPORARY}{sha256}.loose"

    @contextmanager
    def _recording(self, is_source: Callable[[Path], bool]) -> Iterator[None]:
        """The files that were kept from there lose their marks, unless the block fails."""
        try:
            yield
        finally:
            paths = list(filter(is_source, self._unrecorded.copy()))
            kept = [self._unrecorded.pop(path) for path in paths]
        for sha256 in kept:
            with suppress(OSError):  # `tidy` takes it off
                self._mark(sha256).unlink()
