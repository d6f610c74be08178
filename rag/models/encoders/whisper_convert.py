"""Turns OpenAI's safetensors of Whisper into an int8 CTranslate2 model. Runs as a process of its own."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np

from rag.models.encoders.folder import SAFETENSORS, read_json


def convert(folder: Path, target: Path) -> None:
    """`target` is the model's main file, in a folder of its own, and appears last."""
    from ctranslate2.specs import WhisperSpec
    from safetensors import safe_open

    config, generation = read_json(folder, "config.json"), read_json(folder, "generation_config.json")
    if config.get("model_type") != "whisper":
        raise ValueError("it is not a Whisper model")
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)
    with safe_open(folder / SAFETENSORS, "numpy") as weights:
        _fill(spec, _Weights(weights))
    spec.register_vocabulary(_vocabulary(read_json(folder, "tokenizer.json"), config["vocab_size"]))
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    later_heads = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    spec.config.alignment_heads = generation.get("alignment_heads") or later_heads
    spec.validate()
    spec.optimize("int8")

    partial = target.parent / "partial"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    spec.save(str(partial))
    for file in sorted(partial.iterdir(), key=lambda file: file.name == target.name):
        file.replace(target.parent / file.name)
    partial.rmdir()


class _Weights:
    def __init__(self, file: Any) -> None:
        self._file = file

    def get(self, name: str) -> np.ndarray:
        return self._file.get_tensor(f"model.{name}").astype(np.float32, copy=False)

    def linear(self, spec: Any, *layers: str) -> None:
        """Several layers that read the same states become one wider product. Keys have no bias."""
        spec.weight = np.concatenate([self.get(f"{layer}.weight") for layer in layers])
        none = np.zeros(len(spec.weight) // len(layers), np.float32)
        spec.bias = np.concatenate(
            [none if "k_proj" in each else self.get(f"{each}.bias") for each in layers]
        )

    def norm(self, spec: Any, layer: str) -> None:
        spec.gamma, spec.beta = self.get(f"{layer}.weight"), self.get(f"{layer}.bias")

    def attention(self, spec: Any, layer: str, *groups: str) -> None:
        for linear, group in zip(spec.linear, (*groups, "out"), strict=True):
            self.linear(linear, *(f"{layer}.{part}_proj" for part in group.split()))
        self.norm(spec.layer_norm, f"{layer}_layer_norm")


def _fill(spec: Any, weights: _Weights) -> None:
    weights.linear(spec.encoder.conv1, "encoder.conv1")
    weights.linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights.get(
        "decoder.embed_tokens.weight"
    )
    for name, half in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        half.position_encodings.encodings = weights.get(f"{name}.embed_positions.weight")
        weights.norm(half.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(half.layer):
            at = f"{name}.layers.{number}"
            weights.attention(layer.self_attention, f"{at}.self_attn", "q k v")
            if name == "decoder":
                weights.attention(layer.attention, f"{at}.encoder_attn", "q", "k v")
            weights.linear(layer.ffn.linear_0, f"{at}.fc1")
            weights.linear(layer.ffn.linear_1, f"{at}.fc2")
            weights.norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")


def _vocabulary(tokenizer: dict[str, Any], size: int) -> list[str]:
    ids = tokenizer["model"]["vocab"] | {each["content"]: each["id"] for each in tokenizer["added_tokens"]}
    pieces = sorted(ids, key=ids.__getitem__)
    return pieces + [f"<|{step * 0.02:.2f}|>" for step in range(size - len(pieces))]  # older files lack these


if __name__ == "__main__":
    job = json.load(sys.stdin)
    try:
        convert(Path(job["folder"]), Path(job["target"]))
    except Exception as error:
        sys.exit(str(error) or type(error).__name__)
