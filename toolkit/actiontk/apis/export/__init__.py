"""Exporting a run: as ONNX files, or as a bundle that needs no torch."""
