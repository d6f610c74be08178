"""What it takes for a write to outlast a power cut, and for a temporary file not to outlast its maker."""

import errno
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

TEMPORARY = ".footnote-"  # begins the name of every temporary file and folder
_JANITOR = """
import os, shutil, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.read()
shutil.rmtree(sys.argv[1]) if os.path.isdir(sys.argv[1]) else os.unlink(sys.argv[1])
"""

LOGS = ("-wal", "-shm", "-journal")  # SQLite's files beside a database


def sync_folder(folder: Path) -> None:
    """A new, renamed or deleted file is on the disk only when its folder is. Windows has no such step."""
    if os.name != "nt":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def write_durably(path: Path, text: str) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    sync_folder(path.parent)


def is_temporary(path: Path) -> bool:
    return re.fullmatch(rf"{re.escape(TEMPORARY)}[a-z0-9_]{{8}}(\.part)?", path.name) is not None


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


@contextmanager
def removed_if_killed(path: Path) -> Iterator[None]:
    """A small process waits on a pipe, which closes however this one ends."""
    command = [sys.executable, "-I", "-S", "-c", _JANITOR, str(path)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as janitor:
        try:
            yield
        finally:
            janitor.kill()


@contextmanager
def appearing_whole(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that has its name once it is complete and on the disk.

    It takes the place of an empty file only.
    """
    with ExitStack() as stack:
        draft = None
        if (handle := _nameless(path.parent)) is None:
            handle, name = tempfile.mkstemp(dir=path.parent, prefix=TEMPORARY, suffix=".part")
            stack.callback((draft := Path(name)).unlink, missing_ok=True)
            stack.enter_context(removed_if_killed(draft))
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
            with suppress(FileNotFoundError):
                if path.stat().st_size:  # it has come meanwhile
                    raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
                path.unlink()
            if draft is None:  # without a `src_dir_fd`, Python would link the link itself
                os.link(f"/proc/self/fd/{handle}", path, src_dir_fd=handle)
        if draft:
            draft.rename(path)
        sync_folder(path.parent)


def _nameless(folder: Path) -> int | None:
    """A file that can be given a name later. Only Linux has them, and not on every file system."""
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    return None


def peek(path: Path, query: str, *parameters: str) -> list[Any] | None:
    """The first column from an SQLite file, or None if it cannot be read. It changes no file.

    An ordinary connection would set the journal's mode, and fold a log into the file.
    """
    path = path.absolute()
    has_log = path.with_name(f"{path.name}-wal").exists()
    uri = f"{path.as_uri()}?mode=ro&{'readonly_shm' if has_log else 'immutable'}=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            return [row[0] for row in connection.execute(query, parameters)]
    except sqlite3.Error:
        return None
