"""Running the network: in ONNX Runtime, or in torch."""
