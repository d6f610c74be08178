"""A role is one module: the example in CONTRIBUTING.md, added with no other change."""

import re
import sys
import weakref
from dataclasses import replace
from importlib import import_module, invalidate_caches
from pathlib import Path

import onnx
import onnx.parser
import pytest

import rag.models.encoders
from rag.errors import Unavailable
from rag.models.encoders import embedder
from rag.models.encoders.loader import Encoders
from rag.settings import Settings
from tests.encoders.hub_server import NAME
from tests.support.waiting import eventually

PAGE = Path(__file__).parents[2] / "CONTRIBUTING.md"
# Takes the answer to begin at "winter" (token 4) and to end at "harbour" (token 5).
GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
picker (int64[1, n] input_ids, int64[1, n] attention_mask) => (float[1, n] start, float[1, n] end) {
    winter = Constant<value_int = 4>()
    harbour = Constant<value_int = 5>()
    is_start = Equal(input_ids, winter)
    is_end = Equal(input_ids, harbour)
    start = Cast<to = 1>(is_start)
    end = Cast<to = 1>(is_end)
}
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    file = tmp_path / "added" / "picker.py"
    file.parent.mkdir()
    file.write_text(
        re.search(r'^```python\n("""rag/models/.*?)^```', PAGE.read_text("utf-8"), re.M | re.S)[1]
    )
    monkeypatch.setattr(rag.models.encoders, "__path__", [*rag.models.encoders.__path__, str(file.parent)])
    invalidate_caches()
    yield file
    sys.modules.pop("rag.models.encoders.picker", None)
    vars(rag.models.encoders).pop("picker", None)


def with_picker(hub, model):
    return Encoders(Settings.from_env({"PICKER_MODEL": model}, **hub.settings.model_dump(exclude_unset=True)))


@pytest.mark.parametrize("from_hub", [True, False])
def test_a_new_role_is_fetched_loaded_and_shown(module, hub, from_hub):
    onnx.save(onnx.parser.parse_model(GRAPH), hub.folder / "model.onnx")
    encoders = with_picker(hub, NAME if from_hub else str(hub.folder))
    assert [status.role for status in encoders.status()] == ["embedder"]

    picker = encoders.get(import_module("rag.models.encoders.picker").ROLE)
    assert picker.answer("query", "ferry winter ferry harbour ferry") == "winter ferry harbour"
    assert encoders.get("picker") is picker
    assert [(status.role, status.state) for status in encoders.status()[1:]] == [("picker", "ready")]
    fetched = {path.rpartition("/")[2] for path in hub.requests if not path.startswith("/api/")}
    assert fetched == ({"tokenizer.json", "model.onnx"} if from_hub else set())

    hub.requests.clear()
    assert with_picker(hub, NAME if from_hub else str(hub.folder)).get("picker") and hub.requests == []


def test_a_new_role_can_be_turned_off_and_its_failure_says_how(module, hub):
    assert with_picker(hub, "off").get("picker") is None
    with pytest.raises(Unavailable, match=r"picker .* has no model\.onnx.*PICKER_MODEL=off answers without"):
        with_picker(hub, NAME).get("picker")


def test_a_role_cannot_be_declared_twice(module):
    module.write_text(module.read_text().replace('"picker"', '"checker"'))
    with pytest.raises(ImportError, match="declare the role 'checker'"):
        Encoders(Settings())


def test_another_embedder_shares_the_other_models(default_encoders, tiny_model, tmp_path):
    other = default_encoders.with_embedder(Settings(embedding_model=str(tiny_model), cache_dir=tmp_path))
    assert (other.embedder().dimension, default_encoders.embedder().dimension) == (16, 384)
    assert other.reranker() is default_encoders.reranker() and other.checker() is default_encoders.checker()
    assert other.status()[0].name == str(tiny_model) and other.status()[1:] == default_encoders.status()[1:]
    remote = default_encoders.with_embedder(Settings(embedding_model="openai:a"))
    assert (remote.sent_to, default_encoders.sent_to) == ("OpenAI", None)


def test_a_model_that_is_not_used_is_unloaded_and_comes_back(tiny_model, monkeypatch):
    monkeypatch.setattr(embedder, "ROLE", replace(embedder.ROLE, idle_seconds=0.5))
    encoders = Encoders(Settings(embedding_model=str(tiny_model), cache_dir=tiny_model.parent / "cache"))
    first = weakref.ref(encoders.embedder())
    assert encoders.embedder() is first()
    eventually(lambda: first() is None, seconds=10)
    assert encoders.embedder().embed_queries(["ferry"]).shape == (1, 16)


def test_the_multilingual_embedder_must_know_other_languages(tiny_model):
    encoders = Encoders(Settings(multilingual_model=str(tiny_model), cache_dir=tiny_model.parent / "cache"))
    with pytest.raises(Unavailable, match=r"reads only English.*MULTILINGUAL_MODEL=off"):
        encoders.get("multilingual embedder")
