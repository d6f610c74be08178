"""The data folder, which one process owns at a time."""

from pathlib import Path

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
        self._lock: FileLock | None = None

    def acquire(self) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = FileLock(self.root / "lock", thread_local=False)
            self._lock.acquire(blocking=False)
        except Timeout:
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
        if self._lock:
            self._address.unlink(missing_ok=True)
            self._lock.release()
            self._lock = None

    def announce(self, url: str) -> None:
        """Tell other processes where the owner listens."""
        self._address.write_text(url, "utf-8")

    def address(self) -> str | None:
        """Where the owner listens. To be trusted only after `acquire` has raised `FolderInUse`."""
        try:
            return self._address.read_text("utf-8") or None
        except FileNotFoundError:
            return None
