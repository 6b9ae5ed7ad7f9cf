"""The arcs that options give, in the user's names for the columns and the class."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from posteriori.data.kinds import WHY_LEFT_OUT
from posteriori.data.schema import Schema, indicator_name
from posteriori.errors import DataError, listing
from posteriori.families.networks.graph import Arc, Node, graph_in
from posteriori.learning.options import NONE, Rule, is_list

Arcs: TypeAlias = Sequence[Sequence[Any]] | None

ARCS = NONE | Rule(
    lambda arcs: is_list(arcs) and all(is_list(arc) and len(arc) == 2 for arc in arcs),
    "a list of pairs (parent, child)",
)


def label_name(schema: Schema) -> str | None:
    """A graph keeps the name that the labels had when it was made."""
    graph = graph_in(schema)
    return graph.target if graph else schema.label_name


def class_name(schema: Schema, name: str | None, *options: Arcs) -> str:
    """What the labels were called or else "class", unless the arcs call them "target" or "y"."""
    free = [
        n for n in (name, "class", "target", "y", "(class)") if n and n not in (schema.names or ())
    ]
    used = {str(node) for arcs in options if arcs is not None for arc in arcs for node in arc}
    return next((candidate for candidate in free if candidate in used), free[0])


def read_node(name: Any, option: str, schema: Schema, target: str) -> Node:
    if str(name) == target:
        return None
    try:
        return schema.column(name, option)
    except DataError as error:
        raise DataError(f"{error} The class is called {target!r}.") from None


def read_arcs(arcs: Arcs, option: str, schema: Schema, target: str) -> list[Arc]:
    """A column of ticks stands for its blank indicator, which holds all that it tells.

    An arc of an indicator that the schema lacks is left out, since later rows may yet bring it.
    """

    def read(name: Any) -> Node:
        node = read_node(name, option, schema, target)
        return indicator_name(node) if node is not None and schema.meaning(node).is_tick else node

    if arcs is None:
        return []
    absent = set(map(indicator_name, schema.columns)) - {*schema.columns, *schema.blank_indicators}
    return [
        (read(parent), read(child)) for parent, child in arcs if absent.isdisjoint((parent, child))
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
