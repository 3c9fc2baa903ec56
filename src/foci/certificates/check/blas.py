"""Holding BLAS to one thread, so that it rounds alike at any thread count and leaves the cores to foci's threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from foci._support.thread_limits import keeping_the_default, native_pools

_holding = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's. Only the first caller sets it, since a second would put back 1 for good."""
    if not _holding.acquire(blocking=False):
        yield
        return
    try:
        with keeping_the_default(), native_pools().select(user_api="blas").limit(limits=1):
            yield
    finally:
        _holding.release()
