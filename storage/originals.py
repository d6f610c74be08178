"""The files as they were uploaded, named by their SHA-256."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from storage.errors import StorageError


@dataclass(frozen=True)
class Received:
    path: Path
    sha256: str
    size: int


class Originals:
    def __init__(self, root: Path) -> None:
        self._root = root
        root.mkdir(exist_ok=True)

    def path(self, sha256: str) -> Path:
        return self._root / sha256

    @contextmanager
    def receive(self, stream: IO[bytes]) -> Iterator[Received]:
        """Copy the stream to a temporary file, which is gone afterwards unless `keep` was called."""
        handle, name = tempfile.mkstemp(dir=self._root, suffix=".part")
        try:
            digest, size = hashlib.sha256(), 0
            try:
                with os.fdopen(handle, "wb") as file:
                    while data := stream.read(1 << 20):
                        digest.update(data)
                        size += file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise StorageError(
                    f"The file could not be stored in {self._root}: {error.strerror}."
                ) from error
            yield Received(Path(name), digest.hexdigest(), size)
        finally:
            Path(name).unlink(missing_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the same disk, and as private, as the originals."""
        with tempfile.TemporaryDirectory(dir=self._root, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    @staticmethod
    def measure(path: Path) -> Received:
        """Make a file in a scratch folder ready to be kept."""
        with path.open("r+b") as file:
            os.fsync(file.fileno())
            return Received(path, hashlib.file_digest(file, "sha256").hexdigest(), file.tell())

    def keep(self, received: Received) -> None:
        if not self.path(received.sha256).exists():
            received.path.replace(self.path(received.sha256))

    def delete(self, sha256: str) -> None:
        try:
            self.path(sha256).unlink(missing_ok=True)
        except PermissionError:
            # Windows cannot delete a file that the reader has open; `keep_only` will, at the next start.
            if os.name != "nt":
                raise

    def keep_only(self, hashes: Set[str]) -> None:
        """Delete what a crash left behind."""
        for path in self._root.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name not in hashes:
                path.unlink()
