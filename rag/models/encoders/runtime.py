"""The one place that imports ONNX Runtime, for the encoders and for OCR."""

import os
from types import ModuleType


def onnx_runtime() -> ModuleType:
    # Official builds report to Microsoft unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
