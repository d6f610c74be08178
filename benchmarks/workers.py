"""Times one `rag worker` and then more on the same files: `python -m benchmarks.workers`.

Each worker has one core to itself, where the system can pin it: unpinned, one worker already embeds on all.
It starts a PostgreSQL and a stand-in for Qdrant, which need processor time too. So the workers' own
processor time is given beside the clock's.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil

from rag.library.ingestion.queue import IngestionQueue
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage.index.base import DENSE
from tests.support.postgres import running_postgres
from tests.support.qdrant import DONE, QdrantServer

ROOT = Path(__file__).parents[1]


def write_files(folder: Path, count: int, paragraphs: int) -> None:
    """No two paragraphs are alike, so no vector is reused."""
    words, draw = re.findall(r"[a-z]{2,}", (ROOT / "CONTRIBUTING.md").read_text()), random.Random(1)
    folder.mkdir()
    for number in range(count):
        sentences = (" ".join(draw.choices(words, k=15)).capitalize() + "." for _ in range(paragraphs * 8))
        text = "".join(each + (" " if (n + 1) % 8 else "\n\n") for n, each in enumerate(sentences))
        (folder / f"report {number}.txt").write_text(text)


@contextmanager
def worker(environment: dict[str, str], number: int, folder: Path) -> Iterator[subprocess.Popen[str]]:
    pin = None
    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        pin = partial(os.sched_setaffinity, 0, [cores[number % len(cores)]])
    # The key tells the stand-in whose points it is given.
    own = {"QDRANT_API_KEY": str(number), "PYTHONPATH": str(ROOT), "PYTHONWARNINGS": "ignore"}
    command = [sys.executable, "-m", "ui.cli", "worker"]
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | environment | own,
        preexec_fn=pin,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def processor_seconds(process: subprocess.Popen[str]) -> float:
    family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    return sum(sum(each.cpu_times()[:4]) for each in family)


def read(files: list[Path], workers: int, database_url: str, scratch: Path) -> tuple[float, float]:
    """The seconds until all are ready, and the processor seconds of the busiest worker."""
    with ExitStack() as running:
        qdrant = running.enter_context(QdrantServer())
        # It only notes the points: to store them in Python would take time from the workers' cores.
        running.enter_context(patch.object(qdrant.local, "upsert", return_value=DONE))
        environment = {
            "RAG_DATA_DIR": str(scratch / f"data {workers}"),
            "DATABASE_URL": database_url,
            "QDRANT_URL": qdrant.url,
            "MULTILINGUAL_MODEL": "off",
        }
        processes = [running.enter_context(worker(environment, n, scratch)) for n in range(workers)]
        running.enter_context(patch.object(IngestionQueue, "start"))  # this process only adds the files
        library = running.enter_context(Services(Settings.from_env(os.environ | environment))).library
        if not all(each.stdout and "ready" in each.stdout.readline() for each in processes):
            sys.exit("A worker did not start.")
        before, began = [processor_seconds(each) for each in processes], time.perf_counter()
        serving = time.process_time()
        for path in files:
            with path.open("rb") as stream:
                library.add(LOCAL_USER, path.name, stream)
        while library.queue_depth():
            if any(each.poll() is not None for each in processes):
                sys.exit("A worker has ended.")
            time.sleep(0.2)
        seconds, serving = time.perf_counter() - began, time.process_time() - serving
        used = [processor_seconds(each) - start for each, start in zip(processes, before, strict=True)]
        documents = library.documents(LOCAL_USER)

    sent = [(key, point["id"], DENSE in point["vector"]) for key, point in qdrant.points]
    repeated = len(sent) - len({(passage, embedded) for _, passage, embedded in sent})
    shares = Counter(key for key, _, embedded in sent if embedded)
    ready = sum(each.status == "ready" for each in documents)
    print(
        f"With {workers}: {seconds:.1f} s, {ready} of {len(files)} files ready, {repeated} passages repeated"
    )
    for number, own in enumerate(used):
        print(f"  {shares[str(number)]:,} passages embedded, {own:.1f} s of processor time")
    print(f"  {serving:.1f} s of processor time to add the files and stand in for Qdrant", flush=True)
    return seconds, max(used)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="read its files, in place of made-up ones")
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--paragraphs", type=int, default=30, help="in each made-up file")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    if args.workers < 2:
        parser.error("--workers is compared with one worker, so it must be 2 or more")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or PostgreSQL would outlive it
    with tempfile.TemporaryDirectory() as name, running_postgres() as postgres:
        scratch = Path(name)
        if not args.folder:
            write_files(scratch / "files", args.files, args.paragraphs)
        files = sorted(path for path in (args.folder or scratch / "files").iterdir() if path.is_file())
        one, more = (
            read(files[: args.files], n, postgres.empty_database(), scratch) for n in (1, args.workers)
        )
    print(f"{one[0] / more[0]:.2f} times as fast by the clock,", end=" ")
    print(f"and {one[1] / more[1]:.2f} by the busiest worker's processor time")


if __name__ == "__main__":
    main()
