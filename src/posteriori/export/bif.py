"""A network in the Bayesian Interchange Format."""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.graph import Graph
from posteriori.models.network import CLASS, Network

_RESERVED = (
    "network",
    "variable",
    "probability",
    "property",
    "type",
    "discrete",
    "default",
    "table",
)


def _words(names: Sequence[Any]) -> list[str]:
    """The format has no quoting that its readers agree on, so each name becomes a plain word."""
    words: dict[str, None] = {}
    for name in names:
        word = re.sub("[^A-Za-z0-9_]", "_", str(name))
        if not re.fullmatch("[A-Za-z].*|0|[1-9][0-9]{0,8}", word) or word in _RESERVED:
            word = f"v_{word}"
        base, number = word, len(words)
        while word in words:
            word, number = f"v{number}_{base}", number + 1
        words[word] = None
    return list(words)


def _comment(names: Sequence[Any]) -> str:
    """With nothing that a reader could take for the start of a block."""
    return re.sub(
        "[{}*]|variable|probability",
        lambda own: f"\\u{ord(own[0][0]):04x}{own[0][1:]}",
        json.dumps(list(names)),
    )


def to_bif(network: Network, graph: Graph, priors: Floats) -> str:
    schema = network.schema
    variables = [CLASS, *np.flatnonzero(schema.sizes).tolist()]
    originals = {v: graph.target if v == CLASS else schema.nodes[v] for v in variables}
    names = dict(
        zip(
            variables,
            _words(
                [
                    own if isinstance(own, str) and not own.isdigit() else f"x{own}"
                    for own in originals.values()
                ]
            ),
            strict=True,
        )
    )
    lines, states = ["network posteriori {", "}"], {}
    for v, column in originals.items():
        if v == CLASS or column in schema.level_codes:
            values: list[Any] = (
                schema.classes.tolist() if v == CLASS else list(schema.level_codes[column])
            )
            states[v] = _words(values)
        else:
            values = [
                f"from {low} to under {high}"
                for low, high in pairwise((-np.inf, *schema.edges[column], np.inf))
            ]
            states[v] = [f"bin{i}" for i in range(len(values))]
        if [names[v], *states[v]] != list(map(str, [column, *values])):
            lines.append(f"// The column and its values: {_comment([column, *values])}")
        lines += [
            f"variable {names[v]} {{",
            f"  type discrete [ {len(values)} ] {{ {', '.join(states[v])} }};",
            "}",
        ]

    tables: dict[int, tuple[list[int], Floats]] = {CLASS: ([], priors)}
    for f, v in enumerate(network.children.tolist()):
        parents, logs = network.table(f)
        if v != CLASS and (graph.augmented or None in graph.parents.get(originals[v], ())):
            tables[v] = [CLASS, *parents], np.exp(np.moveaxis(logs, -1, 0))
        else:
            tables[v] = parents, np.exp(logs if v == CLASS else logs[..., 0])
    for v in variables:
        parents, shares = tables[v]
        lines.append(
            "probability ( "
            f"{names[v]}{' | ' * bool(parents)}{', '.join(names[own] for own in parents)} ) {{"
        )
        for index in np.ndindex(shares.shape[:-1]):
            given = (
                f"({', '.join(states[own][i] for own, i in zip(parents, index, strict=True))})"
                if parents
                else "table"
            )
            lines.append(
                f"  {given} "
                f"{', '.join(np.format_float_positional(own, trim='0') for own in shares[index])};"
            )
        lines.append("}")
    return "\n".join(lines) + "\n"
