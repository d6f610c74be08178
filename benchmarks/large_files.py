"""Reads a large text, CSV and JSON Lines file and a workbook in the worker, under its usual limits.

Run from the repository: python benchmarks/large_files.py [MEGABYTES] [KIND...]
"""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from rag.reading.worker import ReaderProcess

WORKBOOK_ROWS_PER_MEGABYTE = 1000
LINES: dict[str, Callable[[int], str]] = {
    "txt": lambda n: (
        f"Entry {n}: the harbour’s office let berth {n % 97} to a trawler for {n % 12} months.\r\n"
    ),
    "csv": lambda n: ",".join(map(str, cells(n))) + "\r\n",
    "jsonl": lambda n: json.dumps(dict(zip(map(str, cells(0)), cells(n), strict=True))) + "\n",
}


def cells(n: int) -> list[str | float]:
    if n == 0:
        return ["Entry", "Date", "Vessel", "Quay", "Cargo", "Tonnes", "Fee", "Remark"]
    return [
        n,
        f"2024-05-{n % 28 + 1:02}",
        f"Trawler {n % 977}",
        "Süd",
        "Herring",
        n % 400,
        n / 4,
        "Paid on arrival",
    ]


def write(path: Path, kind: str, megabytes: int) -> int:
    """Gives the number of lines."""
    count = 0
    if kind == "xlsx":
        from openpyxl import Workbook

        workbook = Workbook(write_only=True)
        sheet = workbook.create_sheet("Log")
        for count in range(1, megabytes * WORKBOOK_ROWS_PER_MEGABYTE + 1):
            sheet.append(cells(count - 1))
        workbook.save(path)
        return count
    with path.open("wb") as file:
        while file.tell() < megabytes * 2**20:
            file.write(LINES[kind](count).encode())
            count += 1
    return count


def measure(path: Path, lines: int) -> None:
    reader, done, sizes = ReaderProcess(), threading.Event(), []
    reader.start()
    (worker,) = psutil.Process().children()

    def watch() -> None:
        while not done.wait(0.05) and worker.is_running():
            sizes.append(worker.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    heard = [time.monotonic()]
    try:
        reading = reader.read(path, path.name, lambda share: heard.append(time.monotonic()))
    finally:
        done.set()
        reader.close()
    print(
        f"{path.suffix[1:]}: {path.stat().st_size / 2**20:.0f} MB, {lines:,} lines, "
        f"{len(reading.blocks):,} blocks, "
        f"{time.monotonic() - heard[0]:.0f} s, worker at most {max(sizes) / 2**20:,.0f} MB"
    )


def main() -> None:
    megabytes = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for kind in sys.argv[2:] or [*LINES, "xlsx"]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"large.{kind}")
            measure(path, write(path, kind, megabytes))


if __name__ == "__main__":
    main()
