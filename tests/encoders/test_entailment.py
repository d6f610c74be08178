"""The entailment model against outputs recorded from torch by record_reference.py."""

import numpy as np
import pytest

from rag.errors import Unavailable
from rag.models.encoders.entailment import ROLE, Inference
from rag.models.encoders.loader import Encoders
from rag.models.encoders.source import ModelSource
from rag.models.encoders.tokenizer import PIECES_SUFFIX, PieceTokenizer, TextTokenizer
from rag.settings import Settings


@pytest.fixture
def prepared():
    return ModelSource(Settings().check_model, Settings(), ROLE).prepare(lambda *_: None)


def found_and_recorded(model, reference):
    cases = reference["entailment"]
    found = model.infer([(reference["passages"][case["premise"]], case["claim"]) for case in cases])
    return np.array(found), np.array([[case[label] for label in Inference._fields] for case in cases])


def test_the_int8_graph_matches_torch(reference, default_encoders):
    found, recorded = found_and_recorded(default_encoders.checker(), reference)
    clear = recorded.max(axis=1) > np.log(0.8)
    assert clear.sum() >= 8
    assert list(found[clear].argmax(axis=1)) == list(recorded[clear].argmax(axis=1))
    assert np.abs(found - recorded).mean() < 0.25
    assert default_encoders.checker().english_only


@pytest.mark.slow
def test_the_float32_graph_matches_torch_closely(reference, prepared, tmp_path, monkeypatch):
    monkeypatch.setattr("rag.models.encoders.source._quantised", lambda: False)
    model = Encoders(Settings(check_model=str(prepared.folder), cache_dir=tmp_path)).checker()
    found, recorded = found_and_recorded(model, reference)
    assert found == pytest.approx(recorded, abs=0.005)


def test_sentencepiece_gives_the_tokens_of_the_published_tokenizer(reference, prepared):
    ours = PieceTokenizer(prepared.graph.with_suffix(PIECES_SUFFIX), 512)
    published = TextTokenizer(prepared.folder / "tokenizer.json", 512)
    for text in [*reference["passages"], "The ﬁnal  “fee” is €1,200.50\n– or ½ \ud800"]:
        assert ours.encode(text, "A claim.").ids == list(published.encode(text, "A claim.").ids)
    ids = ours.encode("Before [SEP] after", "A claim.").ids
    assert ids.count(ids[-1]) == 2
    assert len(ours.encode("word " * 900, "word " * 900).ids) == 512


def test_a_reranker_is_refused_as_a_checker():
    with pytest.raises(Unavailable, match=r"labels are not entailment.*CHECK_MODEL=off"):
        Encoders(Settings(check_model=Settings().rerank_model)).checker()


def test_the_checker_has_a_status_unless_it_is_off():
    assert "checker" in [status.role for status in Encoders(Settings()).status()]
    off = Encoders(Settings(check_model="OFF"))
    assert off.checker() is None
    assert "checker" not in [status.role for status in off.status()]
