"""Bins, sparse look-ups and sums of tables in ONNX, in memory of a few numbers for each row."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from posteriori.arrays import Array, Floats, Ints
from posteriori.export.graph import UNITS_IN_ONE, UNKNOWN_BIN, WholeTables
from posteriori.export.onnx_nodes import Nodes

_RUN = 16  # of bins. Among more, the run is found first.
_MOST_TABLES, _MOST_NUMBERS = 16, 2**22  # in a block of tables, and in averaging it
_FLOAT, _DOUBLE, _INT = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT64
_FLAT = np.array([-1])


def bin_of(nodes: Nodes, x: str, edges: Floats) -> str:
    """How many of the edges it has reached."""
    add = nodes.add

    def count(limits: Floats | str) -> str:
        reached = add("Cast", add("GreaterOrEqual", x, limits), to=_DOUBLE)
        return add("ReduceSum", reached, np.array([1]))

    # No number reaches NaN, which fills up the last run.
    runs = np.r_[edges, np.full(_RUN - len(edges) % _RUN, np.nan)].reshape(-1, _RUN)
    if len(runs) == 1:
        return count(runs[:, : len(edges) + 1])
    run = count(runs[None, :, -1])
    within = count(add("Gather", runs, _whole(nodes, run)))
    return add("Add", add("Mul", run, float(_RUN)), within)


def look_up_among(nodes: Nodes, key: str, keys: Ints, values: Array, default: Floats) -> str:
    add = nodes.add
    line = add(
        "LabelEncoder",
        _whole(nodes, key),
        domain="ai.onnx.ml",
        keys_int64s=keys.tolist(),
        values_int64s=list(range(len(keys))),
        default_int64=-1,
    )
    is_other = add("Unsqueeze", add("Less", line, np.int64(0)), np.array([1]))
    return add(
        "Where", is_other, default[None], add("Cast", add("Gather", values, line), to=_DOUBLE)
    )


def _whole(nodes: Nodes, column: str) -> str:
    return nodes.add("Reshape", nodes.add("Cast", column, to=_INT), _FLAT)


def sum_tables(nodes: Nodes, bins: str, tables: WholeTables) -> str:
    """A loop adds a block of tables at each turn, for all rows."""
    add, (n_tables, _, width), depth = nodes.add, tables.values.shape, tables.inputs.shape[1]
    # A table has 3 ** depth pairs of a cell and a mask, and each is averaged over 2 ** depth cells.
    size = int(np.clip(_MOST_NUMBERS // (6**depth * width), 1, min(_MOST_TABLES, n_tables)))

    def blocks(array: Array, dtype: type) -> Array:
        """The last is filled up with tables of zeros."""
        padding = np.zeros((-n_tables % size, *array.shape[1:]), dtype)
        return np.concatenate([array.astype(dtype), padding]).reshape(-1, size, *array.shape[1:])

    by_input = add("Transpose", add("Cast", bins, to=_FLOAT))
    shape = add("Concat", add("Shape", bins, end=1), np.array([width]), axis=0)
    zeros = add("Expand", 0.0, shape)
    scanned = [
        add("Cast", blocks(tables.inputs, np.int32), to=_INT),
        add("Cast", blocks(tables.lows[..., None], np.uint8), to=_FLOAT),
        add("Cast", blocks(tables.highs[..., None], np.uint8), to=_FLOAT),
        add("Cast", blocks(tables.values, np.int32), to=_DOUBLE),
        add("Cast", blocks(tables.shares, np.int32), to=_DOUBLE),
    ]
    body = _add_block(nodes.inner(), by_input, size, depth, width)
    sums = add("Scan", zeros, *scanned, body=body, num_scan_inputs=len(scanned))
    return add("Div", sums, float(UNITS_IN_ONE))


def _add_block(nodes: Nodes, by_input: str, size: int, depth: int, width: int) -> Any:
    """The body of the loop. The block's cells are numbered in one sequence, as *places*."""
    add, n_cells = nodes.add, 2**depth
    types = {"before": _DOUBLE, "inputs": _INT, "lows": _FLOAT, "highs": _FLOAT}
    types |= {"values": _DOUBLE, "shares": _DOUBLE}
    before, inputs, lows, highs, values, shares = map(nodes.name, types)

    def bits(tests: str) -> str:
        """From tables x depth x rows to tables x 1 x rows."""
        powers = 2 ** np.arange(depth, dtype=np.float32)[None]
        return add("Cast", add("MatMul", powers, add("Cast", tests, to=_FLOAT)), to=_INT)

    bins = add("Gather", by_input, inputs)
    cells = bits(add("And", add("GreaterOrEqual", bins, lows), add("LessOrEqual", bins, highs)))
    places = add("Reshape", add("Add", cells, np.arange(size)[:, None, None] * n_cells), _FLAT)
    masks = add("Reshape", bits(add("Equal", bins, np.float32(UNKNOWN_BIN))), _FLAT)
    lines = add("Reshape", values, np.array([-1, width]))

    # Each distinct pair of a place and a mask gets one more line, to which its rows are sent.
    unknown = add("Reshape", add("NonZero", masks), _FLAT)
    pairs = add("Mul", add("Gather", places, unknown), np.int64(n_cells))
    pairs = add("Add", pairs, add("Gather", masks, unknown))
    distinct, _, pair_numbers = nodes.add_many(3, "Unique", pairs)
    lines = add("Concat", lines, _averages(nodes, distinct, lines, shares, n_cells), axis=0)
    places = add("ScatterElements", places, unknown, add("Add", pair_numbers, size * n_cells))

    found = add("Gather", lines, add("Reshape", places, np.array([size, -1])))
    after = add("Add", before, add("ReduceSum", found, np.array([0]), keepdims=0))
    return helper.make_graph(
        nodes.nodes,
        "add_block",
        [helper.make_tensor_value_info(nodes.name(word), types[word], None) for word in types],
        [helper.make_tensor_value_info(after, _DOUBLE, None)],
        nodes.constants,
    )


def _averages(nodes: Nodes, pairs: str, lines: str, shares: str, n_cells: int) -> str:
    """For each of place * n_cells + mask, the values with the unknown bins averaged out."""
    add = nodes.add
    places = add("Div", pairs, np.int64(n_cells))
    masks = add("Unsqueeze", add("Mod", pairs, np.int64(n_cells)), np.array([1]))
    others = add("BitwiseAnd", masks, np.arange(n_cells)[None])
    reached = add("Gather", lines, add("Add", add("Unsqueeze", places, np.array([1])), others))
    weights = add("Gather", shares, add("Div", places, np.int64(n_cells)))
    weighted = add("Mul", reached, add("Unsqueeze", weights, np.array([2])))
    return add("Div", add("ReduceSum", weighted, np.array([1]), keepdims=0), float(UNITS_IN_ONE))
