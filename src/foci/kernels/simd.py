"""Vectors of `LANES` or `WIDE` numbers for compiled code, as portable LLVM vectors sized for the host.

Arithmetic and comparisons work lane by lane, and a number on the right is copied to every lane. Loads and stores take
a flat offset from the array's first element, and check nothing.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

FEATURES = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
HAS_AVX512 = "+avx512bw" in FEATURES

LANES = 16 if HAS_AVX512 else 8
"""One register of 32-bit numbers, or two of 64-bit ones."""
WIDE = 64 if HAS_AVX512 else 16
"""An eighth of the registers. An operation on so many lanes is several independent ones, which hides latency."""
IN_ORDER = np.arange(LANES, dtype=np.uint32)

I32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"{dtype}x{count}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = ir.IntType(1) if lanes.dtype == types.boolean else manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def emit_shuffle(builder: Any, left: Any, right: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(I32, len(order))(order))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    empty = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.dtype), I32(0))
    return emit_shuffle(builder, first, first, [0] * wanted.count)


def emit_call(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _llvm(builder: Any, name: str, *arguments: Any) -> Any:
    kind = arguments[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    return emit_call(builder, f"llvm.{name}.{suffix}", kind, arguments)


def emit_address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: int = LANES) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, context.get_value_type(Lanes(kind.dtype, count)).as_pointer())


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    result = context.get_value_type(Lanes(target, value.type.count))
    if source == target:
        return value
    if isinstance(target, types.Integer) and isinstance(source, types.Float):
        return builder.fptosi(value, result)
    if isinstance(target, types.Integer) and target.bitwidth < source.bitwidth:
        return builder.trunc(value, result)
    if isinstance(target, types.Integer):
        return (builder.sext if source.signed else builder.zext)(value, result)
    if isinstance(source, types.Integer):
        return (builder.sitofp if source.signed else builder.uitofp)(value, result)
    return (builder.fpext if target.bitwidth > source.bitwidth else builder.fptrunc)(value, result)


def _define(symbol: Any, on_floats: str, on_integers: str) -> None:
    is_comparison = not on_floats[0].isalpha()

    @type_callable(symbol)
    def _(context: Any) -> Callable[[Any, Any], Any]:
        def result(left, right):  # type: ignore[no-untyped-def]
            if isinstance(left, Lanes) and (right == left or isinstance(right, types.Number)):
                return Lanes(types.boolean, left.count) if is_comparison else left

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
_define(operator.and_, "and_", "and_")
_define(operator.or_, "or_", "or_")
_define(operator.rshift, "ashr", "ashr")
_define(operator.lt, "<", "<")
_define(operator.le, "<=", "<=")
_define(operator.eq, "==", "==")


def _loader(count: int) -> Any:
    def load(_: Any, array: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(emit_address(context, builder, array, values[0], values[1], count), align=1)

        return Lanes(array.dtype, count)(array, types.intp), generate

    return intrinsic(load)


load, load_wide = _loader(LANES), _loader(WIDE)


@intrinsic
def load_as(_: Any, array: Any, offset: Any, dtype: Any) -> Any:
    """Lanes of another type, from the bytes that begin at this element."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.load(
            builder.bitcast(emit_address(context, builder, array, *values[:2]), kind.as_pointer()), align=1
        )

    return Lanes(dtype.dtype)(array, types.intp, dtype), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _convert(context, builder, values[2], lanes.dtype, array.dtype)
        builder.store(value, emit_address(context, builder, array, values[0], values[1], lanes.count), align=1)

    return types.void(array, types.intp, lanes), generate


def _masked(context: Any, builder: Any, array: Any, values: Any) -> tuple[str, Any, Any]:
    """For an array, an offset and a count: the intrinsic's suffix, the address and the mask."""
    count = builder.trunc(values[2], I32)
    limit = _as_lanes(context, builder, count, types.int32, Lanes(types.int32))
    address = emit_address(context, builder, array, values[0], values[1])
    element = context.get_value_type(array.dtype).intrinsic_name
    return f"v{LANES}{element}.p0", address, builder.icmp_signed("<", limit.type(list(range(LANES))), limit)


