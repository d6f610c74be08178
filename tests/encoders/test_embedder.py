import threading

import numpy as np
import pytest
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.schema import TextNode

TEXTS = ["The ferry leaves at noon.", "", "Revenue rose by a tenth. " * 30, "冬季渡轮"]


@pytest.fixture
def embedder(default_encoders):
    return default_encoders.embedder()


def test_vectors_are_float32_units_that_ignore_their_batch(embedder):
    together = embedder.embed_passages(TEXTS)
    assert together.dtype == np.float32
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(together, [embedder.embed_passages([text])[0] for text in TEXTS])


def test_no_texts_give_no_results(embedder, default_encoders):
    assert embedder.embed_passages([]).shape == embedder.embed_queries([]).shape == (0, embedder.dimension)
    assert embedder.count_tokens([]) == default_encoders.reranker().score("ferry", []) == []


def test_max_tokens_is_exactly_what_is_read(embedder):
    full = "ferry " * (embedder.max_tokens - 1) + "winter"
    assert embedder.count_tokens([full, full + " tax"]) == [embedder.max_tokens, embedder.max_tokens + 1]
    whole, other_end, longer = embedder.embed_passages([full, full.replace("winter", "tax"), full + " tax"])
    assert not np.array_equal(whole, other_end)
    assert np.array_equal(whole, longer)


def test_special_tokens_in_a_text_stay_text(embedder):
    assert np.array_equal(*embedder.embed_passages(["a [SEP] b", "a [ sep ] b"]))


def test_a_lone_surrogate_is_no_error(embedder, default_encoders):
    assert embedder.count_tokens(["ferry \ud83d"]) == [2]
    assert embedder.embed_queries(["ferry \ud83d"])[0] @ embedder.embed_queries(["ferry"])[0] > 0.7
    assert np.isfinite(default_encoders.reranker().score("\ud83d", ["\udc00"])).all()


def test_a_very_long_query_still_leaves_room_for_the_passage(default_encoders):
    passages = ["The ferry leaves at noon.", "Revenue rose by a tenth."]
    relevant, other = default_encoders.reranker().score("When does the ferry leave? " * 200, passages)
    assert relevant > other


def test_it_is_an_ingestion_pipeline_transformation(embedder):
    nodes = IngestionPipeline(transformations=[embedder]).run(nodes=[TextNode(text=text) for text in TEXTS])
    assert np.array_equal([node.embedding for node in nodes], embedder.embed_passages(TEXTS))


async def test_the_asynchronous_interface_gives_the_same_vectors(embedder):
    assert await embedder.aget_query_embedding("ferry") == embedder.get_query_embedding("ferry")
    assert await embedder.aget_text_embedding_batch(TEXTS) == embedder.embed_passages(TEXTS).tolist()


@pytest.mark.parametrize(("work", "count"), [("embed_passages", 1), ("count_tokens", 300)])
def test_foreground_holds_off_passages_but_not_queries(embedder, default_encoders, work, count):
    passages = threading.Thread(target=getattr(embedder, work), args=(["ferry"] * count,))
    queries = threading.Thread(target=embedder.embed_queries, args=(["ferry"],))
    with default_encoders.foreground():
        passages.start()
        queries.start()
        queries.join()
        passages.join(0.1)
        assert passages.is_alive()
    passages.join()
