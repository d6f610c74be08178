import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from rag.errors import Unavailable
from rag.models.encoders.loader import Encoders
from rag.settings import Settings


@pytest.fixture
def encoders_for(tmp_path):
    def build(folder):
        return Encoders(
            Settings(
                embedding_model=str(folder),
                rerank_model="off",
                check_model="off",
                reader_model="off",
                cache_dir=tmp_path / "cache",
            )
        )

    return build


def write(folder, name, content):
    file = folder / name
    file.parent.mkdir(exist_ok=True)
    if content is None:
        file.unlink()
    elif isinstance(content, dict) and file.exists():
        file.write_text(json.dumps(json.loads(file.read_text()) | content))
    else:
        file.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", {"model_type": "mpnet"}, "architecture is mpnet"),
        ("config.json", {"hidden_act": "relu"}, "bert with hidden_act=relu"),
        ("config.json", {"architectures": ["BertForSequenceClassification"]}, "is a cross-encoder"),
        ("config.json", {"num_hidden_layers": 2}, "weights lack encoder.layer.1"),
        ("config.json", "{", "config.json is not valid JSON"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("model.safetensors", None, "neither model.safetensors nor"),
        ("model.safetensors", "cut short", "header"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense"}], "Dense module"),
        ("modules.json", [{"type": "sentence_transformers.models.Pooling"}], "no 1_Pooling"),
        ("1_Pooling/config.json", {"pooling_mode_lasttoken": True}, "lasttoken"),
    ],
)
def test_an_unusable_folder_is_refused_with_the_cause(encoders_for, tiny_model, name, content, cause):
    write(tiny_model, name, content)
    encoders = encoders_for(tiny_model)
    with pytest.raises(Unavailable, match=cause) as failure:
        encoders.embedder()
    assert "EMBEDDING_MODEL" in failure.value.message
    assert [(status.state, status.message) for status in encoders.status()] == [
        ("failed", str(failure.value))
    ]


def test_a_missing_folder_shows_before_any_load(encoders_for, tmp_path):
    (status,) = encoders_for(tmp_path / "absent").status()
    assert status.state == "failed"
    assert "neither a folder nor a hub name" in status.message


def test_an_embedder_is_no_reranker(tiny_model, tmp_path):
    with pytest.raises(Unavailable, match=r"not a cross-encoder.*RERANK_MODEL=off"):
        Encoders(Settings(rerank_model=str(tiny_model), cache_dir=tmp_path)).reranker()


def test_the_reranker_can_be_off():
    encoders = Encoders(Settings.from_env({"RERANK_MODEL": "Off"}))
    assert encoders.reranker() is None
    assert [status.role for status in encoders.status()] == ["embedder", "checker", "reader"]


def test_identity_follows_the_content_not_the_place(encoders_for, tiny_model, tmp_path):
    moved = shutil.copytree(tiny_model, tmp_path / "moved")
    first = encoders_for(tiny_model).embedder()
    assert encoders_for(moved).embedder().identity == first.identity

    weights = load_file(moved / "model.safetensors")
    weights["encoder.layer.0.output.LayerNorm.bias"] = weights["encoder.layer.0.output.LayerNorm.bias"] + 1
    save_file(weights, moved / "model.safetensors")
    retrained = encoders_for(moved).embedder()
    assert not np.allclose(retrained.embed_passages(["ferry"]), first.embed_passages(["ferry"]))

    identities = [first.identity, retrained.identity]
    for name, content in [
        ("1_Pooling/config.json", {"pooling_mode": "cls"}),
        ("sentence_bert_config.json", {"max_seq_length": 8}),
        ("config_sentence_transformers.json", {"prompts": {"document": "passage: "}}),
    ]:
        write(moved, name, content)
        identities.append(encoders_for(moved).embedder().identity)
    assert len(set(identities)) == len(identities)


@pytest.mark.parametrize("place", ["with prompts", "e5-small-v2", "models--intfloat--e5-base/snapshots/ab12"])
def test_prefixes_come_from_the_prompts_or_an_e5_name(encoders_for, tiny_model, tmp_path, place):
    folder = shutil.copytree(tiny_model, tmp_path / place)
    if place == "with prompts":
        prompts = {"query": "query: ", "passage": "passage: "}
        write(folder, "config_sentence_transformers.json", {"prompts": prompts})
    plain, prefixed = encoders_for(tiny_model).embedder(), encoders_for(folder).embedder()
    assert np.array_equal(prefixed.embed_queries(["ferry"]), plain.embed_queries(["query: ferry"]))
    assert np.array_equal(prefixed.embed_passages(["ferry"]), plain.embed_passages(["passage: ferry"]))
    assert (plain.max_tokens, prefixed.max_tokens) == (30, 28)


def test_threads_share_one_load(encoders_for, tiny_model):
    encoders = encoders_for(tiny_model)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: encoders.embedder(), range(4))
    assert all(other is first for other in others)


def test_two_processes_can_convert_at_once_and_neither_imports_onnx(encoders_for, tiny_model, tmp_path):
    script = """
import sys
from rag.models.encoders.source import ModelRole, ModelSource
from rag.settings import Settings
role = ModelRole("embedder", "embedding_model", load=None)
model = ModelSource(sys.argv[1], Settings(cache_dir=sys.argv[2]), role).prepare(lambda *_: None)
print(model.graph.stat().st_mtime_ns, "onnx" in sys.modules)
"""
    command = [sys.executable, "-c", script, str(tiny_model), str(tmp_path / "cache")]
    with ThreadPoolExecutor(2) as pool:
        printed = list(pool.map(lambda _: subprocess.check_output(command, text=True).split(), range(2)))
    assert encoders_for(tiny_model).embedder().dimension == 16
    (graph,) = (file for file in (tmp_path / "cache/graphs").iterdir() if file.suffix != ".lock")
    assert printed == [[str(graph.stat().st_mtime_ns), "False"]] * 2
