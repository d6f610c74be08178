"""Search in a large made-up archive."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.speed.archive import ARCHIVE, indexed
from benchmarks.speed.bench import Bench, Line, faster, size, within
from benchmarks.speed.processes import Baseline, Server, seconds
from storage.disk import peek
from storage.folder import DataFolder

OF_EVERYTHING = (
    "List my documents",
    "Summarise everything",
    "Which of these contracts have a notice period?",
)


def scale(bench: Bench) -> Iterator[Line]:
    count = bench.options.passages
    with indexed(folder := bench.archive(count)):
        pass
    with closing(Server(folder, RERANK_MODEL="off")) as server:
        server.load_models()
        # The second time, what they need of the index's files is in memory, as all of the baseline's is.
        first_time, first_stage = search_time(bench, server), search_time(bench, server)
    with closing(Baseline(bench.options.baseline_python)) as baseline:
        baseline.call("load", **_exported(folder, bench.folder))
        theirs = [baseline.call("first_stage", question=question) for question in bench.questions[:3]]
    work = f"First-stage search at {count:,} passages"
    hybrid = median(times["hybrid"] for times in theirs)
    yield faster(f"{work}, for the first time since a start", first_time, hybrid, None)
    yield faster(work, first_stage, hybrid, 25)
    dense = median(times["dense"] for times in theirs)
    yield faster("The same, if local mode searches by vector alone", first_stage, dense, 1)
    with closing(Server(folder)) as server:
        server.load_models()
        yield within(work, first_stage, "with reranking", search_time(bench, server), 0.2)
        yield size(f"Memory at {count:,} passages", server.megabytes(), 1500)


def documents(bench: Bench) -> Iterator[Line]:
    """Whole questions, answered with quotes, among as many passages in few documents and in many."""
    count, times = bench.options.passages // 5, []
    few = max(count // 100, 1)
    for number in (few, count):
        with indexed(folder := bench.archive(count, number)):
            pass
        with closing(Server(folder, RERANK_MODEL="off")) as server:
            server.load_models()
            server.ask("What does the company make?", ARCHIVE)
            search = search_time(bench, server)
            # Without their marks, or the searches above would be remembered.
            asked = median(seconds(server.ask, text.rstrip("?"), ARCHIVE) for text in bench.questions)
            times.append([search, asked, *(seconds(server.ask, text, ARCHIVE) for text in OF_EVERYTHING)])
    works = ["First-stage search", "A question", *(f"“{text}”" for text in OF_EVERYTHING)]
    for work, among_few, among_many in zip(works, *times, strict=True):
        yield within(f"{work} in {count:,} documents", among_many, f"in {few:,}", among_few, None)


def search_time(bench: Bench, server: Server) -> float:
    server.search("What does the company make?", ARCHIVE)
    return median(seconds(server.search, bench.unasked(question), ARCHIVE) for question in bench.questions)


def _exported(folder: Path, into: Path) -> dict[str, str]:
    catalog = DataFolder(folder).catalog
    texts = peek(catalog, "SELECT text FROM passages ORDER BY id") or []
    vectors = peek(catalog, "SELECT vector FROM vectors ORDER BY passage_id") or []
    (into / "texts.txt").write_text("\n".join(texts), encoding="utf-8")
    np.save(into / "vectors.npy", np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1))
    return {"texts": str(into / "texts.txt"), "vectors": str(into / "vectors.npy")}
