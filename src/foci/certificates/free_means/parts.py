"""The bound for any dimension: the Peng–Wei dual, on parts of the rows that each look like the whole.

A part's own optimum fits its rows a little better than the whole's does, and what is lost shrinks as parts grow. So
the search starts with small parts, and moves to larger ones while time allows.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foci.arrays import Array, Floats, Ints
from foci.certificates.free_means import checker
from foci.certificates.free_means.cells import Cells
from foci.certificates.free_means.clock import Clock, Proof
from foci.certificates.free_means.peng_wei import Relaxation
from foci.certificates.free_means.rows import rows_per_tile, tiles
from foci.certificates.free_means.task import Task
from foci.kernels.pool import run_tasks, thread_count

_SMALLEST_PART, _LARGEST_PART = 128, 2000
_ROWS_PER_CENTER = 12
_WITNESS_BYTES = 2**27  # a row's floors take as many bytes as its part has rows
_QUICK_STEPS, _MOST_STEPS = 14, 400
_CONVERGED = 3e-5


class _Part(NamedTuple):
    rows: Ints
    prices: Floats
    floors: Array
    scale: float
    bound: float
    check_seconds: float
    quick_seconds: float
    """What it takes to solve this part in _QUICK_STEPS."""


def plain_proof(task: Task, clock: Clock) -> Iterator[Proof]:
    """The bound that needs no prices, on as many rows as there is time for."""
    n, dimension = len(task.points), task.points.dimension
    is_exact = task.k == 1 or not task.n_free
    if not is_exact and not (task.k <= dimension <= checker.MAX_SPECTRAL_DIMENSION and n > _LARGEST_PART):
        return
    if not is_exact and clock.spare() < dimension**3 * 2e-9:  # the eigenvalues alone would take too long
        return
    count = float(rows_per_tile(max(dimension, task.n_fixed)) // 4)
    while clock.spare() > 0:
        rows, start = task.some_rows(count), clock.now
        bound = checker.plain_bound(task.points, task.weights, task.k, task.fixed, rows)
        seconds = max(clock.now - start, 1e-6)
        yield Proof(bound, _witness([], rows), seconds)
        count = min(len(rows) * clock.spare() / seconds / 2.5, 16 * len(rows))
        if len(rows) == n or count < min(n, 1.5 * len(rows)):
            return


def part_proofs(task: Task, clock: Clock) -> Iterator[Proof]:
    n = len(task.points)
    size = min(max(_SMALLEST_PART, _ROWS_PER_CENTER * task.n_free), _LARGEST_PART, n)
    largest = min(max(size, _WITNESS_BYTES // n), _LARGEST_PART)
    if size <= task.n_free or clock.spare() <= 0:
        return
    plain = clock.best
    pilot = _solve(task, task.some_rows(size), _QUICK_STEPS, clock, clock.spare() / 2)
    yield _combined([pilot], np.empty(0, np.int64), 0.0, 0.0)
    seconds = pilot.quick_seconds + pilot.check_seconds
    order = _look_alike_order(task, largest, clock) if n > size else pilot.rows

    count = -(-n // size)
    fewest = -(-n // largest)
    steps = _QUICK_STEPS if count > fewest or _waves(count) * seconds > clock.spare() else _MOST_STEPS
    while True:
        parts, rest = _solve_all(task, [order[start::count] for start in range(count)], steps, seconds, plain, clock)
        if parts:
            yield _proof_with_rest(task, parts, rest if plain.bound else rest[:0], clock)
        if len(rest) or steps == _MOST_STEPS:
            return
        # Time grows about as the square of a part's size, and that of the eigenvalues as the cube.
        quick, checking = np.mean([(part.quick_seconds, part.check_seconds) for part in parts], axis=0)
        options = np.arange(max(fewest, count // 4), count + 1)
        each = quick * (count / options) ** 2 + checking * (count / options) ** 2.5
        affordable = np.flatnonzero(np.ceil(options / thread_count()) * each < clock.spare())
        if not len(affordable):
            return
        count, seconds = int(options[affordable[0]]), float(each[affordable[0]])
        if count == fewest or 4 * _waves(count) * seconds > clock.spare():
            steps = _MOST_STEPS


def _waves(count: int) -> int:
    return -(-count // thread_count())


def _look_alike_order(task: Task, count: int, clock: Clock) -> Ints:
    """The rows with near ones together, so that dealing them out gives each part its share of every region."""
    n, (origin, axes) = len(task.points), task.frame
    rows, sketch = np.arange(n, dtype=np.int64), np.empty((n, axes.shape[1]))
    start, allowed = clock.now, clock.spare() / 50  # cutting the cells takes several times as long again
    for tile in tiles(n, task.points.dimension):
        sketch[tile] = checker.project(task.points, rows[tile], origin, axes)[0]
        if tile.stop < n and (clock.now - start) * n / tile.stop > allowed:
            return np.random.default_rng(0).permutation(n)
    cells = Cells(sketch, np.ones(n))
    cells.refine(min(2 * count, n // 2), clock)
    return cells.order


def _solve_all(
    task: Task, row_sets: Sequence[Ints], steps: int, seconds_each: float, plain: Proof, clock: Clock
) -> tuple[list[_Part], Ints]:
    """The parts that were solved in time, and the rows of the others."""
    threads = min(thread_count(), len(row_sets))
    check_times: list[float] = []

    def solve(position: int) -> _Part | None:
        left = len(row_sets) - position
        rest_seconds = plain.check_seconds * (left - 1) / len(row_sets)
        spare = clock.spare(math.fsum(check_times) / threads + rest_seconds) - rest_seconds
        if spare < seconds_each:
            return None
        waves_left = _waves(len(row_sets)) - position // threads
        part = _solve(task, row_sets[position], steps, clock, max(spare / waves_left, seconds_each))
        check_times.append(part.check_seconds)
        return part

    outcomes = run_tasks(solve, range(len(row_sets)))
    unreached = [rows for rows, part in zip(row_sets, outcomes, strict=True) if part is None]
    return [part for part in outcomes if part], np.sort(np.concatenate([np.empty(0, np.int64), *unreached]))


def _solve(task: Task, rows: Ints, steps: int, clock: Clock, seconds: float) -> _Part:
    """Take up to `steps` steps, leaving enough of `seconds` to work out the bound and to check it later."""
    start = clock.now
    weights = task.weights[rows]
    squares, caps = checker.squared_distances(task.points, rows), checker.price_caps(task.points, rows, task.fixed)
    reading = clock.now - start
    relaxation = Relaxation(squares, weights, caps, task.n_free)
    if not relaxation.rough_cost:
        no_floors = np.zeros(len(rows) * (len(rows) - 1) // 2, np.float16)
        return _Part(rows, np.zeros(len(rows)), no_floors, 0.0, 0.0, reading, clock.now - start)

    stepping, estimates = clock.now, [-math.inf] * 2
    for taken in range(1, steps + 1):
        relaxation.step()
        step_seconds = (clock.now - stepping) / taken
        eigenvalue_seconds = step_seconds * (2 + len(rows) / 100)
        if clock.now - start + reading + 2 * eigenvalue_seconds > seconds:
            break
        if taken % 10 == 0 and steps > _QUICK_STEPS:
            estimates.append(relaxation.estimate())
            if max(estimates[-3:]) - min(estimates[-3:]) < _CONVERGED * relaxation.rough_cost:
                break
    prices, floors, scale = relaxation.prices(), relaxation.floors(), relaxation.scale
    del relaxation
    bounding = clock.now
    bound = checker.peng_wei_bound(squares, weights, task.n_free, prices, floors, scale)
    check_seconds = reading + clock.now - bounding
    quick_seconds = clock.now - start + (_QUICK_STEPS - taken) * step_seconds
    return _Part(rows, prices, floors, scale, bound, check_seconds, quick_seconds)


def _proof_with_rest(task: Task, parts: list[_Part], rest: Ints, clock: Clock) -> Proof:
    start = clock.now
    bound = checker.plain_bound(task.points, task.weights, task.k, task.fixed, rest)
    return _combined(parts, rest, bound, clock.now - start)


def _combined(parts: list[_Part], rest: Ints, rest_bound: float, rest_seconds: float) -> Proof:
    bound = math.fsum([rest_bound, *(part.bound for part in parts)])
    seconds = _waves(len(parts)) * float(np.mean([part.check_seconds for part in parts]))
    return Proof(bound, _witness(parts, rest), seconds + rest_seconds)


def _witness(parts: list[_Part], rest: Ints) -> checker.Witness:
    return {
        "rows": np.concatenate([*(part.rows for part in parts), rest]),
        "sizes": np.array([len(part.rows) for part in parts], np.int64),
        "prices": np.concatenate([np.empty(0), *(part.prices for part in parts)]),
        "floors": np.concatenate([np.empty(0, np.float16), *(part.floors for part in parts)]),
        "scales": np.array([part.scale for part in parts], np.float64),
    }
