import socket

import pytest

from rag.text.keywords import Keywords
from rag.types import LOCAL_USER
from storage.errors import StorageError
from storage.index import server
from tests.support.waiting import eventually, settled

pytestmark = pytest.mark.filterwarnings("ignore:.*[Ll]ocal (mode|Qdrant)")

FERRY = "The ferry leaves at noon."
FIVE = "\n".join(f"Berth {number} takes small boats." for number in range(5))


def test_the_settings_reach_the_server_and_no_text_does(start, qdrant, put):
    services = start(qdrant_shards=2, qdrant_replicas=3, qdrant_batch_size=2, qdrant_quantization="int8")
    assert settled(services, put(services, FIVE)).passages == 5
    ((_, layout),) = qdrant.sent("create_collection")
    assert (layout["shard_number"], layout["replication_factor"]) == (2, 3)
    assert layout["quantization_config"].scalar and layout["vectors_config"]["meaning"].on_disk
    assert [arguments[1] for arguments, _ in qdrant.sent("create_payload_index")] == ["doc_id"]
    assert [len(arguments[1]) for arguments, _ in qdrant.sent("upsert")] == [2, 2, 1] * 2
    assert "boats" not in repr(qdrant.calls)


def test_reindex_moves_a_library_to_the_server_and_back(start, qdrant, reads, put, texts):
    with start(qdrant_url=None) as services:
        settled(services, put(services, FIVE))
        before = texts(services, "berth 3")
    for layout in ({}, {"qdrant_shards": 2}):
        with start(**layout) as services:
            assert services.library.reindex(LOCAL_USER) == 0
            (name,) = filter(qdrant.real.collection_exists, qdrant.made)
            assert qdrant.real.count(name).count == 5 and not services.folder.index.exists()
            assert texts(services, "berth 3") == before
    assert len(qdrant.made) == 2
    assert texts(start(qdrant_url=None), "berth 3") == before and len(reads) == 1


def test_a_start_asks_for_no_exact_facet(start, qdrant, put, texts):
    with start() as services:
        settled(services, put(services, FERRY))
    assert texts(start()) == [FERRY] and len(qdrant.sent("upsert")) == 2
    assert {options["exact"] for _, options in qdrant.sent("facet")} == {False}


@pytest.mark.parametrize(("statuses", "works"), [([503, 429], True), ([503] * 3, False), ([401], False)])
def test_only_passing_faults_are_retried(qdrant, statuses, works):
    index = server.ServerIndex(qdrant, "retries", "test", 2, Keywords(), server.Tuning(retries=2))
    left = list(statuses)
    qdrant.trouble = lambda _: left and left.pop()
    if works:
        assert index.holding([1]) == set()
    else:
        with pytest.raises(StorageError, match=f"QDRANT_URL cannot be used.*{statuses[0]}"):
            index.holding([1])
    assert len(qdrant.sent("retrieve")) == len(statuses) + works


def test_a_server_that_does_not_answer_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client = server.connect(f"http://127.0.0.1:{closed.getsockname()[1]}", None)
        with pytest.raises(StorageError, match=r"QDRANT_URL cannot be used.*refused"):
            server.ServerIndex(client, "down", "test", 2, Keywords(), server.Tuning(retries=1))


def test_what_is_added_and_deleted_while_it_is_down_is_made_up_for(start, qdrant, put, texts):
    services = start()
    old = settled(services, put(services, FIVE, "berths.txt"))
    qdrant.trouble = lambda _: 503
    new = put(services, FERRY)
    assert "Qdrant server" in eventually(lambda: services.library.document(LOCAL_USER, new).error)
    with pytest.raises(StorageError, match="Qdrant server"):
        texts(services)
    services.library.remove(LOCAL_USER, old.id)
    qdrant.trouble = lambda _: None
    assert settled(services, new).status == "ready" and texts(services) == [FERRY]
    eventually(lambda: list(services.indexer.index().counts().values()) == [(1, 1)])


def test_an_index_that_the_server_has_lost_is_rebuilt(start, qdrant, put, texts):
    services = start()
    settled(services, put(services, FERRY))
    qdrant.delete_collection(*qdrant.made)
    with pytest.raises(StorageError, match="has lost the index"):
        texts(services)
    assert texts(services) == [FERRY]
