"""ONNX Runtime, imported here alone for the encoders and for OCR, and its sessions for text."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from cachetools import cached

from rag.models.encoders.mapping import MappedGraph
from rag.models.encoders.memory import AtRest, trim
from rag.models.encoders.scheduling import Interrupted, interruptible

if TYPE_CHECKING:
    from tokenizers import Encoding

    from rag.models.encoders.tokenizer import PieceEncoding

# Core ML is left out: it has none of the fused operators in our graphs.
GPU_PROVIDERS = ("CUDAExecutionProvider", "DmlExecutionProvider")
SLOWER_ON_CPU = ["SkipLayerNormFusion"]
INPUTS = ("input_ids", "token_type_ids", "attention_mask")

_at_rest = AtRest()


def onnx_runtime() -> ModuleType:
    # Official builds report to Microsoft unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def gpu_provider() -> str | None:
    offered = onnx_runtime().get_available_providers()
    return next((provider for provider in GPU_PROVIDERS if provider in offered), None)


@cached({}, condition=threading.Condition())
def _share_working_memory() -> None:
    """Or each session would keep as much as its longest text took."""
    runtime = onnx_runtime()
    kind = runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    runtime.create_and_register_allocator(
        runtime.OrtMemoryInfo("Cpu", kind, 0, runtime.OrtMemType.DEFAULT), None
    )


class Session:
    """Run by many threads at once, with one unpadded text each."""

    def __init__(self, graph: Path, *, is_ours: bool = False) -> None:
        """`is_ours` says that `convert` made the graph."""
        runtime = onnx_runtime()
        _share_working_memory()
        options = runtime.SessionOptions()
        # The caller's thread does the work, so the runtime has no pool to keep spinning.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        # It would keep a memory plan for every length of text.
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        options.add_session_config_entry("session.use_env_allocators", "1")
        # Weights stay out of the shared memory, which could else never shrink.
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        gpu = gpu_provider()
        self._mapped = MappedGraph(graph.resolve()) if is_ours and not gpu else None
        model = self._mapped.without_weights() if self._mapped else str(graph)
        if self._mapped:
            folder = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(folder, str(graph.resolve().parent))
            tables = self._mapped.tables.items()
            self._tables = {name: runtime.OrtValue.ortvalue_from_numpy(table) for name, table in tables}
            for name, table in self._tables.items():
                options.add_initializer(name, table)  # it neither copies them nor keeps them alive
        providers = [gpu, "CPUExecutionProvider"] if gpu else ["CPUExecutionProvider"]
        self._session = runtime.InferenceSession(
            model, options, providers=providers, disabled_optimizers=[] if gpu else SLOWER_ON_CPU
        )
        if self._mapped:
            self._session._model_bytes = None  # kept only for a change of provider
            self._mapped.release()
        trim()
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
        options = onnx_runtime().RunOptions()
        options.log_severity_level = 4  # an interrupted run is no error, and any other is raised
        try:
            with interruptible(partial(setattr, options, "terminate", True)):
                output = self._run(feed, options)
        except Exception:
            if options.terminate:
                raise Interrupted from None
            raise
        _at_rest.then(partial(self._shrink, {name: row[:, :2] for name, row in feed.items()}))
        return output

    def _run(self, feed: dict[str, np.ndarray], options: Any) -> np.ndarray:
        with self._turn:
            output = self._session.run([self._output], feed, options)[0][0]
        if self._mapped:
            self._mapped.release()
        return output

    def _shrink(self, feed: dict[str, np.ndarray]) -> None:
        """The runtime frees its working memory only at the end of a run."""
        options = onnx_runtime().RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        self._run(feed, options)
