"""The fixed price of a file: many short notes against the same text in one file."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks.speed.bench import Bench, Line, page_texts, within
from benchmarks.speed.processes import PATIENCE, ROOT, Server, wait_until
from storage.database import batches

NOTES, WORDS = 300, 100
A_REQUEST = 100  # files, as the page sends them
ROUNDS = 3
COLLECTION = "Notes"
MOST = 1.3


def notes(bench: Bench) -> Iterator[Line]:
    words = " ".join(page_texts(bench.pdf)).split()
    shifts, library, work = count(), bench.folder / "notes", f"{NOTES} short notes"

    def files(apart: bool) -> dict[str, bytes]:
        """Each time they begin a word later, or the vectors of the last time would be reused."""
        shift = next(shifts)
        texts = [" ".join(some) for some in batches(words[shift:], WORDS)][:NOTES]
        texts = texts if apart else ["\n\n".join(texts)]
        return {f"note {shift}-{number}.txt": text.encode() for number, text in enumerate(texts)}

    with closing(Server(library)) as server:
        server.load_models()
        rounds = [[*_upload(server, files(True)), *_upload(server, files(False))] for _ in range(ROUNDS)]
        searchable, embedded, one_searchable, one_embedded = map(median, zip(*rounds, strict=True))
        yield within(f"{work}, until searchable", searchable, "one file", one_searchable, MOST)
        yield within(f"{work}, until embedded", embedded, "one file", one_embedded, MOST)
        for command in ("ingest", "sync"):
            ours, theirs = (_command(server, library, command, files(apart)) for apart in (True, False))
            yield within(f"{work}, `rag {command}` until embedded", ours, "one file", theirs, MOST)


def _upload(server: Server, files: dict[str, bytes]) -> tuple[float, float]:
    started = time.perf_counter()
    for names in batches(list(files), A_REQUEST):
        server.upload({name: files[name] for name in names}, COLLECTION)
    wait_until(lambda: _is_past(server, "queued", "reading"), 0.02)
    return time.perf_counter() - started, _until_ready(server, started)


def _command(server: Server, library: Path, command: str, files: dict[str, bytes]) -> float:
    folder = Path(tempfile.mkdtemp(dir=library.parent))
    for name, data in files.items():
        (folder / name).write_bytes(data)
    line = [sys.executable, "-m", "ui.cli", command, str(folder), "--collection", COLLECTION]
    environment = os.environ | {"RAG_DATA_DIR": str(library), "PYTHONPATH": str(ROOT)}
    started = time.perf_counter()
    subprocess.run(line, cwd=library, env=environment, check=True, capture_output=True, timeout=PATIENCE)
    return _until_ready(server, started)


def _until_ready(server: Server, started: float) -> float:
    wait_until(lambda: _is_past(server, "queued", "reading", "searchable"))
    return time.perf_counter() - started


def _is_past(server: Server, *states: str) -> bool:
    counts = server.call("GET", "/rag/status", params={"collection": COLLECTION})["documents"]
    if counts["failed"]:
        raise RuntimeError("A note could not be read.")
    return not any(counts[state] for state in states)
