"""Turns safetensors into an ONNX file, in a process of its own so that its memory is given back."""

import json
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

# Raise this whenever a change to the graphs changes their output: stored vectors are then redone.
GRAPH_VERSION = 2


def convert(folder: Path, target: Path, *, classify: bool, quantised: bool) -> None:
    """Make `target` unless it exists. It appears whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        job = {"folder": str(folder), "target": str(target), "classify": classify, "quantised": quantised}
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(job),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            errors="replace",
        )
    if child.returncode:
        last_words = child.stderr.strip().rpartition("\n")[2]
        raise ValueError(last_words or f"converting it ended with code {child.returncode}")


def _write_graph(folder: str, target: str, classify: bool, quantised: bool) -> None:
    from safetensors.numpy import load_file

    from rag.models.encoders import pieces
    from rag.models.encoders.bert import build_bert
    from rag.models.encoders.deberta import build_deberta

    config = json.loads(Path(folder, "config.json").read_bytes())
    weights = load_file(Path(folder, "model.safetensors"))
    if config["model_type"] == "bert":
        graph = build_bert(config, weights, classify=classify, quantised=quantised)
    else:
        graph = build_deberta(config, weights, quantised=quantised)
        tokenizer = json.loads(Path(folder, "tokenizer.json").read_bytes())
        _write_whole(Path(target).with_suffix(pieces.SUFFIX), pieces.build_pieces(tokenizer))
    _write_whole(Path(target), graph)


def _write_whole(target: Path, content: bytes) -> None:
    # Named by process: a converter whose parent was killed no longer holds the lock.
    partial = Path(f"{target}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


if __name__ == "__main__":
    try:
        _write_graph(**json.load(sys.stdin))
    except Exception as error:
        sys.exit(str(error))