@intrinsic
def load_first(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """At most `count` lanes, and zeros after them. Nothing is read beyond."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        suffix, address, mask = _masked(context, builder, array, values)
        kind = context.get_value_type(signature.return_type)
        return emit_call(builder, f"llvm.masked.load.{suffix}", kind, [address, I32(1), mask, kind(None)])

    return Lanes(array.dtype)(array, types.intp, types.intp), generate


@intrinsic
def store_first(_: Any, array: Any, offset: Any, count: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        suffix, address, mask = _masked(context, builder, array, values)
        value = _convert(context, builder, values[3], lanes.dtype, array.dtype)
        emit_call(builder, f"llvm.masked.store.{suffix}", ir.VoidType(), [value, address, I32(1), mask])

    return types.void(array, types.intp, types.intp, lanes), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(emit_address(context, builder, array, *values), cgutils.voidptr_t)
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, I32(0), I32(2), I32(1)])

    return types.void(array, types.intp), generate


def _splatter(count: int) -> Any:
    def splat(_: Any, number: Any) -> Any:
        lanes = Lanes(types.unliteral(number), count)
        return lanes(lanes.dtype), lambda context, builder, _, values: _as_lanes(
            context, builder, values[0], lanes.dtype, lanes
        )

    return intrinsic(splat)


splat, splat_wide = _splatter(LANES), _splatter(WIDE)


@intrinsic
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """The lanes as floats, or as integers that can hold them."""
    return Lanes(dtype.dtype, lanes.count)(lanes, dtype), lambda context, builder, _, values: _convert(
        context, builder, values[0], lanes.dtype, dtype.dtype
    )


@intrinsic
def reinterpret(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as another type of the same width."""
    result = Lanes(dtype.dtype, lanes.count)
    return result(lanes, dtype), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(result)
    )


@intrinsic
def rint(_: Any, x: Any) -> Any:
    return x(x), lambda context, builder, _, values: _llvm(builder, "rint", *values)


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


def _pick(builder: Any, order: str, x: Any, y: Any) -> Any:
    compare = builder.icmp_signed if isinstance(x.type.element, ir.IntType) else builder.fcmp_ordered
    return builder.select(compare(order, x, y), x, y)


@intrinsic
def minimum(_: Any, x: Any, y: Any) -> Any:
    return x(x, x), lambda context, builder, _, values: _pick(builder, "<", *values)


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    return x(x, x), lambda context, builder, _, values: _pick(builder, ">", *values)


def _reducer(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def reduce(_: Any, x: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            rest, width = values[0], x.count
            while width > 1:
                width //= 2
                halves = (emit_shuffle(builder, rest, rest, list(range(first, first + width))) for first in (0, width))
                rest = combine(builder, *halves)
            return builder.extract_element(rest, I32(0))

        return x.dtype(x), generate

    return intrinsic(reduce)


# Over the lanes.
least = _reducer(lambda builder, x, y: _pick(builder, "<", x, y))
greatest = _reducer(lambda builder, x, y: _pick(builder, ">", x, y))
lane_sum = _reducer(lambda builder, x, y: builder.fadd(x, y))


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A comparison's outcome as an integer, with lane 0 in the lowest bit."""
    return types.int64(mask), lambda context, builder, _, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(64)
    )


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    return types.int64(word), lambda context, builder, _, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(word), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def transpose(_: Any, source: Any, starts: Any, shift: Any, target: Any, offset: Any, stride: Any) -> Any:
    """Copy a square: source[starts[lane] + shift + r] goes to target[offset + r * stride + lane]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = context.make_array(starts)(context, builder, values[1]).data
        rows = []
        for lane in range(LANES):
            start = builder.add(builder.load(builder.gep(first, [I32(lane)])), values[2])
            rows.append(builder.load(emit_address(context, builder, source, values[0], start), align=1))
        half = LANES // 2
        zips = [[index // 2 + begin + LANES * (index % 2) for index in range(LANES)] for begin in (0, half)]
        for _ in range(half.bit_length()):  # each round of zipping rotates the bits of (row, lane) by one
            rows = [emit_shuffle(builder, rows[r], rows[r + half], order) for r in range(half) for order in zips]
        for r, row in enumerate(rows):
            at = builder.add(values[4], builder.mul(values[5], values[5].type(r)))
            value = _convert(context, builder, row, source.dtype, target.dtype)
            builder.store(value, emit_address(context, builder, target, values[3], at), align=1)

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
