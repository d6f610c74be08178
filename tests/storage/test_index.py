"""The same tests for both indexes. The server's run in-process, and with --live at QDRANT_URL."""

import os
import random
import shutil
import struct
import tempfile
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode
from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryMode
from qdrant_client import QdrantClient

from rag.text.keywords import Keywords
from storage.index import embedded, shards
from storage.index.base import node_id, passage_id
from storage.index.embedded import EmbeddedIndex
from storage.index.server import ServerIndex
from tests.support.live import live_index
from tests.support.waiting import eventually

pytestmark = pytest.mark.filterwarnings("ignore:.*[Ll]ocal (mode|Qdrant)")


def node(number, content, text, embedding=None):
    source = {NodeRelationship.SOURCE: RelatedNodeInfo(node_id=str(content))}
    return TextNode(id_=node_id(number), text=text, embedding=embedding, relationships=source)


def by_words(index, words, within=None):
    query = VectorStoreQuery(
        query_str=words, mode=VectorStoreQueryMode.SPARSE, doc_ids=within, similarity_top_k=9
    )
    return [passage_id(found) for found in index.query(query).ids]


def by_meaning(index, vector, within=None):
    query = VectorStoreQuery(query_embedding=vector, doc_ids=within, similarity_top_k=9)
    return [passage_id(found) for found in index.query(query).ids]


def packed_hashes(*texts):
    """The hashes of each text's words, as Edge packs them. They are read from an index made for it."""
    with tempfile.TemporaryDirectory() as folder:
        with closing(EmbeddedIndex(Path(folder), "test", 2, Keywords())) as index:
            for number, text in enumerate(texts):
                index.add([node(number, 1, text)])
        page, start, packed = next(Path(folder).rglob("store/page_0.dat")).read_bytes(), 0, []
    for text in texts:
        (size,) = struct.unpack_from("<Q", page, start)
        packed.append(page[start + 8 : start + 8 + size])
        (count,) = struct.unpack_from("<Q", page, start + 8 + size)
        assert count == len(Keywords().encode_passage(text).indices)
        start += (16 + size + 4 * count + 127) // 128 * 128
    return packed


def found_in(folder, traces):
    files = [path.read_bytes().rstrip(b"\0") + bytes(8) for path in folder.rglob("*") if path.is_file()]
    return [trace for trace in traces if any(trace in data for data in files)]


@pytest.fixture(params=["embedded", "server", pytest.param("live", marks=pytest.mark.live)])
def index(request, tmp_path):
    with ExitStack() as open_:
        if request.param == "embedded":
            opened = open_.enter_context(closing(EmbeddedIndex(tmp_path, "test", 2, Keywords())))
        elif request.param == "live":
            opened = open_.enter_context(live_index(request, 2))
        else:
            client = open_.enter_context(closing(QdrantClient(os.environ.get("QDRANT_TEST_URL", ":memory:"))))
            opened = ServerIndex(client, uuid.uuid4().hex, "test", 2, Keywords())
            open_.callback(client.delete_collection, opened.collection_name)
        opened.add(
            [
                node(1, 10, "apples are pruned in winter", [1.0, 0.0]),
                node(2, 10, "plums are pruned in summer", [0.0, 1.0]),
                node(3, 20, "the rent for apples"),
            ]
        )
        yield opened


def test_keywords_find_a_passage_before_it_has_a_vector(index):
    assert by_words(index, "rent") == [3]
    assert by_meaning(index, [0.6, 0.8]) == [2, 1]
    index.add([node(3, 20, "the rent for apples", [0.6, 0.8])])
    assert by_meaning(index, [0.6, 0.8]) == [3, 2, 1]


def test_a_scope_limits_the_search_and_an_empty_one_finds_nothing(index):
    assert sorted(by_words(index, "apple")) == [1, 3]
    assert by_words(index, "apple", ["20"]) == [3]
    assert by_words(index, "apple", []) == by_meaning(index, [1.0, 0.0], []) == []


def test_a_query_without_terms_finds_nothing(index):
    assert by_words(index, "?!", ["10"]) == []


def test_some_points_of_a_content_can_be_dropped(index):
    assert index.passage_ids(10) == index.holding([1, 2, 9]) == {1, 2}
    index.drop(10, [1])
    for expected in (None, {10: (1, 1), 20: (1, 0)}, {10: (2, 2), 20: (1, 0)}, {10: (1, 1), 30: (1, 0)}):
        assert index.counts(expected) == {10: (1, 1), 20: (1, 0)}
    assert by_words(index, "apple", ["10", "20"]) == [3]


