"""A numba type of `LANES` float32 values that stay in vector registers.

LLVM's own vectoriser neither keeps a block of sums in registers nor vectorises `exp`. With this
type a kernel says so directly, and LLVM lowers it to AVX-512, AVX2 or NEON. Arithmetic operators
work lane by lane, and a scalar operand fills every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from phonotrace.numerics.jit import inline

# Six values of this width, and their operands, just fit the register file.
LANES = 64 if get_host_cpu_features().get("avx512f") else 16

Lanes = Any
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _filled(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lanewise(emit: Callable[..., Any], result: Any = _lanes) -> Any:
    """An intrinsic from `emit(builder, *operands)`, which takes one to four operands."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_filled(context, builder, *operand) for operand in operands))

    by_arity: list[Callable[..., Any]] = [
        lambda _, a: (result(a), generate),
        lambda _, a, b: (result(a, b), generate),
        lambda _, a, b, c: (result(a, b, c), generate),
        lambda _, a, b, c, d: (result(a, b, c, d), generate),
    ]
    return intrinsic(by_arity[emit.__code__.co_argcount - 2])


def _llvm(builder: Any, name: str, *operands: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(operands))
    name = f"llvm.{name}.v{LANES}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _any_below(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def _is_flat_float32(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@intrinsic
def _load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args[0], *values), align=4)

    return (_lanes(array, types.intp), generate) if _is_flat_float32(array) else None


@intrinsic
def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args[0], *values[:2]), 4)

    return (types.void(array, types.intp, _lanes), generate) if _is_flat_float32(array) else None


load: Any = _load  # load(array, i): the LANES values from flat index i, unchecked
store: Any = _store  # store(array, i, lanes)
fill = _lanewise(lambda _, a: a)
fma = _lanewise(lambda ir_, a, b, c: _llvm(ir_, "fmuladd", a, b, c))
sqrt = _lanewise(lambda ir_, a: _llvm(ir_, "sqrt", a))
# With a NaN operand these give their second argument.
minimum = _lanewise(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered("<", a, b), a, b))
maximum = _lanewise(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered(">", a, b), a, b))
where_equal = _lanewise(
    lambda ir_, a, b, yes, no: ir_.select(ir_.fcmp_ordered("==", a, b), yes, no)
)
any_below = _lanewise(_any_below, types.boolean)
_round = _lanewise(lambda ir_, a: _llvm(ir_, "rint", a))
_bits_as_number = _lanewise(lambda ir_, a: ir_.sitofp(ir_.bitcast(a, _INTEGERS), _FLOATS))
_number_as_bits = _lanewise(lambda ir_, a: ir_.bitcast(ir_.fptosi(a, _INTEGERS), _FLOATS))


def _overload(operation: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if _lanes in (a, b) else None)


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")

_EXPONENT_UNIT = 2.0**23


@inline
def _two_to_the(whole: Lanes) -> Lanes:
    return _number_as_bits(fma(whole, _EXPONENT_UNIT, 127 * _EXPONENT_UNIT))


@inline
def exp(x: Lanes) -> Lanes:
    """eˣ for x ≤ 0, held above 1e-26 so that products of it never become slow denormals."""
    x = maximum(x * 1.4426950408889634, -85.0)
    whole = _round(x)
    f = x - whole
    series = fma(fma(1.5403530e-4, f, 1.3400432e-3), f, 9.6181291e-3)
    series = fma(fma(series, f, 5.5503272e-2), f, 0.24022651)
    return fma(fma(series, f, 0.69314720), f, 1.0) * _two_to_the(whole)


@inline
def log(x: Lanes) -> Lanes:
    """The natural logarithm of positive, normal x."""
    whole = _round(fma(_bits_as_number(x), 1 / _EXPONENT_UNIT, -127.0))
    mantissa = x * _two_to_the(0.0 - whole)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    square = z * z
    series = fma(fma(fma(fma(2 / 9, square, 2 / 7), square, 2 / 5), square, 2 / 3), square, 2.0)
    return fma(whole, 0.6931471805599453, z * series)
