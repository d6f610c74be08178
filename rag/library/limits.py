"""How much work is taken on at once. Past a limit the refusal is immediate: nothing waits in line."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from rag.errors import FootnoteError, ReadError
from rag.reading import formats
from storage.errors import StorageError, explained

MB = 2**20


class Busy(FootnoteError):
    """The same request may succeed later."""

    type = "busy"


def check_queue(depth: Mapping[str, int], most: int) -> None:
    """`depth` counts the files in each state."""
    if depth.get("queued", 0) >= most:
        raise Busy(
            f"The queue is full: its limit is {most:,} waiting to be read (MAX_QUEUED_FILES). "
            "Add more files when some have been read."
        )


def check_file_size(size: int) -> None:
    if size > formats.MAX_FILE_BYTES:
        raise ReadError(f"The file is larger than the limit of {formats.MAX_FILE_BYTES // MB} MB. Split it.")


def check_disk(data_dir: Path, size: int, spare: int) -> None:
    """Whether an upload of this size fits. It passes through the temporary folder, often on the same disk."""
    needed: Counter[int] = Counter()
    with explained("The disk cannot be used"):
        for folder, taken in ((data_dir, size + spare), (Path(tempfile.gettempdir()), size)):
            device, free = folder.stat().st_dev, shutil.disk_usage(folder).free
            needed[device] += taken
            if free < needed[device]:
                raise StorageError(
                    f"The disk that holds {folder} is too full: {free // MB:,} MB are free, "
                    f"and {-(-needed[device] // MB):,} MB are needed. Free some space."
                )
