"""A network's graph in the DOT language, which Graphviz draws."""

from posteriori.data.schema import Column, Schema
from posteriori.families.networks.graph import Graph


def to_dot(graph: Graph, schema: Schema) -> str:
    nodes = [None, *schema.nodes]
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
