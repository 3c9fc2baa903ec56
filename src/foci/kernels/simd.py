"""Vectors of `LANES` numbers for compiled code, as portable LLVM vectors sized for the host.

Arithmetic and comparisons work lane by lane, and a number on the right is copied to every lane. Loads and stores take
a flat offset from the array's first element, and check nothing.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

_FEATURES = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
_HAS_AVX512 = "+avx512bw" in _FEATURES

LANES = 16 if _HAS_AVX512 else 8
"""One register of 32-bit numbers, or two of 64-bit ones."""
HAS_BYTE_DOT = "+avx512vnni" in _FEATURES if _HAS_AVX512 else "+avxvnni" in _FEATURES

_I32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"{dtype}x{LANES}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = ir.IntType(1) if lanes.dtype == types.boolean else manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _shuffle(builder: Any, left: Any, right: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_I32, len(order))(order))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    empty = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.dtype), _I32(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _call(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _llvm(builder: Any, name: str, *arguments: Any) -> Any:
    vector = arguments[0].type
    return _call(builder, f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}", vector, arguments)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    result = context.get_value_type(Lanes(target))
    if source == target:
        return value
    if isinstance(target, types.Integer):
        return (builder.sext if source.signed else builder.zext)(value, result)
    if isinstance(source, types.Integer):
        return (builder.sitofp if source.signed else builder.uitofp)(value, result)
    return (builder.fpext if target.bitwidth > source.bitwidth else builder.fptrunc)(value, result)


def _define(symbol: Any, on_floats: str, on_integers: str) -> None:
    is_comparison = not on_floats.isalpha()

    @type_callable(symbol)
    def _(context: Any) -> Callable[[Any, Any], Any]:
        def result(left, right):  # type: ignore[no-untyped-def]
            if isinstance(left, Lanes) and (right == left or isinstance(right, types.Number)):
                return Lanes(types.boolean) if is_comparison else left

        return result

    @lower_builtin(symbol, Lanes, types.Any)
    def _(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = signature.args[0]
        left, right = values[0], _as_lanes(context, builder, values[1], signature.args[1], lanes)
        is_float = isinstance(lanes.dtype, types.Float)
        if is_comparison:
            return (builder.fcmp_ordered if is_float else builder.icmp_signed)(on_floats, left, right)
        return getattr(builder, on_floats if is_float else on_integers)(left, right)


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", "sdiv")
_define(operator.xor, "xor", "xor")
_define(operator.lt, "<", "<")
_define(operator.le, "<=", "<=")
_define(operator.eq, "==", "==")


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def load_as(_: Any, array: Any, offset: Any, dtype: Any) -> Any:
    """Lanes of another type, from the bytes that begin at this element."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(_address(context, builder, array, *values[:2]), kind.as_pointer()), align=1)

    return Lanes(dtype.dtype)(array, types.intp, dtype), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _convert(context, builder, values[2], lanes.dtype, array.dtype)
        builder.store(value, _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _I32(0), _I32(2), _I32(1)])

    return types.void(array, types.intp), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    lanes = Lanes(types.unliteral(number))
    return lanes(lanes.dtype), lambda context, builder, _, values: _as_lanes(
        context, builder, values[0], lanes.dtype, lanes
    )


@intrinsic
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """The lanes as floats, or as wider integers."""
    return Lanes(dtype.dtype)(lanes, dtype), lambda context, builder, _, values: _convert(
        context, builder, values[0], lanes.dtype, dtype.dtype
    )


