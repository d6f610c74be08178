"""A large library of made-up passages with random vectors."""

import hashlib
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.speed.bench import Bench, Line, faster, size, within
from benchmarks.speed.processes import Baseline, Server, seconds
from rag.library.ingestion.indexer import vector_key
from rag.models.encoders.loader import Encoders
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage.catalog import Catalog
from storage.folder import DataFolder
from storage.passages import PassageDraft, Vector

ARCHIVE = "Archive"
PASSAGES_A_DOCUMENT = 500
WORDS_A_PASSAGE = 120


def scale(bench: Bench) -> Iterator[Line]:
    count, folder, chance = bench.options.passages, bench.folder / "archive", random.Random(0)
    embedder = Encoders(Settings(cache_dir=Settings.from_env().cache_dir)).embedder()
    texts = [" ".join(chance.choices(bench.words, k=WORDS_A_PASSAGE)) for _ in range(count)]
    vectors = np.random.default_rng(0).standard_normal((count, embedder.dimension), dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    files = {"texts": bench.folder / "texts.txt", "vectors": bench.folder / "vectors.npy"}
    files["texts"].write_text("\n".join(texts), encoding="utf-8")
    np.save(files["vectors"], vectors)

    # Filling is not timed, so both sides do it at once.
    with ThreadPoolExecutor(1) as pool, closing(Baseline(bench.options.baseline_python)) as baseline:
        loaded = pool.submit(baseline.call, "load", **{name: str(path) for name, path in files.items()})
        _fill_catalog(folder, texts, vectors, embedder.identity)
        with closing(Server(folder, RERANK_MODEL="off")) as server:
            server.load_models()  # the server builds its index from the catalog
            loaded.result()
            first_stage = _search_time(bench, server)
        theirs = [baseline.call("first_stage", question=question) for question in bench.questions[:3]]
    work = f"First-stage search at {count:,} passages"
    yield faster(work, first_stage, median(times["hybrid"] for times in theirs), 20)
    dense = median(times["dense"] for times in theirs)
    yield faster("The same, if local mode searches by vector alone", first_stage, dense, None)
    with closing(Server(folder)) as server:
        server.load_models()
        yield within(work, first_stage, "with reranking", _search_time(bench, server), 0.2)
        yield size(f"Memory at {count:,} passages", server.megabytes(), 1500)


def _search_time(bench: Bench, server: Server) -> float:
    server.search("What does the company make?", ARCHIVE)
    return median(seconds(server.search, question, ARCHIVE) for question in bench.questions)


def _fill_catalog(folder: Path, texts: list[str], vectors: np.ndarray, embedder: str) -> None:
    """Straight into the catalog, since embedding them would take most of an hour."""
    folder.mkdir()
    with closing(Catalog(DataFolder(folder).catalog)) as catalog:
        catalog.users.ensure(LOCAL_USER.id)
        collection = catalog.collections.ensure(LOCAL_USER.id, ARCHIVE)
        starts = {f"{start}.txt": start for start in range(0, len(texts), PASSAGES_A_DOCUMENT)}
        for name in starts:
            catalog.documents.put(collection, name, hashlib.sha256(name.encode()).hexdigest(), 1)
        for record in catalog.documents.in_collection(collection):
            part = slice(starts[record.name], starts[record.name] + PASSAGES_A_DOCUMENT)
            offsets = accumulate((len(text) + 2 for text in texts[part]), initial=0)  # a paragraph each
            drafts = [
                PassageDraft(offset, offset + len(text), [], "", "", text, vector_key(embedder, text))
                for offset, text in zip(offsets, texts[part], strict=False)
            ]
            catalog.passages.replace(record.content_id, "{}", drafts)
            stored = zip(catalog.passages.of_content(record.content_id), drafts, vectors[part], strict=True)
            catalog.passages.save_vectors(
                {passage.id: Vector(draft.vector_key, vector.tobytes()) for passage, draft, vector in stored}
            )
            catalog.passages.publish(
                record.content_id, status="ready", passages=len(drafts), embedder=embedder
            )
