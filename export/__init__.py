"""PyTorch to ONNX. Every graph is checked against its network, and a mismatch fails the export."""
