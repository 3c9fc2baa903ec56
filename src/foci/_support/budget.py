"""The clock of one call: its time limit and its progress reports."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from foci._support.compile_clock import seconds_compiling
from foci._support.threads import checking

Reporter = Callable[[str, float, float | None], None]


class OutOfTime(BaseException):
    """A search must stop now. It is no Exception, so that a caller's own distance function cannot swallow it."""


@contextmanager
def _left_when(is_late: Callable[[], bool]) -> Iterator[None]:
    def check() -> None:
        if is_late():
            raise OutOfTime

    with suppress(OutOfTime), checking(check):
        yield


class Budget:
    """Counts seconds since it was made, compilation aside."""

    def __init__(self, time_limit: float | None = None, reporter: Reporter | None = None) -> None:
        self.time_limit = math.inf if time_limit is None else time_limit
        self.cut_short = False
        """Whether any search has been told to stop."""
        self.iterations = 0
        """How many times centres have been recentred."""
        self._reporter = reporter
        self._start = time.monotonic() - seconds_compiling()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - seconds_compiling() - self._start

    @property
    def remaining(self) -> float:
        return self.time_limit - self.elapsed

    def expired(self) -> bool:
        """Whether to stop now. Ask only when there is work left, and stop if the answer is yes."""
        self.cut_short = self.cut_short or self.remaining <= 0
        return self.cut_short

    @contextmanager
    def reserving(self, seconds: float) -> Iterator[None]:
        """Within the block, time is up so much sooner."""
        whole = self.time_limit
        self.time_limit = whole - seconds
        try:
            yield
        finally:
            self.time_limit = whole

    def interruptible(self) -> AbstractContextManager[None]:
        """Leave the block, from inside any bulk question to a space, once time is up. Assignments may be left torn."""
        return _left_when(self.expired)

    def for_at_most(self, seconds: float) -> AbstractContextManager[None]:
        """Leave the block in the same way after so long, whatever the time limit."""
        end = self.elapsed + seconds
        return _left_when(lambda: self.elapsed > end)

    def report(self, stage: str, done: float, total: float | None = None) -> None:
        if stage == "iterating":
            self.iterations += 1
        if self._reporter:
            self._reporter(stage, done, total)