@intrinsic
def reinterpret(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as another type of the same width."""
    result = Lanes(dtype.dtype)
    return result(lanes, dtype), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(result)
    )


@intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    return x(x, x, x), lambda context, builder, _, values: _llvm(builder, "fmuladd", *values)


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return x(x), lambda context, builder, _, values: _llvm(builder, "sqrt", *values)


@intrinsic
def absolute(_: Any, x: Any) -> Any:
    return x(x), lambda context, builder, _, values: _llvm(builder, "fabs", *values)


@intrinsic
def popcount(_: Any, x: Any) -> Any:
    return x(x), lambda context, builder, _, values: _llvm(builder, "ctpop", *values)


@intrinsic
def where(_: Any, mask: Any, x: Any, y: Any) -> Any:
    return x(mask, x, x), lambda context, builder, _, values: builder.select(*values)


def _lesser(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), x, y)


@intrinsic
def minimum(_: Any, x: Any, y: Any) -> Any:
    return x(x, x), lambda context, builder, _, values: _lesser(builder, *values)


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    return x(x, x), lambda context, builder, _, v: builder.select(builder.fcmp_ordered(">", *v), *v)


@intrinsic
def least(_: Any, x: Any) -> Any:
    """The smallest lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest, width = values[0], LANES
        while width > 1:
            width //= 2
            halves = (_shuffle(builder, rest, rest, list(range(first, first + width))) for first in (0, width))
            rest = _lesser(builder, *halves)
        return builder.extract_element(rest, _I32(0))

    return x.dtype(x), generate


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A comparison's outcome as an integer, with lane 0 in the lowest bit."""
    return types.int64(mask), lambda context, builder, _, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64)
    )


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    return types.int64(word), lambda context, builder, _, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def dot_words(_: Any, x: Any, y: Any, total: Any, element: Any) -> Any:
    """`total` plus the dot products of the small integers that each int32 lane of x and y holds.

    They are int16 pairs or, if the array `element` holds bytes, four of x's uint8 and y's int8 (see `HAS_BYTE_DOT`).
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if element.dtype == types.uint8:
            return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", values[2].type, [values[2], *values[:2]])
        halves = [builder.bitcast(value, ir.VectorType(ir.IntType(16), 2 * LANES)) for value in values[:2]]
        if _HAS_AVX512 or "+avx2" in _FEATURES:
            name = "llvm.x86.avx512.pmaddw.d.512" if _HAS_AVX512 else "llvm.x86.avx2.pmadd.wd"
            return builder.add(values[2], _call(builder, name, values[2].type, halves))
        products = builder.mul(*(builder.sext(half, ir.VectorType(_I32, 2 * LANES)) for half in halves))
        even, odd = (_shuffle(builder, products, products, list(range(first, 2 * LANES, 2))) for first in (0, 1))
        return builder.add(values[2], builder.add(even, odd))

    return x(x, x, x, element), generate


@intrinsic
def transpose(_: Any, source: Any, starts: Any, shift: Any, target: Any, offset: Any, stride: Any) -> Any:
    """Copy a square: source[starts[lane] + shift + r] goes to target[offset + r * stride + lane]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = context.make_array(starts)(context, builder, values[1]).data
        rows = []
        for lane in range(LANES):
            start = builder.add(builder.load(builder.gep(first, [_I32(lane)])), values[2])
            rows.append(builder.load(_address(context, builder, source, values[0], start), align=1))
        half = LANES // 2
        zips = [[index // 2 + begin + LANES * (index % 2) for index in range(LANES)] for begin in (0, half)]
        for _ in range(half.bit_length()):  # each round of zipping rotates the bits of (row, lane) by one
            rows = [_shuffle(builder, rows[r], rows[r + half], order) for r in range(half) for order in zips]
        for r, row in enumerate(rows):
            at = builder.add(values[4], builder.mul(values[5], values[5].type(r)))
            value = _convert(context, builder, row, source.dtype, target.dtype)
            builder.store(value, _address(context, builder, target, values[3], at), align=1)

    return types.void(source, starts, types.intp, target, types.intp, types.intp), generate


@intrinsic(prefer_literal=True)
def scratch(_: Any, size: Any, dtype: Any) -> Any:
    """An uninitialised array on the stack. `size` must be a global constant."""
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=size.literal_value)
        data.align = 64
        array, width = context.make_array(kind)(context, builder), kind.dtype.bitwidth // 8
        shape, strides = ([context.get_constant(types.intp, value)] for value in (size.literal_value, width))
        populate_array(array, data=data, shape=shape, strides=strides, itemsize=width, meminfo=None)
        return array._getvalue()

    return kind(size, dtype), generate
