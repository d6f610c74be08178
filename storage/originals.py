"""The files as they were uploaded, named by their SHA-256."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from storage.disk import sync_folder
from storage.errors import explained

HASH_LENGTH = 64


@dataclass(frozen=True)
class Received:
    path: Path
    sha256: str
    size: int


def hashes_in(root: Path) -> set[str]:
    """Those of the files that are kept there, which leaves out temporary ones."""
    return {path.name for path in root.glob("?" * HASH_LENGTH)}


class Originals:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._failure = f"The file could not be stored in {root}"
        with explained(f"{root} cannot be used"):
            if not root.exists():
                root.mkdir(exist_ok=True)
                sync_folder(root.parent)

    def path(self, sha256: str) -> Path:
        return self._root / sha256

    @contextmanager
    def receive(self, stream: IO[bytes]) -> Iterator[Received]:
        """Copy the stream to a temporary file, which is gone afterwards unless `keep` was called."""
        with explained(self._failure):
            handle, name = tempfile.mkstemp(dir=self._root, suffix=".part")
        try:
            digest, size = hashlib.sha256(), 0
            with explained(self._failure), os.fdopen(handle, "wb") as file:
                while data := stream.read(1 << 20):
                    digest.update(data)
                    size += file.write(data)
                file.flush()
                os.fsync(file.fileno())
            yield Received(Path(name), digest.hexdigest(), size)
        finally:
            Path(name).unlink(missing_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the same disk, and as private, as the originals."""
        with explained(self._failure):
            made = tempfile.TemporaryDirectory(dir=self._root, ignore_cleanup_errors=True)
        with made as folder:
            yield Path(folder)

    def measure(self, path: Path) -> Received:
        """Make a file in a scratch folder ready to be kept."""
        with explained(self._failure), path.open("r+b") as file:
            os.fsync(file.fileno())
            return Received(path, hashlib.file_digest(file, "sha256").hexdigest(), file.tell())

    def keep(self, received: Received) -> None:
        """It is on the disk when this returns, so the catalog may then name it."""
        with explained(self._failure):
            if not self.path(received.sha256).exists():
                received.path.replace(self.path(received.sha256))
            sync_folder(self._root)

    def delete(self, sha256: str) -> None:
        with explained(f"A file in {self._root} could not be deleted"):
            try:
                self.path(sha256).unlink(missing_ok=True)
            except PermissionError:
                # Windows cannot delete a file that the reader has open; `keep_only` will, later.
                if os.name != "nt":
                    raise

    def keep_only(self, hashes: Set[str], spare_seconds: float = 0) -> None:
        """Delete what a crash left behind. Temporary files younger than `spare_seconds` may be in use."""
        with explained(f"{self._root} could not be tidied"):
            for path in self._root.iterdir():
                if path.name in hashes:
                    continue
                with suppress(FileNotFoundError):  # its maker has just deleted it
                    is_temporary = len(path.name) != HASH_LENGTH
                    if is_temporary and spare_seconds and time.time() - path.stat().st_mtime < spare_seconds:
                        continue
                    if path.is_dir():
                        shutil.rmtree(path)
                    else:
                        self.delete(path.name)
