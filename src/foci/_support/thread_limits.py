"""The limits that the caller has put on threads: the processors allowed, the usual variables, threadpoolctl, joblib.

The libraries are imported late, since work too small to share never asks.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")

_kept_limits: list[int] | None = None


@cache
def processors() -> int:
    """Those that this process may use, within its affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def default_threads() -> int:
    """The tightest of the limits in force at this moment."""
    from_variables = _limits_in_variables()
    if not from_variables and _is_joblib_worker():  # only joblib's default workers are told their share
        return 1
    return min([processors(), *from_variables, *(_kept_limits or _limits_of_native_pools())])


@contextmanager
def keeping_the_default() -> Iterator[None]:
    """For one thread at a time, while foci itself limits a native pool: that limit is not the caller's."""
    global _kept_limits
    _kept_limits = _limits_of_native_pools()
    try:
        yield
    finally:
        _kept_limits = None


def native_pools() -> Any:
    """A `ThreadpoolController` of the BLAS and OpenMP libraries that are loaded."""
    return _found_pools(len(sys.modules))


def _limits_in_variables() -> list[int]:
    # OpenMP takes a list, whose first number is for the outermost level.
    values = [os.environ.get(name, "").partition(",")[0].strip() for name in _VARIABLES]
    return [int(value) for value in values if value.isdecimal() and int(value) > 0]


def _is_joblib_worker() -> bool:
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend()
    return bool(backend.nesting_level)


def _limits_of_native_pools() -> list[int]:
    """`threadpool_limits` leaves no trace but in the BLAS and OpenMP libraries that it limits."""
    pools = native_pools().lib_controllers
    # A library that was built without threads always says 1.
    threaded = [pool for pool in pools if getattr(pool, "threading_layer", None) not in ("disabled", "sequential")]
    return [limit for pool in threaded if (limit := pool.num_threads)]


@lru_cache(maxsize=1)
def _found_pools(n_modules_imported: int) -> Any:
    """Finding them takes milliseconds, so it is done again only after an import, which may have loaded another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
