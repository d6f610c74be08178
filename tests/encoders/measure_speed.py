"""Prints the encoders' speed and memory: python -m tests.encoders.measure_speed"""

import statistics
import threading
import time

import psutil

from rag.models.encoders.loader import Encoders
from rag.settings import Settings

QUERY = "On which day is berth 12 inspected?"
PASSAGES = [
    " ".join(f"Berth {start + line} is inspected on day {line * 3} of the season." for line in range(20))
    for start in range(20)
]


def report(label, work, repeats=7):
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    print(f"{label}: {statistics.median(walls) * 1e3:.1f} ms, {statistics.median(cpus) * 1e3:.1f} ms of CPU")


def main():
    import rag.models.encoders.embedder  # noqa: F401  LlamaIndex's import is not the models' cost.

    process = psutil.Process()
    before = process.memory_info().rss
    encoders = Encoders(Settings.from_env())
    report("load both", lambda: (encoders.embedder(), encoders.reranker()), repeats=1)
    embedder, reranker = encoders.embedder(), encoders.reranker()
    print(f"{len(PASSAGES)} passages of {statistics.mean(embedder.count_tokens(PASSAGES)):.0f} tokens")
    report("count tokens", lambda: embedder.count_tokens(PASSAGES))
    report("embed a query", lambda: embedder.embed_queries([QUERY]))
    report("embed the passages", lambda: embedder.embed_passages(PASSAGES))
    report("rerank the passages", lambda: reranker.score(QUERY, PASSAGES))
    background = threading.Thread(target=embedder.embed_passages, args=(PASSAGES * 5,))
    background.start()
    with encoders.foreground():
        report("rerank them during ingestion", lambda: reranker.score(QUERY, PASSAGES), repeats=3)
    background.join()
    print(f"memory added: {(process.memory_info().rss - before) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
