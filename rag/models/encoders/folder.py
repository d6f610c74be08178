"""What a model's folder says: which weights to run, and how its texts are cut, prefixed and pooled."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SAFETENSORS = "model.safetensors"
QUANTISED_ONNX = ("onnx/model_quantized.onnx", "model_quantized.onnx")
FULL_ONNX = ("onnx/model.onnx", "model.onnx")
REQUIRED = ("config.json", "tokenizer.json")
OPTIONAL = (
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
POOLING_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
DEBERTA_V3 = {
    "architectures": ["DebertaV2ForSequenceClassification"],
    "hidden_act": "gelu",
    "pooler_hidden_act": "gelu",
    "max_relative_positions": -1,
    "norm_rel_ebd": "layer_norm",
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
    "relative_attention": True,
    "share_att_key": True,
    "type_vocab_size": 0,
}
READER = "RobertaForQuestionAnswering"
# E5 models need prefixes, but their configuration files do not say so.
# Not linear: it sees a model's name from the settings.
E5_NAME = re.compile(r"(^|[-_/])e5[-_](small|base|large)(?!.*instruct)", re.IGNORECASE)
E5_PREFIXES = "query: ", "passage: "


@dataclass(frozen=True)
class EmbeddingRecipe:
    pooling: str
    query_prefix: str
    passage_prefix: str
    lower_case: bool


def read_json(folder: Path, name: str) -> Any:
    """An absent file reads as empty."""
    try:
        return json.loads((folder / name).read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ValueError(f"its {name} is not valid JSON ({error})") from error


def files_in(folder: Path, wanted: Collection[str] = ()) -> list[str]:
    """Those of `wanted` that are there; without it, those of a text encoder."""
    weights = (SAFETENSORS, *QUANTISED_ONNX, *FULL_ONNX)
    known = (*REQUIRED, *OPTIONAL, *weights, *(f"{graph}_data" for graph in FULL_ONNX))
    return [name for name in wanted or known if (folder / name).is_file()]


def require(needed: Collection[str], files: Collection[str]) -> None:
    if lacking := [name for name in needed if name not in files]:
        raise ValueError(f"it has no {' and no '.join(lacking)}")


def choose_weights(config: Mapping[str, Any], files: Collection[str], *, quantised: bool) -> list[str]:
    """The file to run, then its external data if it has any. Our own graph is the fastest, so it leads."""
    architecture = _architecture(config)
    if SAFETENSORS in files and architecture in ("bert", "deberta-v3", "reader"):
        return [SAFETENSORS]
    for graph in QUANTISED_ONNX + FULL_ONNX if quantised else FULL_ONNX + QUANTISED_ONNX:
        if graph in files:
            return [name for name in (graph, f"{graph}_data") if name in files]
    if SAFETENSORS in files:
        raise ValueError(
            f"its architecture is {architecture}, and only BERT and DeBERTa-v3 classifiers run from "
            "safetensors; choose an ONNX export of it"
        )
    raise ValueError(f"it has neither {SAFETENSORS} nor {FULL_ONNX[0]}")


def _architecture(config: Mapping[str, Any]) -> str:
    if all(config.get(key) == value for key, value in DEBERTA_V3.items()) and not config.get(
        "conv_kernel_size"
    ):
        return "deberta-v3"
    if config.get("architectures") == [READER] and config.get("hidden_act") == "gelu":
        return "reader"
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    oddities = [f"{key}={config[key]}" for key, value in usual.items() if config.get(key, value) != value]
    return " with ".join([config.get("model_type", "unknown"), *oddities])


def require_task(config: Mapping[str, Any], *, classify: bool, spans: bool) -> None:
    if (_architecture(config) == "reader") != spans:
        raise ValueError(f"it is not a {READER}" if spans else "it is an extractive reader")
    classifier = any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or [])
    if classifier != classify:
        raise ValueError(
            "it is not a cross-encoder" if classify else "it is a cross-encoder, not an embedder"
        )


def window(folder: Path) -> int:
    """The most tokens that the model reads, special ones included."""
    config = read_json(folder, "config.json")
    positions = config.get("max_position_embeddings", 512)
    if config.get("model_type") in ("roberta", "xlm-roberta", "camembert", "mpnet"):
        positions -= 2  # These count positions from two.
    trained = read_json(folder, "sentence_bert_config.json").get("max_seq_length")
    stated = trained or read_json(folder, "tokenizer_config.json").get("model_max_length") or positions
    return int(min(stated, positions))


def embedding_recipe(folder: Path, name: str) -> EmbeddingRecipe:
    for module in read_json(folder, "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind not in ("Transformer", "Pooling", "Normalize"):
            raise ValueError(f"its {kind} module is not supported")
        if kind == "Pooling" and not (folder / "1_Pooling/config.json").is_file():
            raise ValueError("it has no 1_Pooling/config.json")
    query, passage = _prefixes(folder, name)
    pooling = read_json(folder, "1_Pooling/config.json")
    if (query or passage) and not pooling.get("include_prompt", True):
        raise ValueError("pooling that leaves out the prompt is not supported")
    lower_case = bool(read_json(folder, "sentence_bert_config.json").get("do_lower_case"))
    return EmbeddingRecipe(_pooling_mode(pooling), query, passage, lower_case)


def _prefixes(folder: Path, name: str) -> tuple[str, str]:
    prompts = read_json(folder, "config_sentence_transformers.json").get("prompts") or {}
    query, passage = prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""
    if not (query or passage) and E5_NAME.search(name):
        return E5_PREFIXES
    return query, passage


def _pooling_mode(config: Mapping[str, Any]) -> str:
    flags = [
        key.removeprefix("pooling_mode_") for key in config if key.startswith("pooling_mode_") and config[key]
    ]
    mode = (
        config.get("pooling_mode") or " and ".join(POOLING_FLAGS.get(flag, flag) for flag in flags) or "mean"
    )
    if mode not in POOLING_FLAGS.values():
        raise ValueError(f"its pooling ({mode}) is not supported")
    return mode
