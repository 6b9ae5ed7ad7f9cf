"""What all Bayesian networks share: their states, their smoothing, and the names in their arcs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from posteriori.arrays import Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.kinds import WHY_LEFT_OUT
from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError, listing
from posteriori.estimators.binning import Binning
from posteriori.estimators.options import Arcs
from posteriori.estimators.sharing import on_snapshot
from posteriori.export.bif import to_bif
from posteriori.families.naive.terms import report_exact_levels
from posteriori.families.networks.graph import Arc, Graph, Node
from posteriori.families.networks.network import Networks
from posteriori.families.networks.smoothing import Method, Smoothing
from posteriori.families.networks.statistics import Pairs, TableCounts
from posteriori.families.networks.tables import Tables
from posteriori.stats.counts import count_codes
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary


class NetworkClassifier(Binning[Networks]):
    """Counts the families of the schema's graph if it has one, and otherwise all pairs."""

    smoothing: Method
    alpha: float

    def _size(self, schema: Schema, n_rows: int) -> int:
        joint = TableCounts.size(schema) if schema.design else Pairs.size(schema)
        return joint + len(schema.classes) * int(schema.firsts[-1])

    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        states = batch.states()
        bins: Ints = np.ascontiguousarray(states[:, : len(batch.schema.numbers)])
        name, kind = ("families", TableCounts) if batch.schema.design else ("pairs", Pairs)
        return {"bins": count_codes(bins, batch, "bins"), name: kind.gather(batch, states)}

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        return {"alpha": [1.0, 0.5, 2.0, 0.25, 4.0, 0.1, 10.0]}

    def _tables(self, summary: Summary) -> Tables:
        report_exact_levels(summary.counts("levels"), summary.schema)
        return Tables(summary, Smoothing(self.smoothing, self.alpha))


class OneGraph(NetworkClassifier):
    """A network that has a single graph to show."""

    def _graph(self) -> Graph:
        graph = self._fitted.predictor.schema.design
        assert isinstance(graph, Graph)
        return graph

    @property
    def arcs_(self) -> list[tuple[Column, Column]]:
        """Pairs (parent, child). `TAN` and `KDB` leave out the arcs from the class."""
        return self._graph().named_arcs

    @on_snapshot
    def to_bif(self) -> str:
        """The network in the Bayesian Interchange Format, which pgmpy and pyAgrum read.

        Names become plain words, and bins `bin0` and so on. Comments give the originals.
        """
        graph, fitted = self._graph(), self._fitted
        if not graph.augmented and fitted.options["priors"] is not None:
            raise DataError(
                "BIF has no way to reweight a node by priors. Export with_params(priors=None)."
            )
        return to_bif(fitted.model.members[0], graph, fitted.decision.priors)

    @on_snapshot
    def to_dot(self) -> str:
        """The graph in the DOT language, which Graphviz draws. The class is the shaded node."""
        graph, nodes = self._graph(), [None, *self._schema.nodes]
        nodes += dict.fromkeys(n for arc in graph.arcs for n in arc if n not in set(nodes))
        numbers = {node: i for i, node in enumerate(nodes)}
        lines = [f"n{i} [label={_quoted(graph.name(node))}]" for node, i in numbers.items()]
        lines.append('n0 [style=filled, fillcolor="#dddddd"]')
        lines += [f"n{numbers[parent]} -> n{numbers[child]}" for parent, child in graph.arcs]
        if graph.augmented:
            lines += [f'n0 -> n{i} [color="#aaaaaa"]' for i in range(1, len(nodes))]
        return "digraph {\n" + "".join(f"    {line};\n" for line in lines) + "}\n"


def _quoted(name: Column) -> str:
    """Graphviz reads backslashes and HTML entities in a label."""
    text = str(name).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + "\\n".join(text.splitlines()) + '"'


def class_name(schema: Schema, label: str | None, *options: Arcs) -> str:
    """What the labels were called or else "class", unless the arcs call them "target" or "y"."""
    free = [
        n for n in (label, "class", "target", "y", "(class)") if n and n not in (schema.names or ())
    ]
    used = {str(name) for arcs in options if arcs is not None for arc in arcs for name in arc}
    return next((name for name in free if name in used), free[0])


def read_node(name: Any, option: str, schema: Schema, target: str) -> Node:
    if str(name) == target:
        return None
    try:
        return schema.column(name, option)
    except DataError as error:
        raise DataError(f"{error} The class is called {target!r}.") from None


def read_arcs(arcs: Arcs, option: str, schema: Schema, target: str) -> list[Arc]:
    return [
        (read_node(parent, option, schema, target), read_node(child, option, schema, target))
        for parent, child in (() if arcs is None else arcs)
    ]


def refuse_left_out(nodes: Iterable[Node], option: str, schema: Schema) -> None:
    """A column that is only blank so far may yet take its place."""
    for node in set(nodes) - {None}:
        kind = schema.kinds[schema.position(node, option)]
        if kind in WHY_LEFT_OUT and kind != "blank":
            raise DataError(
                f"`{option}` names the column {listing([node])}, which is left out: "
                f"{WHY_LEFT_OUT[kind]}. Give it another kind, or leave it out there too."
            )
