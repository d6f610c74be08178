"""An index that has outgrown its live shard, with thresholds of tens of passages."""

import errno
import json
import random
import shutil
import struct
import subprocess
import sys
import time
import zlib
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryMode

from rag.text.keywords import Keywords
from storage.errors import StorageError
from storage.index import builder, embedded, graph, parts, shards, vector_part
from storage.index.base import passage_id
from storage.index.embedded import EmbeddedIndex
from storage.index.part import Part
from tests.storage.test_index import by_meaning, by_words, node
from tests.support.waiting import eventually

NAME, DIMENSION, A_CONTENT = "0123456789ab", 32, 10
_chance = random.Random(0)
WORDS = ["rent", "plum", "ferry", "deposit", "winter", "orchard", "harbour", "notice"]
TEXTS = {
    n: " ".join([f"only{chr(97 + n % 26)}{chr(97 + n // 26)}x", *_chance.choices(WORDS, k=n % 7)])
    for n in range(230)
}
VECTORS = np.random.default_rng(0).standard_normal((len(TEXTS), DIMENSION)).astype("<f4")
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
NEVER_ENDS = [sys.executable, "-I", "-S", "-c", "import os, sys, time; os.mkdir(sys.argv[1]); time.sleep(60)"]


@pytest.fixture(autouse=True)
def small(monkeypatch):
    """No graph is built unless a test asks."""
    monkeypatch.setattr(embedded, "LIVE_POINTS", 40)
    monkeypatch.setattr(embedded, "SEAL_SECONDS", 600)
    monkeypatch.setattr(parts, "FULL", 120)
    monkeypatch.setattr(builder, "NICENESS", 0)
    monkeypatch.setattr(builder, "PAUSE_SECONDS", 600)
    with monkeypatch.context() as graphs:
        graphs.setattr(builder.GraphBuilder, "order", lambda *_, **__: None)
        yield SimpleNamespace(allow_graphs=graphs.undo)


def opened(root):
    return closing(EmbeddedIndex(root, NAME, DIMENSION, Keywords()))


def content_of(number):
    return 1 + number // A_CONTENT


def fill(index, numbers, vectors=True):
    for start in range(0, len(numbers), A_CONTENT):
        some = numbers[start : start + A_CONTENT]
        index.add([node(n, content_of(n), TEXTS[n], VECTORS[n].tolist() if vectors else None) for n in some])


def scores(index, scope, **query):
    found = index.query(VectorStoreQuery(doc_ids=scope, similarity_top_k=len(TEXTS), **query))
    assert found.similarities == sorted(found.similarities, reverse=True)
    return dict(zip(map(passage_id, found.ids), found.similarities, strict=True))


def files(root, pattern):
    return sorted(root.glob(f"*-parts/{pattern}"))


def on_disk(root, traces):
    small_enough = (
        path for path in root.glob("*-parts/**/*") if path.is_file() and path.stat().st_size < 2**20
    )
    data = b"".join(path.read_bytes() for path in small_enough)
    return [trace in data for trace in traces]


def test_it_scores_as_one_shard_would_wherever_words_and_vectors_lie(tmp_path, monkeypatch):
    def story(index):
        fill(index, range(200), vectors=False)
        fill(index, range(170))  # vectors come long after the words
        fill(index, range(200, 215))
        index.add([node(999, 30, "?!")])
        index.delete("3")
        index.drop(17, [161, 162])
        index.drop(21, [201])
        fill(index, range(10))

    def results(index):
        scopes = [
            None,
            ["2"],
            ["17", "21"],
            ["3"],
            [str(n) for n in range(1, 31, 2)],
            [str(n) for n in range(2, 31)],
        ]
        questions = [{"query_embedding": VECTORS[5].tolist()}]
        questions += (
            {"query_str": text, "mode": VectorStoreQueryMode.SPARSE} for text in ("rent plum unheard", "?")
        )
        return [scores(index, scope, **question) for scope in scopes for question in questions]

    with opened(tmp_path / "large") as index:
        story(index)
        found = [results(index)]
    with opened(tmp_path / "large") as index:
        found.append(results(index))
        counts, ids = index.counts(), index.passage_ids(17)
        assert index.holding([0, 20, 161, 163, 214, 999]) == {0, 163, 214, 999}
    monkeypatch.setattr(embedded, "LIVE_POINTS", 10_000)
    with opened(tmp_path / "one") as index:
        story(index)
        assert (index.counts(), index.passage_ids(17)) == (counts, ids)
        assert found == [[pytest.approx(each, abs=1e-5) for each in results(index)]] * 2
    assert len(files(tmp_path / "large", "*.words")) > 1 and not files(tmp_path / "one", "*")
    assert shards.strangers(tmp_path / "large") == []