def test_a_scope_of_nearly_everything_still_leaves_the_rest_out(index):
    index.add([node(number, 30, "pears", [0.0, -1.0]) for number in range(100, 140)])
    assert by_words(index, "apple", ["20", "30"]) == [3]
    assert min(by_meaning(index, [1.0, 0.0], ["20", "30"])) >= 100


def test_deleted_passages_do_not_make_a_word_common(index):
    query = VectorStoreQuery(query_str="rent", mode=VectorStoreQueryMode.SPARSE, doc_ids=["10", "20"])
    before = index.query(query).similarities
    index.add([node(number, 30, "rent") for number in range(100, 140)])
    index.delete("30")
    assert index.query(query).similarities == pytest.approx(before)


def test_nor_do_they_after_a_restart(tmp_path):
    query = VectorStoreQuery(query_str="rent", mode=VectorStoreQueryMode.SPARSE)
    index = EmbeddedIndex(tmp_path, "test", 2, Keywords())
    index.add([node(1, 10, "rent"), node(2, 10, "plums")])
    before = index.query(query).similarities
    index.add([node(number, 30, "rent") for number in range(100, 140)])
    index.delete("30")
    index.close()
    index = EmbeddedIndex(tmp_path, "test", 2, Keywords())
    assert index.query(query).similarities == pytest.approx(before)
    index.close()


def test_deleting_one_content_leaves_the_others(index):
    assert index.counts() == {10: (2, 2), 20: (1, 0)}
    index.delete("10")
    assert index.counts() == {20: (1, 0)}
    assert by_words(index, "apple") == [3]


@pytest.mark.parametrize("harm", ["none", "killed", "killed at rest", "file cut short", "file deleted"])
def test_an_embedded_index_is_trusted_only_if_it_is_whole(tmp_path, monkeypatch, harm):
    monkeypatch.setattr(embedded, "SEAL_SECONDS", 0.01 if harm == "killed at rest" else 600)
    index = EmbeddedIndex(tmp_path / "live", "test", 2, Keywords())
    index.add([node(1, 10, "rent", [1.0, 0.0])])
    if harm == "killed":
        index.client.flush()  # so that Edge itself would load it
    elif harm == "killed at rest":
        eventually(lambda: shards.is_sealed(tmp_path / "live" / "test"))
    else:
        index.close()
    shutil.copytree(tmp_path / "live", tmp_path / "found")
    index.close()
    largest = max((tmp_path / "found").rglob("*"), key=lambda path: path.stat().st_size)
    if harm == "file cut short":
        os.truncate(largest, 1)
    elif harm == "file deleted":
        largest.unlink()
    with closing(EmbeddedIndex(tmp_path / "found", "test", 2, Keywords())) as found:
        assert found.counts() == ({10: (1, 1)} if harm in ("none", "killed at rest") else {})


def test_deleted_points_leave_no_bytes_and_the_others_are_unharmed(tmp_path):
    chance, name = random.Random(1), "0123456789ab"
    texts = {
        n: " ".join(f"w{chance.getrandbits(30)}x" for _ in range(chance.randint(5, 90))) for n in range(200)
    }
    vectors = {n: [chance.random() for _ in range(4)] for n in texts}
    hashes = packed_hashes(*texts.values())
    traces = {n: [struct.pack("4f", *vectors[n]), hashes[n]] for n in texts}
    everything = [trace for pair in traces.values() for trace in pair]
    for contents in ((0, 1, 2), (3,)):  # the second time into freed blocks of an index that was loaded
        with closing(EmbeddedIndex(tmp_path, name, 4, Keywords())) as index:
            numbers = [n for n in texts if n % 4 in contents]
            index.add([node(n, n % 4, texts[n]) for n in numbers])
            index.add([node(n, n % 4, texts[n], vectors[n]) for n in numbers])
            index.delete("1" if 1 in contents else "0")
    kept = [n for n in texts if n % 4 > 1]
    assert found_in(tmp_path, everything) == [trace for n in kept for trace in traces[n]]
    with closing(EmbeddedIndex(tmp_path, name, 4, Keywords())) as index:
        assert [by_words(index, texts[n])[0] for n in kept] == kept
