"""The data folder, which one process owns at a time, unless both stores are servers."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from storage import originals
from storage.disk import LOGS, peek
from storage.errors import FolderInUse, StorageError, explained
from storage.index import shards

NAMED = 5  # of the files that are in the way


class DataFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.catalog = root / "catalog.sqlite"
        self.originals = root / "originals"
        self.index = root / "index"
        self.set_aside = root / originals.SET_ASIDE
        self.evaluation = root / "evaluation" / ".footnote-run"  # deleted whole, so its name is its own
        self.catalog_mark = root / "catalog-id"  # the library's id, when the catalog is SQLite's
        self.server_mark = root / "library-id"  # and when it is in PostgreSQL
        self._address = root / "address"
        self._pass = root / "pass"
        self._has_announced = False
        self._lock: FileLock | None = None
        self._share: IO[bytes] | None = None

    def acquire(self, *, shared: bool = False) -> None:
        """Those that share the folder keep out, and are kept out by, one that would own it."""
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = self.root / "lock"
            if not lock.exists():  # so that a refused folder does not even get this file
                self._refuse(self._in_the_way())
            elif lock.stat().st_size and not self._holds_library():
                self._refuse([lock])
            if shared:
                self._share = _share(lock)
                return
            owned = FileLock(lock, thread_local=False)
            owned.acquire(blocking=False)
            try:
                self._refuse(self._in_the_way())
            except BaseException:
                owned.release()
                raise
            self._lock = owned
        except (Timeout, BlockingIOError):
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
        self._pass.unlink(missing_ok=True)

    def release(self) -> None:
        if self._share:
            self._share.close()
            self._share = None
        if self._lock:
            if self._has_announced:
                self._address.unlink(missing_ok=True)
                self._pass.unlink(missing_ok=True)
                self._has_announced = False
            self._lock.release()
            self._lock = None

    def announce(self, url: str, secret: str) -> None:
        """Tell other processes where the owner listens, and the pass that lets them in."""
        if not self._share:  # a process that shares it may be on another machine
            self._has_announced = True
            self._pass.unlink(missing_ok=True)
            with os.fdopen(os.open(self._pass, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(secret)
            self._address.write_text(url, "utf-8")

    def address(self) -> str | None:
        """Where the owner listens. To be trusted only after `acquire` has raised `FolderInUse`."""
        return _announced(self._address)

    def owners_pass(self) -> str | None:
        return _announced(self._pass)

    def catalog_files(self) -> list[Path]:
        paths = (self.catalog.with_name(self.catalog.name + ending) for ending in ("", *LOGS))
        return [path for path in paths if path.exists()]

    def strangers(self) -> list[Path]:
        """What Footnote did not put in its own folders. It never deletes them."""
        in_library, runs = self._holds_library(), self.evaluation.parent
        folders = (self.originals, self.index, runs, self.set_aside, self.root / "keys")
        found = [path for path in folders if path.exists() and not path.is_dir()]
        found += originals.strangers(self.originals, in_library=in_library)
        found += originals.strangers(self.set_aside, in_library=False)
        found += shards.strangers(self.index)
        found += (path for path in runs.glob("*") if path != self.evaluation)
        found += (path for path in self.root.glob("keys/*") if not path.name.endswith("-local"))
        return sorted(found)

    def remove_old_run(self) -> None:
        """Formats 0001 and 0002 had a run's passing library in `evaluation/` itself, without a lock."""
        run = DataFolder(self.evaluation.parent)
        with explained(f"{run.root} could not be tidied"):
            if not (run.root / "lock").exists() and peek(run.catalog, "SELECT 1 FROM contents") is not None:
                shards.remove_all(run.index)
                files = originals.Originals(run.originals)
                files.delete(*originals.hashes_in(run.originals))
                files.tidy(set())
                with suppress(OSError):
                    run.originals.rmdir()
                for path in reversed(run.catalog_files()):
                    path.unlink()

    def listed(self, paths: list[Path]) -> str:
        names = ", ".join(path.relative_to(self.root).as_posix() for path in paths[:NAMED])
        return names + (f" and {len(paths) - NAMED} more" if len(paths) > NAMED else "")

    def _holds_library(self) -> bool:
        marked = any(_holds(mark, "[0-9a-f]{32}") for mark in (self.catalog_mark, self.server_mark))
        return marked or bool(self.catalog.is_file() and self.catalog.stat().st_size)

    def _in_the_way(self) -> list[Path]:
        """A library lives with strangers in its folders, but a new one does not move in with them."""
        in_library = self._holds_library()
        forms = dict.fromkeys((self.catalog_mark, self.server_mark), "([0-9a-f]{32})?")
        forms |= {self._address: r"(http://\S+:\d+\S*)?", self._pass: r"(fn_[\w-]{43})?"}
        found = [path for path, form in forms.items() if os.path.lexists(path) and not _holds(path, form)]
        if in_library:
            # A damaged catalog has no tables to show, and is reported as such when it is opened.
            tables = peek(self.catalog, "SELECT name FROM sqlite_master WHERE type = 'table'")
            is_foreign = tables and not {"alembic_version", "contents", "passages"} <= set(tables)
            return found + ([self.catalog] if is_foreign else [])
        if not self.originals.exists():  # no owner has been here to leave them
            found += (path for path in (self._address, self._pass) if path.exists() and path not in found)
        return found + self.strangers()

    def _refuse(self, paths: list[Path]) -> None:
        if paths:
            raise StorageError(
                f"The data folder {self.root} holds files that Footnote did not make: {self.listed(paths)}. "
                "Nothing was changed. Set RAG_DATA_DIR to a new or empty folder, or move them away."
            )


def _holds(file: Path, form: str) -> bool:
    is_small = file.is_file() and file.stat().st_size < 4096
    return is_small and re.fullmatch(form, file.read_text("utf-8", errors="replace")) is not None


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
