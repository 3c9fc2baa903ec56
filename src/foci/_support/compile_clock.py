"""The time spent compiling, which time limits leave out."""

import threading
import time
from typing import Any

from numba.core import event


def seconds_compiling() -> float:
    """How long this process has spent compiling and loading kernels; time limits leave it out."""
    return _stopwatch.total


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
