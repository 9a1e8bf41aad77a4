"""The vocabulary of kernel bodies, and what it means on a CPU.

A *team* takes one item of work at a time, and its *lanes* share the loops inside the item. Here a team is
a thread and a lane is a SIMD slot. `warp.py` gives every name its CUDA meaning: a warp and its threads.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from . import simd
from .jit import helper
from .simd import WIDTH, Vector

Array = Any
Lanes = Any
Work = tuple[int, int, int]

# Casts for indices. An unsigned one spares the check for counting from the end.
signed: Any = np.int64
unsigned: Any = np.uint64

# The distance from a lane's position to its next one in `blocks`.
STRIDE = WIDTH


def padded(count: Any) -> Any:
    """Round up to whole vectors. Arrays that `blocks` walks must be this long."""
    return (count + WIDTH - 1) // WIDTH * WIDTH


@helper
def items(work: Work) -> range:
    return range(work[0], work[1])


@helper
def team(work: Work) -> int:
    """This team's row in a scratch array."""
    return work[2]


@helper
def blocks(start: int, stop: int) -> range:
    """Positions for `load` and `store`, which on a CPU run past `stop` to the end of a vector."""
    return range(start, stop, WIDTH)


@helper
def quads(start: int, stop: int) -> range:
    """Every fourth position of `blocks`, for loops that keep four sums in flight."""
    return range(start, stop, 4 * WIDTH)


@helper
def each(start: int, stop: int) -> range:
    """Positions for scalar code, shared out among the lanes."""
    return range(start, stop)


@helper
def leader() -> bool:
    """True for one lane of the team."""
    return True


@helper
def barrier() -> None:
    """Order the team's memory accesses: needed before one lane reads or overwrites another's data."""


def load(array: Array, index: Any) -> Lanes: ...
def store(array: Array, index: Any, value: Lanes) -> None: ...
def spread(value: Any) -> Lanes: ...
def positions(first: int) -> Lanes: ...
def where(mask: Lanes, yes: Lanes, no: Lanes) -> Lanes: ...
def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes: ...
def maximum(a: Lanes, b: Lanes) -> Lanes: ...
def minimum(a: Lanes, b: Lanes) -> Lanes: ...
def magnitude(a: Lanes) -> Lanes: ...
def team_max(a: Lanes) -> Any: ...
def team_min(a: Lanes) -> Any: ...
def team_sum(a: Lanes) -> Any: ...
def popcount(word: Any) -> Any: ...


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = simd.pointer(context, builder, signature, values)
    return builder.load(address, align=1, typ=context.get_value_type(signature.return_type))


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    target, source = Vector(signature.args[0].dtype), signature.args[2]
    value = simd.broadcast(context, builder, values[2], source, target)
    if isinstance(source, Vector) and source != target:
        if not isinstance(target.dtype, types.Integer):
            raise TypeError(f"cannot store {source} as {target}")
        value = builder.fptosi(value, context.get_value_type(target))
    builder.store(value, simd.pointer(context, builder, signature, values), align=1)
    return context.get_dummy_value()


def _spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return simd.broadcast(context, builder, values[0], signature.args[0], signature.return_type)


def _positions(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first = _spread(context, builder, signature, values)
    return builder.fadd(first, ir.Constant(first.type, [float(lane) for lane in range(WIDTH)]))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


simd.define(load, 2, lambda array, index: Vector(array.dtype), _load)
simd.define(store, 3, lambda array, index, value: types.none, _store)
simd.define(spread, 1, Vector, _spread)
simd.define(positions, 1, lambda first: Vector(types.float32), _positions)
simd.define(popcount, 1, lambda word: types.int64, lambda _, builder, __, values: builder.ctpop(values[0]))
simd.elementwise(where, 3, ir.IRBuilder.select)
simd.elementwise(fma, 3, lambda builder, *values: simd.call_llvm(builder, "llvm.fmuladd", *values))
simd.elementwise(magnitude, 1, lambda builder, value: simd.call_llvm(builder, "llvm.fabs", value))
simd.elementwise(maximum, 2, _larger)
simd.elementwise(minimum, 2, _smaller)
simd.reduction(team_max, _larger)
simd.reduction(team_min, _smaller)
simd.reduction(team_sum, ir.IRBuilder.fadd)
