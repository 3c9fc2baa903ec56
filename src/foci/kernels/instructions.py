"""Operations on the vectors of `simd` for which some processors have an instruction, and others need a way round."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from foci.kernels.simd import FEATURES, HAS_AVX512, I32, LANES, emit_address, emit_call, emit_shuffle

HAS_BYTE_DOT = "+avx512vnni" in FEATURES if HAS_AVX512 else "+avxvnni" in FEATURES


def _by_registers(builder: Any, operation: Callable[..., Any], values: Any) -> Any:
    """Apply an instruction of the processor, which takes `LANES` at a time."""
    count = values[0].type.count
    if count == LANES:
        return operation(*values)
    halves = (list(range(first, first + count // 2)) for first in (0, count // 2))
    low, high = (
        _by_registers(builder, operation, [emit_shuffle(builder, v, v, half) for v in values]) for half in halves
    )
    return emit_shuffle(builder, low, high, list(range(count)))


def _dot_register(builder: Any, of_bytes: bool, x: Any, y: Any, total: Any) -> Any:
    if of_bytes:
        return emit_call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", total.type, [total, x, y])
    halves = [builder.bitcast(value, ir.VectorType(ir.IntType(16), 2 * LANES)) for value in (x, y)]
    if "+avx2" in FEATURES:
        name = "llvm.x86.avx512.pmaddw.d.512" if HAS_AVX512 else "llvm.x86.avx2.pmadd.wd"
        return builder.add(total, emit_call(builder, name, total.type, halves))
    products = builder.mul(*(builder.sext(half, ir.VectorType(I32, 2 * LANES)) for half in halves))
    even, odd = (emit_shuffle(builder, products, products, list(range(first, 2 * LANES, 2))) for first in (0, 1))
    return builder.add(total, builder.add(even, odd))


def _dot(builder: Any, values: Any, of_bytes: bool) -> Any:
    return _by_registers(builder, partial(_dot_register, builder, of_bytes), values[:3])


@intrinsic
def dot_pairs(_: Any, x: Any, y: Any, total: Any) -> Any:
    """`total` plus the dot products of the two int16 that each int32 lane of x and y holds."""
    return x(x, x, x), lambda context, builder, _, values: _dot(builder, values, False)


@intrinsic
def dot_words(_: Any, x: Any, y: Any, total: Any, element: Any) -> Any:
    """As `dot_pairs` or, if the array `element` holds bytes, for four of x's uint8 and y's int8 (`HAS_BYTE_DOT`)."""
    return x(x, x, x, element), lambda context, builder, _, values: _dot(builder, values, element.dtype == types.uint8)


def _reorder(context: Any, builder: Any, values: Any, packs: bool) -> Any:
    """Without AVX-512, a table has the order of the lanes for every choice of them."""
    lanes, chosen = values
    if HAS_AVX512:
        is_chosen = builder.bitcast(builder.trunc(chosen, ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        name = f"llvm.x86.avx512.mask.{'compress' if packs else 'expand'}.v16{lanes.type.element.intrinsic_name}"
        return emit_call(builder, name, lanes.type, [lanes, lanes.type(None), is_chosen])
    orders = np.argsort(1 - (np.arange(1 << LANES)[:, None] >> np.arange(LANES) & 1), axis=1, kind="stable")
    orders = (orders if packs else np.argsort(orders, axis=1)).astype(np.int32)
    kind = types.Array(types.int32, 2, "C")
    table, row = context.make_constant_array(builder, kind, orders), builder.mul(chosen, chosen.type(LANES))
    order, result = builder.load(emit_address(context, builder, kind, table, row), align=1), lanes
    for lane in range(LANES):
        source = builder.extract_element(order, I32(lane))
        result = builder.insert_element(result, builder.extract_element(lanes, source), I32(lane))
    return result


@intrinsic
def compress(_: Any, x: Any, chosen: Any) -> Any:
    """The 32-bit lanes whose bits are set in `chosen`, moved to the front. The rest may hold anything."""
    return x(x, types.int64), lambda context, builder, _, values: _reorder(context, builder, values, packs=True)


@intrinsic
def expand(_: Any, x: Any, chosen: Any) -> Any:
    """The converse of `compress`: the first lanes, moved to those chosen."""
    return x(x, types.int64), lambda context, builder, _, values: _reorder(context, builder, values, packs=False)
