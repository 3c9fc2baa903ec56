"""The thread pool. Kernels release the GIL, so plain threads run them side by side."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

from foci._support.checks import check_count
from foci._support.thread_limits import default_threads

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

MAX_THREADS = 1024
# Work is counted in rough nanoseconds.
_WORTH_A_THREAD = 150_000
_LONGEST_TASK = 50_000_000  # Ctrl-C is noticed between tasks

_threads: ContextVar[Callable[[], int]] = ContextVar("threads", default=default_threads)
_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


def thread_count() -> int:
    return _threads.get()()


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """With None, keep the count in force. The default is looked up once, when work is first worth sharing."""
    token = _threads.set((lambda: threads) if threads else cache(_threads.get()))
    try:
        yield
    finally:
        _threads.reset(token)


@contextmanager
def checking(check: Callable[[], None]) -> Iterator[None]:
    """Have this thread call `check`, which may raise, before each task that it starts."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def checkpoint() -> None:
    if check := _check.get():
        check()


class _Worker:
    """A thread that sleeps on a bare lock, which wakes it in a fraction of the time that a queue of futures takes."""

    def __init__(self) -> None:
        self._job: Callable[[], None] | None = None
        self._bell = threading.Lock()
        self._bell.acquire()
        threading.Thread(target=self._serve, name="foci", daemon=True).start()

    def start(self, job: Callable[[], None]) -> None:
        self._job = job
        self._bell.release()

    def _serve(self) -> None:
        _threads.set(lambda: 1)
        while self._bell.acquire():
            assert self._job is not None
            self._job()
            self._job = None
            _idle.append(self)


_idle: list[_Worker] = []
if hasattr(os, "register_at_fork"):  # a child inherits the pool but none of its threads
    os.register_at_fork(after_in_child=_idle.clear)


def _idle_worker() -> _Worker:
    try:
        return _idle.pop()
    except IndexError:
        return _Worker()


def run_tasks(function: Callable[[Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
    """Apply `function` to every task, and return the outcomes in the tasks' order."""
    if len(tasks) <= 1:
        checkpoint()
        return [function(task) for task in tasks]
    outcomes: dict[int, Outcome] = {}
    errors: list[BaseException] = []
    waiting = iter(list(enumerate(tasks)))

    def work(busy: threading.Lock) -> None:
        with busy:
            try:
                for position, task in waiting:
                    checkpoint()
                    outcomes[position] = function(task)
            except BaseException as error:  # Ctrl-C too: leave nothing for the others to start
                errors.append(error)
                deque(waiting, maxlen=0)

    locks = [threading.Lock() for _ in range(min(thread_count(), len(tasks)))]
    for busy in locks[1:]:
        _idle_worker().start(partial(work, busy))
    with using_threads(1):
        work(locks[0])
    for busy in locks[1:]:
        with busy:  # a worker that has not woken yet will find no task left
            pass
    if errors:
        raise errors[0]
    return [outcomes[position] for position in range(len(tasks))]


def even_slices(count: int, parts: int, multiple: int = 1) -> list[slice]:
    """At most `parts` slices that cover range(count), each starting at a multiple of `multiple`."""
    size = max(-(-count // (parts * multiple)), 1) * multiple
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def run_slices(
    function: Callable[[slice], Outcome], count: int, work_each: float, multiple: int = 1, longest: int | None = None
) -> list[Outcome]:
    """Share range(count) among the threads, given the nanoseconds that one item takes.

    The slices depend on the thread count, so each item's answer must not depend on its slice. To add floats across
    items, give `even_slices` to `run_tasks` instead.
    """
    work = count * work_each
    shares = int(work // _WORTH_A_THREAD)
    if shares > 1:
        threads = thread_count()
        shares = min(shares, threads * min(4, 1 + shares // 16)) if threads > 1 else 1
    parts = max(1, shares, int(work // _LONGEST_TASK), -(-count // longest) if longest else 1)
    return run_tasks(function, even_slices(count, parts, multiple))


def checked_threads(threads: Any) -> int | None:
    return None if threads is None else min(check_count("threads", threads), MAX_THREADS)
