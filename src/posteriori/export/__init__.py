"""Models for other programs: one expression graph, printed as SQL or as ONNX.

Start with `graph`. A likelihood states its scores as expressions of `inputs`, `program` adds Bayes'
rule, and `sql` and `onnx` print the result. `dialects`, `levels` and `written` say how each engine
reads a cell. What a particular model computes is in its family's `export`.
"""
