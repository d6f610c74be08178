"""The data folder, which one process owns at a time, unless both stores are servers."""

import os
import sys
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from storage.errors import FolderInUse, StorageError


class DataFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.catalog = root / "catalog.sqlite"
        self.originals = root / "originals"
        self.index = root / "index"
        self.evaluation = root / "evaluation"
        self._address = root / "address"
        self._pass = root / "pass"
        self._lock: FileLock | None = None
        self._share: IO[bytes] | None = None

    def acquire(self, *, shared: bool = False) -> None:
        """Those that share the folder keep out, and are kept out by, one that would own it."""
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if shared:
                self._share = _share(self.root / "lock")
                return
            self._lock = FileLock(self.root / "lock", thread_local=False)
            self._lock.acquire(blocking=False)
        except (Timeout, BlockingIOError):
            self._lock = None
            where = f" at {address}" if (address := self.address()) else ""
            raise FolderInUse(
                f"Footnote is already running on {self.root}{where}. "
                "Use that one, stop it, or set RAG_DATA_DIR to another folder."
            ) from None
        except OSError as error:
            raise StorageError(
                f"The data folder {self.root} cannot be used: {error.strerror}. Set RAG_DATA_DIR to another."
            ) from error
        self._address.unlink(missing_ok=True)  # left by an owner that was killed

    def release(self) -> None:
        if self._share:
            self._share.close()
            self._share = None
        if self._lock:
            self._address.unlink(missing_ok=True)
            self._pass.unlink(missing_ok=True)
            self._lock.release()
            self._lock = None

    def announce(self, url: str, secret: str) -> None:
        """Tell other processes where the owner listens, and the pass that lets them in."""
        if not self._share:  # a process that shares it may be on another machine
            self._pass.unlink(missing_ok=True)
            with os.fdopen(os.open(self._pass, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(secret)
            self._address.write_text(url, "utf-8")

    def address(self) -> str | None:
        """Where the owner listens. To be trusted only after `acquire` has raised `FolderInUse`."""
        return _announced(self._address)

    def owners_pass(self) -> str | None:
        return _announced(self._pass)


def _announced(file: Path) -> str | None:
    try:
        return file.read_text("utf-8") or None
    except FileNotFoundError:
        return None


def _share(lock: Path) -> IO[bytes]:
    if sys.platform == "win32":
        raise StorageError("Several processes can share a library only on Linux or macOS. Use containers.")
    import fcntl

    file = lock.open("a+b")
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        file.close()
        raise
    return file
