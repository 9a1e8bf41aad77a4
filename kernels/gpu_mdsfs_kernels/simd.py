"""An LLVM vector type for Numba, since its loop vectoriser gives up on arg-max and short loops."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8
_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), WIDTH))


def define(function: Any, arity: int, result: Callable[..., Any], generate: Callable[..., Any]) -> None:
    """Teach Numba `function`: `result` maps argument types to a type, and `generate` emits the code."""
    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b), 3: lambda a, b, c: result(a, b, c)}
    type_callable(function)(lambda context: typers[arity])
    if function.__module__ != "_operator":
        lower_builtin(function, *[types.Any] * arity)(generate)
        return
    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *operands)(generate)


def broadcast(context: Any, builder: Any, value: Any, source: Any, vector: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, source, vector.dtype), _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, WIDTH), None))


def _common(*operands: Any) -> Vector | None:
    vectors = {each for each in operands if isinstance(each, Vector) and each.dtype != types.boolean}
    return vectors.pop() if len(vectors) == 1 else None


def elementwise(function: Any, arity: int, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Define a lane-by-lane operation, in which a scalar operand takes the vectors' type."""

    def result(*operands: Any) -> Vector | None:
        vector = _common(*operands)
        return Vector(types.boolean) if vector and compares else vector

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _common(*signature.args)
        assert vector is not None
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(broadcast(context, builder, value, kind, vector) for value, kind in pairs))

    define(function, arity, result, generate)


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    suffix = f"v{WIDTH}f{32 if kind.element == ir.FloatType() else 64}"
    signature = ir.FunctionType(kind, [kind] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"{name}.{suffix}"), values)


def reduction(function: Any, combine: Callable[..., Any]) -> None:
    """Define a reduction over lanes, as a fixed tree so that sums round alike on every processor."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, distance = values[0], WIDTH // 2
        while distance:
            partners = ir.Constant(ir.VectorType(_INT32, WIDTH), [lane ^ distance for lane in range(WIDTH)])
            value = combine(builder, value, builder.shuffle_vector(value, value, partners))
            distance //= 2
        return builder.extract_element(value, _INT32(0))

    define(function, 1, lambda vector: vector.dtype, generate)


def pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of the vector that starts at `array[index]`, the first two arguments."""
    (array_type, index_type), (array, index) = signature.args[:2], values[:2]
    if isinstance(index_type, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, index), index_type, strict=True))
    else:
        parts = [(index, index_type)]
    if len(parts) != array_type.ndim or array_type.layout != "C":
        raise TypeError(f"vector access needs a full index into a contiguous array, not {array_type}")
    indices = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    view = context.make_array(array_type)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, array_type, view, indices)
    return builder.bitcast(first, context.get_value_type(Vector(array_type.dtype)).as_pointer())


for _operators, _emit in (
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub, operator.isub), ir.IRBuilder.fsub),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv,), ir.IRBuilder.fdiv),
):
    for _operator in _operators:
        elementwise(_operator, 2, _emit)
elementwise(operator.gt, 2, lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)
elementwise(operator.lt, 2, lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