def test_a_graph_finds_the_nearest_and_deleting_erases_every_copy(tmp_path, monkeypatch, small):
    small.allow_graphs()
    monkeypatch.setattr(vector_part, "SCAN_ROWS", 0)
    with opened(tmp_path) as index:
        fill(index, range(120))
        eventually(lambda: files(tmp_path, "*.graph"), seconds=60)
        for scope in (None, ["2"], [str(n) for n in range(2, 12)]):
            rows = [n for n in range(120) if scope is None or str(content_of(n)) in scope]
            nearest = sorted(rows, key=lambda n: -VECTORS[n] @ VECTORS[15])
            assert by_meaning(index, VECTORS[15].tolist(), scope)[:3] == nearest[:3]
        far = [str(n) for n in range(1, 13) if n != 2]  # the walk finds too few of these, so they are scanned
        with monkeypatch.context() as stingy:
            stingy.setattr(vector_part, "SPARE", 0.5)
            assert len(by_meaning(index, VECTORS[15].tolist(), far)) == 9
        quantised = np.fromfile(graph.quantised(files(tmp_path, "*.graph")[0]), "u1").reshape(120, -1)
        words = [struct.pack("<I", zlib.crc32(TEXTS[n].split()[0].encode())) for n in range(120)]
        traces = [(VECTORS[n].tobytes(), quantised[n].tobytes(), words[n]) for n in range(120)]
        index.delete("2")
        assert not set(by_meaning(index, VECTORS[15].tolist())) & set(range(10, 20))
        index.erase_deleted()
        left = on_disk(tmp_path, [trace for three in traces for trace in three])
        assert left == [content_of(n) != 2 for n in range(120) for _ in range(3)]
    with opened(tmp_path) as index:
        assert files(tmp_path, "*.graph")
        kept = [n for n in range(120) if content_of(n) != 2]
        assert [by_meaning(index, VECTORS[n].tolist())[0] for n in kept] == kept
        assert sorted(scores(index, None, query_embedding=VECTORS[15].tolist())) == kept
        for content in range(1, 13):
            index.delete(str(content))
    assert [path.name for path in files(tmp_path, "*")] == [shards.PART_LIST]


def test_work_goes_on_during_a_build_and_a_kill_costs_only_the_live_shard(tmp_path, monkeypatch, small):
    small.allow_graphs()
    monkeypatch.setattr(graph, "command", lambda _, folder: [*NEVER_ENDS, str(folder)])
    with opened(tmp_path / "running") as index:
        fill(index, range(120))
        eventually(lambda: files(tmp_path / "running", "*.draft"))
        fill(index, range(120, 170))
        shutil.copytree(tmp_path / "running", tmp_path / "killed", ignore=shutil.ignore_patterns("segments"))
        index.delete("1")
        index.erase_deleted()
        assert not files(tmp_path / "running", "*.draft")  # it would have held the deleted vectors
        assert by_meaning(index, VECTORS[165].tolist())[0] == 165
    (tmp_path / "killed" / NAME / "segments").mkdir()
    shards.remove_unfinished(tmp_path / "killed")
    with opened(tmp_path / "killed") as index:
        assert index.counts() == dict.fromkeys(range(1, 17), (10, 10))
        assert not files(tmp_path / "killed", "*.draft")


def test_a_build_that_fails_leaves_the_part_searchable(tmp_path, monkeypatch, small, caplog):
    small.allow_graphs()
    monkeypatch.setattr(
        graph, "command", lambda *_: [sys.executable, "-I", "-S", "-c", "raise SystemExit(3)"]
    )
    with opened(tmp_path) as index:
        fill(index, range(120))
        eventually(lambda: "code 3" in caplog.text)
        assert by_meaning(index, VECTORS[7].tolist())[0] == 7


def test_a_damaged_part_is_dropped_alone_and_can_be_filled_again(tmp_path):
    with opened(tmp_path) as index:
        fill(index, range(80))
    files(tmp_path, "*.words")[0].write_bytes(b"short")
    with opened(tmp_path) as index:
        assert sorted(index.counts().values()) == [(0, 10)] * 4 + [(10, 10)] * 4
        fill(index, range(80))
        assert list(index.counts().values()) == [(10, 10)] * 8


def test_a_nearly_full_disk_stops_neither_adding_nor_erasing(tmp_path, monkeypatch):
    write = Part._write.__func__

    def write_if_there_is_room(cls, path, arrays):
        if path.exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        write(cls, path, arrays)

    with opened(tmp_path) as index:
        fill(index, range(40))
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=shards.SPARE_BYTES + 1))
        monkeypatch.setattr(Part, "_write", classmethod(write_if_there_is_room))
        fill(index, range(40, 100))
        index.delete("1")
        index.erase_deleted()
        assert len(files(tmp_path, "*.words")) == 1
        assert on_disk(tmp_path, [struct.pack("<I", zlib.crc32(b"onlyaax"))]) == [False]
        assert [by_words(index, TEXTS[n].split()[0]) for n in (0, 15, 99)] == [[], [15], [99]]


