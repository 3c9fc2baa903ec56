"""Threads, forks, interrupts, and machines unlike the developer's."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import foci
from foci.budget import Budget
from foci.kernels import pool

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
    assert pool.default_threads.__wrapped__() <= 2


def test_an_error_in_any_thread_reaches_the_caller():
    with pool.using_threads(3), pytest.raises(ZeroDivisionError):
        pool.run_tasks(lambda task: 1 / task, range(-50, 50))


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
