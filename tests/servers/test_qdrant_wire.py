"""What the real client sends to a server."""

from contextlib import closing

import pytest

from rag.text.keywords import Keywords
from storage.errors import StorageError
from storage.index import server
from tests.storage.test_index import by_meaning, node
from tests.support.qdrant import QdrantServer


@pytest.fixture(scope="module")
def running():
    with QdrantServer() as stand_in, closing(server.connect(stand_in.url, None)) as client:
        yield stand_in, client


@pytest.fixture
def wire(running):
    running[0].requests.clear()
    return running[0]


@pytest.fixture
def opened(running, request):
    library = request.node.name
    return lambda **tuning: server.ServerIndex(
        running[1], library, "a", 2, Keywords(), server.Tuning(**tuning)
    )


def test_quantised_vectors_stay_in_memory_and_the_full_ones_on_disk_score_again(wire, opened):
    index = opened(quantization="int8", oversampling=2.5, shards=6, replicas=2)
    [made] = wire.sent("PUT")
    assert made["quantization_config"] == {"scalar": {"type": "int8", "always_ram": True}}
    assert made["vectors"]["meaning"]["on_disk"] and made["sparse_vectors"]["words"]["index"]["on_disk"]
    assert (made["shard_number"], made["replication_factor"]) == (6, 2)
    index.add([node(1, 10, "apples", [1.0, 0.0])])
    assert by_meaning(index, [1.0, 0.0]) == [1]
    [search] = wire.sent("POST", "points/query")
    assert search["params"]["quantization"].items() >= {"rescore": True, "oversampling": 2.5}.items()


def test_an_existing_collection_is_converted_in_place_and_only_on_a_change(wire, opened):
    def changes(**tuning):
        wire.requests.clear()
        assert opened(**tuning).holding([1]) == {1}
        return {key: value for body in wire.sent("PATCH") for key, value in body.items()}

    opened().add([node(1, 10, "apples", [1.0, 0.0])])
    assert changes(quantization="binary") == {
        "quantization_config": {"binary": {"always_ram": True}},
        "vectors": {"meaning": {"on_disk": True}},
        "sparse_vectors": {"words": {"index": {"on_disk": True}, "modifier": "idf"}},
    }
    assert changes(quantization="binary") == changes() == {}
    assert changes(quantization="binary", on_disk=False).keys() == {"vectors", "sparse_vectors"}
    assert changes(quantization="none") == {"quantization_config": "Disabled"}


@pytest.mark.parametrize("version", ["1.18.3", "1.9.0", "unknown"])
def test_an_old_server_is_refused_before_anything_is_made(wire, opened, version, monkeypatch):
    monkeypatch.setattr(wire, "version", version)
    with pytest.raises(StorageError, match=rf"has version {version},.* needs 1\.19 or later"):
        opened()
    assert wire.requests == []


def test_only_contents_whose_sums_are_off_are_counted_one_by_one(wire, opened, monkeypatch):
    monkeypatch.setattr(server, "COUNTED_TOGETHER", 2)
    index = opened()
    index.add([node(number, number, "apples", [1.0, 0.0]) for number in range(1, 7)])
    held = dict.fromkeys(range(1, 7), (1, 1))

    def counted(expected):
        wire.requests.clear()
        assert index.counts(expected) == held
        exact = [body for body in wire.sent("POST", "facet") if body["exact"]]
        return [body["filter"]["must"][0]["match"]["any"] for body in exact[::2]]

    assert counted(held) == counted(held | {7: (3, 3)}) == []
    assert counted(held | {3: (2, 1)}) == counted(held | {4: (1, 0)}) == [["3", "4"]]
    assert counted({each: held[each] for each in range(1, 5)} | {5: (2, 2)}) == [["5", "6"]]
    assert len(counted(None)) == 3


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("https://qdrant.invalid", "https://qdrant.invalid:443"),
        ("https://qdrant.invalid:6333", "https://qdrant.invalid:6333"),
        ("http://qdrant.invalid", "http://qdrant.invalid:6333"),
    ],
)
def test_the_port_that_an_address_means(given, used):
    with closing(server.connect(given, None)) as client:  # it sends nothing
        assert client._client.rest_uri == used