def test_a_large_shard_of_an_earlier_release_is_moved_into_parts(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(embedded, "LIVE_POINTS", 10_000)
        with opened(tmp_path) as index:
            fill(index, range(230))
    monkeypatch.setattr(embedded, "SEAL_SECONDS", 0)
    with opened(tmp_path) as index:
        eventually(lambda: index.settled)
        assert len(files(tmp_path, "*.words")) == 2
        assert list(index.counts().values()) == [(10, 10)] * 23
    shards.remove_all(tmp_path)
    assert not tmp_path.exists()


def churn(root):
    embedded.LIVE_POINTS, embedded.SEAL_SECONDS, parts.FULL, builder.PAUSE_SECONDS = 20, 0.05, 60, 0
    with opened(root) as index:
        print("open", flush=True)
        while True:
            fill(index, range(230))
            for content in random.sample(range(1, 24), 5):
                index.delete(str(content))
            index.erase_deleted()


@pytest.mark.slow
def test_a_kill_at_any_moment_leaves_what_the_catalog_can_put_right(tmp_path):
    start = f"import pathlib, {__name__} as it; it.churn(pathlib.Path({str(tmp_path)!r}))"
    for _ in range(8):
        with subprocess.Popen([sys.executable, "-c", start], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            time.sleep(random.uniform(0, 4))
            assert process.poll() is None
            process.kill()
        shards.remove_unfinished(tmp_path)
        with opened(tmp_path) as index:
            fill(index, range(230))
            assert list(index.counts().values()) == [(10, 10)] * 23
            assert [by_words(index, TEXTS[n].split()[0]) for n in TEXTS] == [[n] for n in TEXTS]
            assert [by_meaning(index, VECTORS[n].tolist())[0] for n in TEXTS] == list(TEXTS)
        assert shards.strangers(tmp_path) == []


def test_words_come_back_for_passages_whose_vectors_are_in_the_live_shard(tmp_path):
    with opened(tmp_path) as index:
        fill(index, range(40), vectors=False)
        fill(index, range(20))
    files(tmp_path, "*.words")[0].unlink()
    with opened(tmp_path) as index:
        fill(index, range(20))
        assert index.counts() == {1: (10, 10), 2: (10, 10)}
        assert by_words(index, TEXTS[5].split()[0]) == [5]
        assert by_meaning(index, VECTORS[5].tolist())[0] == 5


def test_nothing_is_doubled_after_an_earlier_release_has_had_the_folder(tmp_path, monkeypatch):
    """It knows no parts, and puts every passage into the live shard."""
    with opened(tmp_path / "library") as index:
        fill(index, range(50))
    shard = tmp_path / "library" / NAME
    assert (
        json.loads((shard / shards.SEAL).read_text())[0] != 2
    )  # or it would search a shard that lacks words
    with monkeypatch.context() as earlier:
        earlier.setattr(embedded, "LIVE_POINTS", 10_000)
        with opened(tmp_path / "earlier") as index:
            fill(index, range(50))
    shutil.rmtree(shard)
    (tmp_path / "earlier" / NAME).rename(shard)
    with opened(tmp_path / "library") as index:
        fill(index, range(50))
        assert list(index.counts().values()) == [(10, 10)] * 5


def test_a_closed_index_does_not_say_that_nothing_was_found(tmp_path):
    with opened(tmp_path) as index:
        fill(index, range(40))
    with pytest.raises(StorageError, match="opened again"):
        by_words(index, "rent")


def test_a_build_that_keeps_failing_is_given_up(tmp_path, monkeypatch, small, caplog):
    small.allow_graphs()
    monkeypatch.setattr(builder, "RETRY_SECONDS", 0)
    monkeypatch.setattr(
        graph, "command", lambda *_: [sys.executable, "-I", "-S", "-c", "raise SystemExit(3)"]
    )
    with opened(tmp_path) as index:
        fill(index, range(120))
        eventually(lambda: "attempt 3 of 3" in caplog.text, seconds=10)
        fill(index, range(120, 160))  # which orders the missing graphs
        assert caplog.text.count("code 3") == 3
        assert by_meaning(index, VECTORS[7].tolist())[0] == 7


def test_no_graph_is_ordered_for_a_handful_of_vectors(tmp_path, small):
    small.allow_graphs()
    with opened(tmp_path) as index:
        fill(index, range(2))
        fill(index, range(2, 40), vectors=False)
        assert files(tmp_path, "*.vectors") and not index._parts.building
