"""ONNX Runtime, imported here alone for the encoders and for OCR, and its sessions for text."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from tokenizers import Encoding

    from rag.models.encoders.tokenizer import PieceEncoding

# Core ML is left out: it has none of the fused operators in our graphs.
GPU_PROVIDERS = ("CUDAExecutionProvider", "DmlExecutionProvider")
SLOWER_ON_CPU = ["SkipLayerNormFusion"]
INPUTS = ("input_ids", "token_type_ids", "attention_mask")


def onnx_runtime() -> ModuleType:
    # Official builds report to Microsoft unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def gpu_provider() -> str | None:
    offered = onnx_runtime().get_available_providers()
    return next((provider for provider in GPU_PROVIDERS if provider in offered), None)


class Session:
    """Run by many threads at once, with one unpadded text each."""

    def __init__(self, graph: Path) -> None:
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        # The caller's thread does the work, so the runtime has no pool to keep spinning.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        # It would keep a memory plan for every length of text.
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        gpu = gpu_provider()
        providers = [gpu, "CPUExecutionProvider"] if gpu else ["CPUExecutionProvider"]
        self._session = runtime.InferenceSession(
            str(graph), options, providers=providers, disabled_optimizers=[] if gpu else SLOWER_ON_CPU
        )
        # DirectML allows one run at a time.
        self._turn: AbstractContextManager[object] = (
            threading.Lock() if gpu == "DmlExecutionProvider" else nullcontext()
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name
        if unknown := set(self._inputs) - set(INPUTS):
            raise ValueError(
                f"its graph needs inputs that a text encoder lacks: {', '.join(sorted(unknown))}"
            )

    def run(self, encoding: "Encoding | PieceEncoding") -> np.ndarray:
        """The graph's first output for one text, without the batch axis."""
        rows = dict(zip(INPUTS, (encoding.ids, encoding.type_ids, encoding.attention_mask), strict=True))
        feed = {name: np.array([rows[name]], dtype=np.int64) for name in self._inputs}
        with self._turn:
            return self._session.run([self._output], feed)[0][0]
