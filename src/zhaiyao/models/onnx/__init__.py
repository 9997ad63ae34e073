"""Export to ONNX, int8 quantization, and the ONNX Runtime backend."""
