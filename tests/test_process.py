"""Threads, forks, interrupts, and machines unlike the developer's."""

import multiprocessing
import os
import platform
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import foci
from foci._support import thread_limits, threads
from foci._support.budget import Budget
from foci.certificates.check.blas import one_blas_thread

X = np.random.default_rng(0).normal(size=(70_000, 6))


def fit(threads=2):
    return foci.cluster(X, 30, method=foci.Lloyd(8), threads=threads).cost


@pytest.mark.parametrize(
    ("rows", "objective", "method"),
    [
        (70_000, "kmeans", foci.Lloyd(10)),
        (70_000, "kmeans", foci.Auto(0.3)),
        (70_000, "kcenter", foci.Gonzalez()),
        (6000, "kcenter", foci.Auto(0.05)),
        (6000, "kmedian", foci.Swap()),
        (6000, "kmedian", foci.Auto(0.3)),
    ],
)
def test_any_thread_count_gives_the_same_answer(rows, objective, method):
    weights = np.random.default_rng(1).random(rows)
    first, *others = (
        foci.cluster(X[:rows], 40, objective, method=method, weights=weights, threads=threads) for threads in (1, 2, 5)
    )
    for other in others:
        np.testing.assert_array_equal(other.centers, first.centers)
        np.testing.assert_array_equal(other.labels, first.labels)
        assert other.cost == first.cost


def test_concurrent_callers():
    with ThreadPoolExecutor(4) as callers:
        assert set(callers.map(fit, [2] * 4)) == {fit(1)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fits_after_a_fork():
    expected = fit()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, on forking with threads
        with multiprocessing.get_context("fork").Pool(2) as children:
            assert children.map_async(fit, [2, 2]).get(timeout=120) == [expected] * 2


def test_the_default_thread_count_is_the_processors_allowed(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    assert thread_limits.processors.__wrapped__() <= 2


@pytest.fixture
def four_processors(monkeypatch):
    monkeypatch.setattr(thread_limits, "processors", lambda: 4)
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    with threadpool_limits(4):
        yield


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
def test_the_usual_variables_limit_the_default_only(four_processors, monkeypatch, name):
    for value, expected in {"1": 1, "3,2": 3, " 2 ": 2, "64": 4, "": 4, "0": 4, "many": 4}.items():
        monkeypatch.setenv(name, value)
        assert threads.thread_count() == expected
        with threads.using_threads(5), threads.using_threads(None):
            assert threads.thread_count() == 5


def test_threadpoolctl_limits_a_fit_unless_it_names_its_threads(four_processors, monkeypatch):
    woken, idle_worker = [], threads._idle_worker
    monkeypatch.setattr(threads, "_idle_worker", lambda: woken.append(True) or idle_worker())
    for limit, asked, is_shared in [(1, None, False), (1, 2, True), (2, None, True)]:
        woken.clear()
        with threadpool_limits(limit):
            fit(asked)
        assert bool(woken) == is_shared


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_do_not_each_take_every_processor(backend):
    code = f"""
from joblib import Parallel, cpu_count, delayed
from foci._support.threads import thread_count
print(Parallel(max(cpu_count(), 2), backend={backend!r})(delayed(thread_count)() for _ in range(2)))
"""
    assert python(code) == "[1, 1]\n"


def test_overlapping_certificates_leave_blas_and_the_default_as_they_were(four_processors):
    def overlap():
        with one_blas_thread():
            second_is_in.set()
            first_is_out.wait(60)

    first_is_out, second_is_in = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as other:
        with one_blas_thread():
            second = other.submit(overlap)
            second_is_in.wait(60)
            assert threads.thread_count() == 4
        first_is_out.set()
        second.result()
    assert {library["num_threads"] for library in threadpool_info()} == {4}


def test_an_error_in_any_thread_reaches_the_caller():
    with threads.using_threads(3), pytest.raises(ZeroDivisionError):
        threads.run_tasks(lambda task: 1 / task, range(-50, 50))


def python(code, **variables):
    done = subprocess.run([sys.executable, "-c", code], env={**os.environ, **variables}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_plain_processor_with_nowhere_to_cache_gives_the_same_answer():
    code = """
from numba.core import caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
import numpy as np, foci
X = np.random.default_rng(0).normal(size=(5000, 70))
print(sum(foci.cluster(Y, 50, init=Y[:50], method=foci.Lloyd(5)).cost for Y in (X, X[:, :5])))
"""
    rows = np.random.default_rng(0).normal(size=(5000, 70))
    expected = sum(foci.cluster(Y, 50, init=Y[:50], method=foci.Lloyd(5)).cost for Y in (rows, rows[:, :5]))
    assert float(python(code, NUMBA_CPU_NAME="generic")) == pytest.approx(expected, rel=1e-12)


def test_disabling_numba_gives_a_message():
    code = """
import foci
try:
    foci.cluster([[0, 0], [1, 1], [5, 5]], 2)
except ValueError as error:
    print(error)
"""
    assert "NUMBA_DISABLE_JIT" in python(code, NUMBA_DISABLE_JIT="1")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it watches glibc's allocator")
def test_importing_foci_leaves_the_allocator_alone():
    """Once glibc has seen a large block freed, it keeps smaller ones instead of giving them back."""
    code = """
import numpy as np, foci.api.clustering
def resident_pages(): return int(open("/proc/self/statm").read().split()[1])
block = np.ones(24 << 20, np.uint8)
before = resident_pages()
del block
print(resident_pages() < before)
"""
    assert python(code) == "True\n"


def test_a_fit_leaves_the_process_as_it_was():
    code = """
import gc, os, random, signal, warnings
import numba, numpy as np, scipy.optimize, scipy.sparse, sklearn.metrics, threadpoolctl
def state():
    limits = {library["filepath"]: library["num_threads"] for library in threadpoolctl.threadpool_info()}
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    randomness = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    collector = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
    return limits, handlers, randomness, collector, list(warnings.filters), np.geterr(), dict(os.environ)
rows = np.random.default_rng(0).normal(size=(300, 6))
before = state()
import foci.sklearn
foci.cluster(rows, 3).certify(time_limit=0.1)
foci.sklearn.KMeans(3, random_state=0).fit(rows)
print([position for position, (old, new) in enumerate(zip(before, state())) if old != new])
"""
    assert python(code) == "[]\n"


def test_importing_foci_leaves_numba_for_later():
    assert python("import sys, foci; print('numba' in sys.modules)") == "False\n"


def test_a_time_limit_ends_a_search_that_would_take_hours():
    rows = np.random.default_rng(0).normal(size=(400_000, 10))
    result = foci.cluster(rows, 10, "kmedian", method=foci.Swap(), time_limit=0.5)
    assert (result.stop, result.guarantee, result.k) == ("time_limit", None, 10)


def test_ctrl_c_ends_it_too(monkeypatch):
    rows, timer = (
        np.random.default_rng(0).normal(size=(400_000, 10)),
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]),
    )
    monkeypatch.setattr(
        Budget, "report", lambda _, stage, *__: stage == "swapping" and not timer.ident and timer.start()
    )
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            foci.cluster(rows, 10, "kmedian", method=foci.Swap(), time_limit=100)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert fit() == fit(1)


def test_progress_shows_only_when_wanted(capsys):
    foci.cluster(X[:500], 5, method=foci.Lloyd())
    assert capsys.readouterr() == ("", "")
    foci.cluster(X[:500], 5, method=foci.Lloyd(), progress=True)
    assert "iterating" in capsys.readouterr().err
