"""Vectors of 128 bytes for numba kernels: 32 float32 or 16 float64 lanes.

A plain loop under `summing_kernel` is as fast for most sums, so try that first. These kernels keep
hand-written vectors, which LLVM maps to whatever registers the processor has:

- `scoring/neighbours/`: they take minima, and drop candidates by masks of lanes, which numba does
  not vectorise; and equal distances must stay equal.
- ReliefF's distances: the order of a sum decides which of two equally near rows is a neighbour.
- ReliefF's scores, and normal scores: their sums stay in registers, and plain loops are slower.
- `scoring/bumps.py`: each row has its own lane, so its margin does not depend on the other rows.
- Correlation pruning's test of a pair: it stops part way, and a plain loop is a little slower.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, overload, register_jitable, register_model

from die1va_dask.compiled import inlined

intrinsic: Any = numba_intrinsic  # callers leave out the first argument, which mypy cannot know

LANES = 32
WIDE_LANES = 16


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 1024 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


def _llvm(vector: Vector) -> Any:
    return ir.VectorType(ir.FloatType() if vector.count == LANES else ir.DoubleType(), vector.count)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, _llvm(vector))


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    """Where `array[index]` lies, as a pointer to a vector. The last axis must be contiguous."""
    array_type, index_type = signature.args[:2]
    if hasattr(index_type, "types"):
        parts = zip(cgutils.unpack_tuple(builder, args[1]), index_type.types, strict=True)
    else:
        parts = zip([args[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    array = context.make_array(array_type)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, vector.as_pointer())


def _pick(builder: Any, value: Any, lanes: list[int]) -> Any:
    positions = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(value, value, positions)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _llvm(signature.return_type)
        return builder.load(_address(context, builder, signature, args, vector), align=4)

    return (Vector(array.dtype)(array, index), build) if array.layout == "C" else None


@intrinsic
def load_wide(_: Any, array: Any, index: Any) -> Any:
    """Sixteen values of either float type, as float64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = ir.VectorType(context.get_value_type(array.dtype), WIDE_LANES)
        value = builder.load(_address(context, builder, signature, args, stored), align=4)
        wide = _llvm(signature.return_type)
        return value if stored == wide else builder.fpext(value, wide)

    return (Vector(types.float64)(array, index), build) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, _llvm(vector)), align=4)

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, index, vector), build) if fits else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """The same value in every lane."""
    vector = Vector(value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_llvm(vector)(ir.Undefined), args[0], ir.IntType(32)(0))
        return _pick(builder, first, [0] * vector.count)

    return vector(value), build


def _lanewise(operation: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: operation(builder, *args)

    return apply


def _across(operation: Callable[..., Any]) -> Any:
    """Reduce the lanes to one value by halving, in a fixed order."""

    @intrinsic
    def apply(_: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value, half = args[0], vector.count // 2
            while half:
                low, high = list(range(half)), list(range(half, 2 * half))
                value = operation(builder, _pick(builder, value, low), _pick(builder, value, high))
                half //= 2
            return builder.extract_element(value, ir.IntType(32)(0))

        return vector.dtype(vector), build

    return apply


def _mask(comparison: str) -> Any:
    """An integer with one bit set for each lane where the comparison holds."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            bits = builder.bitcast(builder.fcmp_ordered(comparison, *args), ir.IntType(a.count))
            return builder.zext(bits, ir.IntType(64))

        return types.int64(a, a), build

    return apply


def _builtin(name: str, flags: tuple[str, ...] = ()) -> Callable[..., Any]:
    def call(builder: Any, *args: Any) -> Any:
        vector = args[0].type
        full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        kind = ir.FunctionType(vector, [vector] * len(args))
        function = cgutils.get_or_insert_function(builder.module, kind, full_name)
        return builder.call(function, args, fastmath=flags)

    return call


# One instruction each, given that no kernel hands them a NaN.
_smaller, _larger = _builtin("minnum", ("nnan", "nsz")), _builtin("maxnum", ("nnan", "nsz"))
minimum, maximum = _lanewise(_smaller), _lanewise(_larger)
least, total = _across(_smaller), _across(ir.IRBuilder.fadd)
less, equal = _mask("<"), _mask("==")


def _overload_operator(symbol: Any, operation: Callable[..., Any]) -> None:
    apply = _lanewise(operation)

    @overload(symbol)
    def _(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda a, b: apply(a, b)) if isinstance(a, Vector) and a == b else None


_overload_operator(operator.add, ir.IRBuilder.fadd)
_overload_operator(operator.sub, ir.IRBuilder.fsub)
_overload_operator(operator.mul, ir.IRBuilder.fmul)
_overload_operator(operator.truediv, ir.IRBuilder.fdiv)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where there is one."""
    return a(a, a, a), lambda context, builder, _, args: _builtin("fmuladd")(builder, *args)


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return a(a), lambda context, builder, _, args: _builtin("fabs")(builder, *args)


@intrinsic
def where_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", args[0], args[1]), args[2], args[3])

    return a(a, a, a, a), build


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(bits), lambda context, builder, signature, args: builder.ctpop(args[0])


@inlined
def lowest_bit(bits: int) -> int:
    return count_bits((bits & -bits) - 1)


@register_jitable
def padded(size: Any) -> Any:
    return (size + LANES - 1) // LANES * LANES
