"""The real models against outputs recorded from torch by record_reference.py."""

import json
import shutil

import numpy as np
import pytest

from rag.models.encoders.embedder import ROLE as EMBEDDER
from rag.models.encoders.loader import Encoders
from rag.models.encoders.reranker import ROLE as RERANKER
from rag.models.encoders.source import ModelSource
from rag.settings import Settings

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
E5 = "intfloat/e5-small-v2"


def least_cosine(embedder, reference, name):
    recorded = reference["embedders"][name]
    found = [*embedder.embed_queries([reference["query"]]), *embedder.embed_passages(reference["passages"])]
    return (np.array(found) * np.array([recorded["query"], *recorded["passages"]])).sum(axis=1).min()


def downloaded(name, role=EMBEDDER):
    return ModelSource(name, Settings(), role).prepare(lambda *_: None).folder


@pytest.fixture
def unquantised(monkeypatch):
    """The graph that a GPU gets, run on the CPU. It shows faults that int8's noise would hide."""
    return lambda: monkeypatch.setattr("rag.models.encoders.source._quantised", lambda: False)


@pytest.mark.parametrize(
    ("name", "max_tokens", "english_only"),
    [
        (MINILM, 254, True),
        (MULTILINGUAL, 126, False),
        (E5, 508, True),
    ],
)
def test_int8_embedders_match_torch(reference, name, max_tokens, english_only):
    embedder = Encoders(Settings(embedding_model=name)).embedder()
    assert least_cosine(embedder, reference, name) > 0.98
    assert embedder.count_tokens(reference["passages"]) == reference["embedders"][name]["tokens"]
    assert (embedder.dimension, embedder.max_tokens, embedder.english_only) == (384, max_tokens, english_only)


def test_a_published_onnx_file_matches_torch(reference):
    embedder = Encoders(Settings(embedding_model="Xenova/all-MiniLM-L6-v2")).embedder()
    short = reference["passages"][:3]  # This export does not state the original's window.
    recorded = reference["embedders"][MINILM]["passages"][:3]
    assert (embedder.embed_passages(short) * recorded).sum(axis=1).min() > 0.98


def test_the_int8_reranker_matches_torch(reference, default_encoders):
    reranker = default_encoders.reranker()
    scores = reranker.score(reference["query"], reference["passages"])
    assert scores == pytest.approx(reference["logits"], abs=0.3)
    assert reranker.english_only


@pytest.mark.parametrize("name", [MINILM, pytest.param(E5, marks=pytest.mark.slow)])
def test_float32_embedders_match_torch_closely(reference, tmp_path, unquantised, name):
    folder = downloaded(name)
    unquantised()
    embedder = Encoders(Settings(embedding_model=str(folder), cache_dir=tmp_path)).embedder()
    assert least_cosine(embedder, reference, name) > 0.9998


def test_the_float32_reranker_matches_torch_closely(reference, tmp_path, unquantised):
    folder = downloaded(Settings().rerank_model, RERANKER)
    unquantised()
    reranker = Encoders(Settings(rerank_model=str(folder), cache_dir=tmp_path)).reranker()
    scores = reranker.score(reference["query"], reference["passages"])
    assert scores == pytest.approx(reference["logits"], abs=0.002)


def test_the_pooling_file_is_honoured(reference, tmp_path):
    folder = shutil.copytree(downloaded(MINILM), tmp_path / "model")
    recorded = reference["embedders"][MINILM]
    candidates = np.array([recorded["query"], recorded["query_cls"], recorded["query_max"]])
    for expected, flag in enumerate(["mean_tokens", "cls_token", "max_tokens"]):
        (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{flag}": True}))
        embedder = Encoders(Settings(embedding_model=str(folder), cache_dir=tmp_path)).embedder()
        cosines = candidates @ embedder.embed_queries([reference["query"]])[0]
        assert cosines.argmax() == expected
        assert cosines[expected] > 0.98
