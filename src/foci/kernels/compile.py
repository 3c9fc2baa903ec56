"""The decorators that compile foci's kernels, lazily and with a disk cache that can be trusted."""

from collections.abc import Callable
from typing import Any, NoReturn

from numba import config, njit

from foci.kernels.cache import KernelCache

Compiled = Callable[..., Any]

# Without Numba's runtime there are no reference counts, which threads would fight over in every call.
BARE = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Compiled) -> Compiled:
    """Compile a function that Python calls. It cannot allocate: its caller brings every array."""
    if config.DISABLE_JIT:
        return _refuse_to_interpret
    dispatcher = njit(**BARE)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def step(function: Compiled) -> Compiled:
    """Compile a part of a kernel, which only other compiled code calls."""
    return njit(**BARE, no_cpython_wrapper=True, forceinline=True)(function)


def summing_step(function: Compiled) -> Compiled:
    """A step whose sums may be reordered, so that LLVM vectorises them. Its numbers must be finite."""
    return njit(**BARE, no_cpython_wrapper=True, fastmath={"reassoc", "contract", "nnan", "nsz"})(function)


def _refuse_to_interpret(*_: Any, **__: Any) -> NoReturn:
    raise ValueError(
        "foci cannot run with NUMBA_DISABLE_JIT set, because its kernels use vector instructions that only work "
        "compiled. Unset the variable, or set it to 0."
    )
