"""Times a look at a synced folder in which nothing has changed: `python -m benchmarks.folders [FILES]`."""

import io
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage.catalog import Catalog

PER_FOLDER = 50
LOOKS = 21
TEXT = b"Ferries sail at six."


def main(files: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, settings = Path(scratch) / "papers", Settings(data_dir=Path(scratch) / "data")
        names = [f"shelf {number // PER_FOLDER}/note {number}.txt" for number in range(files)]
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(TEXT)
        _stock(settings, names)
        with Services(settings) as services:
            folder = services.folders.add(LOCAL_USER, str(root))
            taken = services.folders.sync(LOCAL_USER, folder.id).folder.files
            seconds, pauses = [], []
            for _ in range(LOOKS):
                began = time.thread_time()
                pauses.append(services.folders.sync(LOCAL_USER, folder.id, wait=False).pause)
                seconds.append(time.thread_time() - began)
    print(f"{taken:,} files: {statistics.median(seconds) * 1000:.0f} ms of processor time a look,", end=" ")
    print(f"then a pause of {statistics.median(pauses):.1f} s (medians of {LOOKS})")


def _stock(settings: Settings, names: list[str]) -> None:
    """Documents of one content, which the sync then adopts: only the looks are to be timed."""
    with Services(settings) as services:
        first = services.library.add(LOCAL_USER, names[0], io.BytesIO(TEXT))
        collection_id = services.library.writable_collection_id(LOCAL_USER, None)
        while services.library.queue_depth():
            time.sleep(0.1)
    with closing(Catalog(services.folder.catalog)) as catalog:
        for name in names[1:]:
            catalog.documents.put(collection_id, name, first.version, len(TEXT))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5000)
