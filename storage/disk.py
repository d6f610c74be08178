"""What it takes for a write to outlast a power cut."""

import os
from pathlib import Path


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
