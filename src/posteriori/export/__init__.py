"""Models for other programs: one expression graph, printed as SQL or as ONNX; and BIF."""
