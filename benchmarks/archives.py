"""How long other writers wait while ZIPs of many small files are added, replaced and removed.

python -m benchmarks.archives [FILES]
"""

import io
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER

PAUSE_SECONDS = 0.05


def archive(files: int, hour: int) -> io.BytesIO:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as zipped:
        for number in range(files):
            # ZipInfo's date is fixed, so the same hour gives the same bytes.
            zipped.writestr(zipfile.ZipInfo(f"{hour}/{number}.txt"), f"Ferry {number} sails at {hour}.")
    data.seek(0)
    return data


def measure(services: Services, label: str, work: Callable[[], object]) -> None:
    """The small write stands for a question's, which stores its turn."""
    waits, began = [0.0], time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not working.done():
            asked = time.monotonic()
            services.preferences.set(LOCAL_USER.id, "benchmark", str(asked))
            waits.append(time.monotonic() - asked)
            time.sleep(PAUSE_SECONDS)
        working.result()
    print(f"{label}: {time.monotonic() - began:.1f} s; the longest wait of a write: {max(waits):.2f} s")


def main(files: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Services(
            Settings(data_dir=Path(folder), llm_provider="quotes", max_queued_files=3 * files)
        ) as services,
    ):
        library = services.library
        services.indexer.index()

        def add(hours: dict[str, int]) -> None:
            archives = {name: archive(files, hour) for name, hour in hours.items()}
            for added in [library.add(LOCAL_USER, name, data) for name, data in archives.items()]:
                while library.document(LOCAL_USER, added.id).status in ("queued", "reading"):
                    time.sleep(PAUSE_SECONDS)

        # Both at once, or the second would wait in the queue behind the members of the first.
        measure(services, "Unpacking two", lambda: add({"a.zip": 6, "b.zip": 7}))
        measure(services, "Replacing one", lambda: add({"a.zip": 7}))
        stored = library.scope(LOCAL_USER, None, ["a.zip"])[0]
        measure(services, "Removing one", lambda: library.remove(LOCAL_USER, stored.id))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
