"""Search in a large made-up archive."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.speed.archive import ARCHIVE
from benchmarks.speed.bench import Bench, Line, faster, size, within
from benchmarks.speed.processes import Baseline, Server, seconds
from storage.disk import peek
from storage.folder import DataFolder


def scale(bench: Bench) -> Iterator[Line]:
    count = bench.options.passages
    folder = bench.archive(count)
    with closing(Server(folder, RERANK_MODEL="off")) as server:
        server.load_models()  # the first server builds the index from the catalog
        first_stage = search_time(bench, server)
    with closing(Baseline(bench.options.baseline_python)) as baseline:
        baseline.call("load", **_exported(folder, bench.folder))
        theirs = [baseline.call("first_stage", question=question) for question in bench.questions[:3]]
    work = f"First-stage search at {count:,} passages"
    yield faster(work, first_stage, median(times["hybrid"] for times in theirs), 25)
    dense = median(times["dense"] for times in theirs)
    yield faster("The same, if local mode searches by vector alone", first_stage, dense, 1)
    with closing(Server(folder)) as server:
        server.load_models()
        yield within(work, first_stage, "with reranking", search_time(bench, server), 0.2)
        yield size(f"Memory at {count:,} passages", server.megabytes(), 1500)


def search_time(bench: Bench, server: Server) -> float:
    server.search("What does the company make?", ARCHIVE)
    return median(seconds(server.search, question, ARCHIVE) for question in bench.questions)


def _exported(folder: Path, into: Path) -> dict[str, str]:
    catalog = DataFolder(folder).catalog
    texts = peek(catalog, "SELECT text FROM passages ORDER BY id") or []
    vectors = peek(catalog, "SELECT vector FROM vectors ORDER BY passage_id") or []
    (into / "texts.txt").write_text("\n".join(texts), encoding="utf-8")
    np.save(into / "vectors.npy", np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1))
    return {"texts": str(into / "texts.txt"), "vectors": str(into / "vectors.npy")}
