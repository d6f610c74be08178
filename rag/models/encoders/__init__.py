"""Small local models on ONNX Runtime."""
