"""Whether a schema that comes from a file is one that learning could have made."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, get_args

from posteriori.data.kinds import Kind
from posteriori.data.meaning import Conventions, Meaning
from posteriori.data.values import Level, in_order

if TYPE_CHECKING:
    from posteriori.data.schema import Column, Schema


def is_valid(schema: "Schema") -> bool:
    names, labels = schema.names, tuple(schema.classes.tolist())
    return (
        set(schema.kinds) <= set(get_args(Kind))
        and len(schema.columns) == len(schema.kinds) > 0
        and (names is None or (set(map(type, names)) == {str} and len(set(names)) == len(names)))
        and _are_meanings_valid(schema)
        and len(schema.levels) == len(schema.categories)
        and all(map(are_sorted_levels, (*schema.levels, labels, schema.declared)))
        and (
            all(isinstance(label, str) for label in labels)
            or all(not isinstance(label, str) and label % 1 == 0 for label in labels)
        )
        and all(set(schema.level_codes[name]) <= {False, True} for name in schema.blank_indicators)
        and set(schema.declared) <= set(labels)
        and isinstance(schema.target, str | None)
        and schema.plan.agrees_with(schema)
        and all(map(is_valid, schema.child_schemas))
    )


def _are_meanings_valid(schema: "Schema") -> bool:
    meanings, conventions = [*schema.meanings.values(), schema.label_meaning], schema.conventions
    return (
        all(isinstance(meaning, Meaning) and meaning.is_valid() for meaning in meanings)
        and isinstance(conventions, Conventions)
        and conventions.is_valid()
        and are_among(schema.meanings, schema.columns)
        and are_among(conventions.ways, schema.columns)
    )


def are_levels(values: Any) -> bool:
    return isinstance(values, tuple) and all(isinstance(v, Level) and v == v for v in values)


def are_sorted_levels(values: Any) -> bool:
    """Each of them once. Labels are levels too."""
    return are_levels(values) and values == in_order(values)


def are_among(columns: Collection[Any], allowed: Collection["Column"]) -> bool:
    if not isinstance(columns, tuple | dict):
        return False
    return not columns or (set(map(type, columns)) <= {str, int} and set(columns) <= set(allowed))


def are_numeric(columns: Collection[Any], schema: "Schema") -> bool:
    return are_among(columns, schema.nodes[: len(schema.numbers)])
