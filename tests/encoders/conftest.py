import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from rag.models.encoders import convert, source
from tests.encoders.hub_server import hub  # noqa: F401


@pytest.fixture(scope="session")
def reference():
    return json.loads(Path(__file__).with_name("reference.json").read_bytes())


@pytest.fixture(scope="session")
def default_encoders(encoders):
    return encoders


@pytest.fixture
def _convert_in_process(monkeypatch):
    """Starting the converter is most of a tiny model's cost. A failure still comes from the real process."""
    in_child = source._convert

    def in_process(role, folder, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            convert._write_graph(str(folder), str(target), role.classify, source._quantised())
        except Exception:
            in_child(role, folder, target)

    monkeypatch.setattr(source, "_convert", in_process)


@pytest.fixture
def tiny_model(tmp_path, _convert_in_process):
    """A folder with a one-layer BERT of random weights, for tests of loading rather than of meaning."""
    folder = tmp_path / "tiny model"
    folder.mkdir()
    words = ["[UNK]", "[CLS]", "[SEP]", "ferry", "winter", "harbour", "query", "passage", ":"]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "vocab": {word: index for index, word in enumerate(words)},
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
    config = {
        "model_type": "bert",
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "max_position_embeddings": 32,
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(config))

    shapes = {
        "embeddings.word_embeddings.weight": (len(words), 16),
        "embeddings.position_embeddings.weight": (32, 16),
        "embeddings.token_type_embeddings.weight": (2, 16),
    }
    dense = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    for layer in [*dense, "intermediate.dense", "output.dense"]:
        shapes |= {f"encoder.layer.0.{layer}.weight": (16, 16), f"encoder.layer.0.{layer}.bias": (16,)}
    for layer in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"]:
        shapes |= {f"{layer}.LayerNorm.weight": (16,), f"{layer}.LayerNorm.bias": (16,)}
    random = np.random.default_rng(0)
    weights = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    return folder
