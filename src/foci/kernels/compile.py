"""The decorators that compile foci's kernels, lazily and with a disk cache that can be trusted."""

import hashlib
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import caching, event

Compiled = Callable[..., Any]

# Without Numba's runtime there are no reference counts, which threads would fight over in every call.
BARE = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_SOURCE_ROOT = Path(__file__).parents[2]


def kernel(function: Compiled) -> Compiled:
    """Compile a function that Python calls. It cannot allocate: its caller brings every array."""
    return _cached(njit(**BARE)(function))


def step(function: Compiled) -> Compiled:
    """Compile a part of a kernel, which only other compiled code calls."""
    return njit(**BARE, no_cpython_wrapper=True, forceinline=True)(function)


def summing_step(function: Compiled) -> Compiled:
    """A step whose sums may be reordered, so that LLVM vectorises them. Its numbers must be finite."""
    return njit(**BARE, no_cpython_wrapper=True, fastmath={"reassoc", "contract", "nnan", "nsz"})(function)


def seconds_compiling() -> float:
    """How long this process has spent compiling and loading kernels; time limits leave it out."""
    return _stopwatch.total


@cache
def _sources(path: Path) -> frozenset[Path]:
    """A module's file, and those of the kernels that it imports, however indirectly."""
    names = re.findall(r"^from (foci\.kernels\.[\w.]+) import", path.read_text(encoding="utf-8"), re.MULTILINE)
    return frozenset({path}).union(*(_sources(_SOURCE_ROOT / f"{name.replace('.', '/')}.py") for name in names))


@cache
def _digest(path: Path) -> str:
    return hashlib.sha256(b"".join(source.read_bytes() for source in sorted(_sources(path)))).hexdigest()


class _Cache(caching.FunctionCache):
    """Numba's cache, made to notice edits to callees in other files and to survive a full disk."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), _digest(Path(self._py_func.__code__.co_filename))

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def _cached(dispatcher: Any) -> Compiled:
    with suppress(RuntimeError):  # no folder is writable: run uncached
        dispatcher._cache = _Cache(dispatcher.py_func)
    return dispatcher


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
