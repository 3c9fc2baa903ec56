"""foci's sides. The timed call is all that a user writes: it wraps the data in a space, then clusters it."""

import math
import os
import subprocess
import sysconfig
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.inputs import Packed, distinct_rows
from benchmarks.matrices import by_products
from benchmarks.peers import LLOYD_ITERATIONS
from benchmarks.sides import Call, Run, Work

PROGRAM = Path(sysconfig.get_path("scripts"), "foci")


def count_compiling(run: Run) -> None:
    from foci._support.compile_clock import seconds_compiling

    run.seconds_compiling = seconds_compiling


def cluster(work: Work, run: Run, method: str = "Auto", given: dict[str, Any] | None = None, **settings: Any) -> Call:
    """`method` names a method of foci and `settings` are its own; `given` are further arguments of `foci.cluster`."""
    import foci

    count_compiling(run)

    def call(seed: int) -> np.ndarray:
        recipe = getattr(foci, method)(**settings)
        result = foci.cluster(space(work), work.k, work.objective, method=recipe, seed=seed, **given or {})
        return result.centers if result.center_indices is None else result.center_indices

    return call


def lloyd(work: Work, run: Run) -> Call:
    return cluster(work, run, "Lloyd", {"init": distinct_rows(work.data, work.k)}, max_iter=LLOYD_ITERATIONS, tol=0)


def swap_given_matrix(work: Work, run: Run, dtype: type = np.float32, order: str = "C") -> Call:
    matrix = by_products(work.data).astype(dtype, copy=False)
    return cluster(replace(work, data=matrix if order == "C" else matrix.T, metric="given"), run, "Swap")


def counting_calls(work: Work, run: Run) -> Call:
    """The default on `Items`: strings under edit distance, or tuples under the Euclidean."""
    if work.metric == "edit":
        from rapidfuzz.distance import Levenshtein

        items, distance = work.data, Levenshtein.distance
    else:
        items, distance = [tuple(row) for row in work.data.tolist()], math.dist

    def call(seed: int) -> np.ndarray:
        def counted(a: Any, b: Any) -> float:
            run.calls[seed] += 1
            return distance(a, b)

        run.calls[seed] = 0
        return cluster(replace(work, data=(items, counted), metric="function"), run)(seed)

    return call


def command(work: Work, run: Run, arguments: list[str], cold: bool = False) -> Call:
    """The installed command, from start to exit. A cold run finds no compiled kernel on disk."""

    def call(seed: int) -> None:
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            subprocess.run([PROGRAM, *arguments], cwd=empty, env=environment, stdout=subprocess.DEVNULL, check=True)

    if not cold:
        call(0)  # it may compile, in a process where the warm-up cannot see it
    return call


def space(work: Work) -> Any:
    import foci

    if work.metric == "given":
        return foci.Matrix(work.data)
    if work.metric == "function":
        return foci.Items(*work.data, is_metric=True)
    if work.metric == "path":
        return foci.Graph.from_edges(*work.data)
    if isinstance(work.data, Packed):
        return foci.Bits(work.data.packed, work.metric, packed=True, n_bits=work.data.n_bits)
    if work.data.dtype == bool:
        return foci.Bits(work.data, work.metric)
    return work.data if work.metric == "euclidean" else foci.Vectors(work.data, work.metric)
