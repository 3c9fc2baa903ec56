"""The decorators that compile foci's kernels, lazily and with a disk cache that can be trusted."""

import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

from numba import config, njit
from numba.core import event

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


def seconds_compiling() -> float:
    """How long this process has spent compiling and loading kernels; time limits leave it out."""
    return _stopwatch.total


def _refuse_to_interpret(*_: Any, **__: Any) -> NoReturn:
    raise ValueError(
        "foci cannot run with NUMBA_DISABLE_JIT set, because its kernels use vector instructions that only work "
        "compiled. Unset the variable, or set it to 0."
    )


class _Stopwatch(event.Listener):
    """Adds up the time during which any thread holds, or waits for, the compiler's lock."""

    def __init__(self) -> None:
        self.total = self._since = 0.0
        self._depth = 0
        self._lock = threading.Lock()

    def on_start(self, _: Any) -> None:
        with self._lock:
            if not self._depth:
                self._since = time.monotonic()
            self._depth += 1

    def on_end(self, _: Any) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self.total += time.monotonic() - self._since


_stopwatch = _Stopwatch()
event.register("numba:compiler_lock", _stopwatch)
