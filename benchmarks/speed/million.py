"""An archive of ten times `--passages`: recall, search time, memory and start. Use it with `--keep`."""

import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import mean, median

import numpy as np
import psutil
from llama_index.core.vector_stores.types import VectorStoreQuery

from benchmarks.speed.archive import ARCHIVE, SMALL_DOCUMENTS, indexed
from benchmarks.speed.bench import Bench, Line, duration, size, within
from benchmarks.speed.processes import Server, seconds, wait_until
from rag.models.encoders.loader import Encoders
from rag.retrieval.ranking import DEPTH
from rag.settings import Settings
from storage.folder import DataFolder
from storage.index.base import passage_id

QUERIES, WORDS_A_QUERY = 100, 10
TOP, LEAST_RECALL = 10, 0.97


def recall(bench: Bench) -> Iterator[Line]:
    count = 10 * bench.options.passages
    folder = bench.archive(count)
    embedder = Encoders(Settings(cache_dir=Settings.from_env().cache_dir)).embedder()
    queries = embedder.embed_queries([*bench.questions, *_phrases(bench)])
    ids, contents, cosines = _exact(folder, queries)
    everything = np.unique(contents)
    scopes = {
        "the whole archive": everything,
        "every second document": everything[::2],
        "every tenth document": everything[::10],
        f"{SMALL_DOCUMENTS} documents": everything[:: max(len(everything) // SMALL_DOCUMENTS, 1)],
        "one document": everything[len(everything) // 2 :][:1],
    }
    with indexed(folder) as index:
        for name, scope in scopes.items():
            rows, names, shares, times = np.isin(contents, scope), [str(each) for each in scope], [], []
            for query, exact in zip(queries, cosines[:, rows], strict=True):
                search = VectorStoreQuery(query.tolist(), DEPTH, doc_ids=names)
                started = time.perf_counter()
                found = index.query(search).ids or []
                times.append(time.perf_counter() - started)
                nearest = ids[rows][np.argpartition(exact, -TOP)[-TOP:]]
                shares.append(np.isin(nearest, [passage_id(each) for each in found[:TOP]]).mean())
            yield Line(
                f"Recall@{TOP} at {count:,} passages, in {name}",
                f"{mean(shares):.3f}, in {duration(median(times))}",
                f"exact search, {len(queries)} queries",
                target=f"at least {LEAST_RECALL}",
                met=mean(shares) >= LEAST_RECALL,
            )


def million(bench: Bench) -> Iterator[Line]:
    count, times = 10 * bench.options.passages, []
    for passages in (bench.options.passages, count):
        with indexed(folder := bench.archive(passages)):
            pass
        with closing(Server(folder, RERANK_MODEL="off")) as server:
            server.load_models()
            server.search("What does the company make?", ARCHIVE)
            queries = [*bench.questions, *_phrases(bench)]
            times.append(median(seconds(server.search, query, ARCHIVE) for query in queries))
    tenth = f"at {bench.options.passages:,}"
    yield within(f"First-stage search at {count:,} passages", times[1], tenth, times[0], 3)

    with closing(Server(folder)) as server:
        server.load_models()
        for query in queries:
            server.search(query, ARCHIVE)
        yield size(f"Memory at {count:,} passages, after {len(queries)} searches", server.megabytes(), 2000)
        memory = psutil.Process(server.process.pid).memory_info()
        if hasattr(memory, "shared"):  # only Linux tells
            yield Line(
                "The server's share of it that maps no file", f"{(memory.rss - memory.shared) / 1e6:,.0f} MB"
            )
    stored = sum(path.stat().st_size for path in DataFolder(folder).index.rglob("*") if path.is_file())
    yield Line("The index's files, for each passage", f"{stored / count:,.0f} bytes")

    with closing(Server(bench.folder / "empty")) as server:
        server.load_models()
    runs = [
        [_start(folder, ARCHIVE), _start(bench.folder / "empty", "Warm-up")]
        for _ in range(bench.options.starts)
    ]
    for until, (large, empty) in zip(
        ("it listens", "a search answers"), np.median(runs, axis=0).T, strict=True
    ):
        yield within(f"Start with {count:,} passages, until {until}", large, "with one", empty, 1.5)


def _start(folder: Path, collection: str) -> tuple[float, float]:
    started = time.perf_counter()
    with closing(Server(folder)) as server:
        wait_until(server.is_listening)
        listening = time.perf_counter() - started
        search = {"query": "When does the company's ferry leave?", "collection": collection}
        server.call("POST", "/rag/search", json=search)
        return listening, time.perf_counter() - started


def _phrases(bench: Bench) -> list[str]:
    starts = random.Random(0).sample(range(len(bench.words) - WORDS_A_QUERY), QUERIES)
    return [" ".join(bench.words[start : start + WORDS_A_QUERY]) for start in starts]


def _exact(folder: Path, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the catalog's own vectors: each passage's id and content, and its cosine with each query."""
    with closing(sqlite3.connect(DataFolder(folder).catalog)) as catalog:
        owners = dict(catalog.execute("SELECT id, content_id FROM passages"))
        rows, ids, cosines = catalog.execute("SELECT passage_id, vector FROM vectors"), [], []
        while some := rows.fetchmany(10_000):
            ids += [key for key, _ in some]
            vectors = np.frombuffer(b"".join(vector for _, vector in some), "<f4")
            cosines.append(queries @ vectors.reshape(len(some), -1).T)
    return np.array(ids), np.array([owners[key] for key in ids]), np.hstack(cosines)
