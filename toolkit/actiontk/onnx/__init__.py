"""ONNX: writing a torch module as a file, and running such a file."""
