"""A list of an index's files and their sizes, which is there only while all that was written is on the disk.

The embedded index has no write-ahead log, so one without its seal may load and still be wrong.
"""

import json
from pathlib import Path

from storage.disk import sync_folder

NAME = "seal.json"
VERSION = 2  # an index with an earlier seal kept the vectors of deleted passages, and is rebuilt


def put_on(folder: Path) -> None:
    (folder / NAME).write_text(json.dumps([VERSION, _sizes(folder)]))


def take_off(folder: Path) -> None:
    (folder / NAME).unlink(missing_ok=True)
    sync_folder(folder)


def is_intact(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / NAME).read_bytes()) == [VERSION, _sizes(folder)])
    except (OSError, ValueError):
        return False


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != NAME)
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
