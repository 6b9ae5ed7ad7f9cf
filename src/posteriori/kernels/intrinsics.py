"""The operations on `Lanes`, as LLVM's instructions.

A *place* is a distance in memory from the first cell of an array of float64, counted in cells.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from posteriori.kernels.lanes import LANES

_WORD, _INDEX = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, value, _WORD(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_WORD, LANES)([0] * LANES))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function for kernels out of one that writes LLVM's code.

    That one gets the builder, and then an array as its address, an integer as 64 bits, and a float
    or lanes as lanes.
    """

    def define(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def convert(value: Any, numba_type: Any) -> Any:
                if isinstance(numba_type, types.Array):
                    return context.make_array(numba_type)(context, builder, value).data
                if isinstance(numba_type, types.Integer):
                    return context.cast(builder, value, numba_type, types.int64)
                return _spread(builder, value)

            arguments = cgutils.unpack_tuple(builder, values[0])
            written = write(builder, *map(convert, arguments, signature.args[0]))
            return context.get_dummy_value() if result is types.void else written

        def typed(context: Any, *numba_types: Any) -> Any:
            return result(types.StarArgTuple.from_types(numba_types)), generate

        typed.__name__, typed.__doc__ = write.__name__, write.__doc__
        return intrinsic(typed)

    return define


def _arithmetic(instruction: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return getattr(builder, instruction)(*(_spread(builder, value) for value in values))


def _result_type(a: Any, b: Any) -> Any:
    return _LANES if _LANES in (a, b) and {a, b} <= {_LANES, types.float64} else None


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in getattr(operator, _name), getattr(operator, f"i{_name}"):
        type_callable(_operator)(lambda context: _result_type)
        for _types in (_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES):
            lower_builtin(_operator, *_types)(partial(_arithmetic, _instruction))


# Memory


def _address(builder: Any, cells: Any, place: Any) -> Any:
    return builder.bitcast(builder.gep(cells, [place]), _VECTOR.as_pointer())


def _first_lanes(builder: Any, count: Any) -> Any:
    numbers = ir.VectorType(_INDEX, LANES)(list(range(LANES)))
    return builder.icmp_signed("<", numbers, _spread(builder, count))


def _addresses(builder: Any, cells: Any, place: Any, step: Any, count: Any) -> list[Any]:
    last, first = builder.sub(count, _INDEX(1)), builder.gep(cells, [place])
    rows = (_call(builder, "llvm.smin.i64", _INDEX, _INDEX(lane), last) for lane in range(LANES))
    return [builder.gep(first, [builder.mul(row, step)]) for row in rows]


@_operation(_LANES)
def spread(builder: Any, value: Any) -> Any:
    """A float in every lane."""
    return value


@_operation(_LANES)
def fetch(builder: Any, cells: Any, place: Any) -> Any:
    """The one cell at a place, in every lane."""
    return _spread(builder, builder.load(builder.gep(cells, [place])))


@_operation(_LANES)
def load(builder: Any, cells: Any, place: Any) -> Any:
    """The cells from a place on."""
    return builder.load(_address(builder, cells, place), align=8)


@_operation(_LANES)
def load_halves(builder: Any, cells: Any, place: Any, half: Any) -> Any:
    """From an array of int64: the lower (0) or upper (1) 32 bits of each cell, as a number."""
    whole = ir.VectorType(_INDEX, LANES)
    pairs = builder.load(builder.bitcast(builder.gep(cells, [place]), whole.as_pointer()), align=8)
    shifted = builder.ashr(pairs, _spread(builder, builder.mul(half, _INDEX(32))))
    return builder.sitofp(builder.trunc(shifted, ir.VectorType(_WORD, LANES)), _VECTOR)


@_operation(types.void)
def store(builder: Any, cells: Any, place: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, cells, place), align=8)


@_operation(_LANES)
def load_some(builder: Any, cells: Any, place: Any, count: Any) -> Any:
    """Reads no more than `count` cells, and leaves 0 in the other lanes."""
    where = _address(builder, cells, place), _WORD(8), _first_lanes(builder, count)
    return _call(builder, f"llvm.masked.load.v{LANES}f64.p0", _VECTOR, *where, _VECTOR(None))


@_operation(types.void)
def store_some(builder: Any, cells: Any, place: Any, count: Any, lanes: Any) -> None:
    where = _address(builder, cells, place), _WORD(8), _first_lanes(builder, count)
    _call(builder, f"llvm.masked.store.v{LANES}f64.p0", ir.VoidType(), lanes, *where)


@_operation(_LANES)
def gather(builder: Any, cells: Any, place: Any, step: Any, count: Any) -> Any:
    """Cells that lie `step` apart. Past `count` of them, the last one repeats."""
    lanes = _VECTOR(ir.Undefined)
    for lane, address in enumerate(_addresses(builder, cells, place, step, count)):
        lanes = builder.insert_element(lanes, builder.load(address), _WORD(lane))
    return lanes


@_operation(types.void)
def scatter(builder: Any, cells: Any, place: Any, step: Any, count: Any, lanes: Any) -> None:
    """Writes where `gather` reads, so the lanes past `count` must repeat the last."""
    for lane, address in enumerate(_addresses(builder, cells, place, step, count)):
        builder.store(builder.extract_element(lanes, _WORD(lane)), address)


@_operation(types.void)
def prefetch(builder: Any, cells: Any, place: Any) -> None:
    """Asks for a line of memory ahead of its use. Any place in an array of any type is safe."""
    address = builder.bitcast(builder.gep(cells, [place]), cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _WORD(0), _WORD(3), _WORD(1))


# Comparisons and functions


def _are_within(builder: Any, lanes: Any, bound: Any) -> Any:
    size = _call(builder, f"llvm.fabs.v{LANES}f64", _VECTOR, lanes)
    return builder.fcmp_ordered("<=", size, bound)


@_operation(_LANES)
def where_within(builder: Any, lanes: Any, bound: Any, inside: Any, outside: Any) -> Any:
    """`inside` where a lane's size is at most the bound, and `outside` elsewhere and for NaN."""
    return builder.select(_are_within(builder, lanes, bound), inside, outside)


@_operation(types.int64)
def count_beyond(builder: Any, lanes: Any, bound: Any) -> Any:
    """How many lanes are NaN, or of a size above the bound."""
    bits = builder.bitcast(builder.not_(_are_within(builder, lanes, bound)), ir.IntType(LANES))
    return builder.ctpop(builder.zext(bits, _INDEX))


@_operation(_LANES)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The second where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_LANES)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """The second where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _function(name: str) -> Any:
    return _operation(_LANES)(
        lambda builder, lanes: _call(builder, f"llvm.{name}.v{LANES}f64", _VECTOR, lanes)
    )


floor, log, sqrt = map(_function, ("floor", "log", "sqrt"))


@_operation(_LANES)
def as_exponent(builder: Any, lanes: Any) -> Any:
    """Shifts each lane's last twelve bits to the front, where a float has its sign and exponent."""
    bits = builder.bitcast(lanes, ir.VectorType(_INDEX, LANES))
    return builder.bitcast(builder.shl(bits, _spread(builder, _INDEX(52))), _VECTOR)


@_operation(_LANES)
def fingerprint(builder: Any, lanes: Any) -> Any:
    """A hash of a lane's bits, as a number in [1, 2). Zero gives 1. Model files hold its sums."""

    def word(value: int) -> Any:
        return _spread(builder, _INDEX(value))

    unsigned = builder.fadd(lanes, _VECTOR(None))  # adding zero turns -0.0 into 0.0
    bits = builder.bitcast(unsigned, ir.VectorType(_INDEX, LANES))
    folded = builder.xor(bits, builder.lshr(bits, word(32)))
    halves = ir.VectorType(_WORD, 2 * LANES)  # the upper ones are multiplied by zero
    mixed = builder.mul(*(builder.bitcast(factor, halves) for factor in (folded, word(0x9E3779B1))))
    fraction = builder.shl(builder.bitcast(mixed, bits.type), word(20))
    return builder.bitcast(builder.or_(fraction, word(0x3FF << 52)), _VECTOR)
