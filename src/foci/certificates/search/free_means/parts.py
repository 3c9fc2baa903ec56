"""The bound for any dimension: the Peng–Wei dual, on parts of the rows that each look like the whole.

A part's own optimum fits its rows a little better than the whole's does, and what is lost shrinks as parts grow. So
the search starts with small parts, and moves to larger ones while time allows.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci._support.threads import run_tasks, thread_count
from foci.certificates.check import free_means
from foci.certificates.check.rows import rows_per_tile, tiles
from foci.certificates.search.free_means.cells import Cells
from foci.certificates.search.free_means.clock import Clock, Proof
from foci.certificates.search.free_means.peng_wei import Relaxation
from foci.certificates.search.free_means.task import Task

_SMALLEST_PART, _FIRST_PART, _LARGEST_PART = 128, 256, 2000
_FIRST_ROWS_PER_CENTER, _AMPLE_ROWS_PER_CENTER = 6, 12
_WITNESS_BYTES = 2**27  # a row's floors take as many bytes as its part has rows
# Three steps come within a tenth or so of what a part can prove, and a dozen within a hundredth.
_FEWEST_STEPS, _QUICK_STEPS, _AMPLE_STEPS, _MOST_STEPS = 3, 6, 12, 400
_CONVERGED = 3e-5
_NO_ROWS = np.empty(0, np.int64)


class _Seconds(NamedTuple):
    """What a part takes."""

    setup: float
    step: float
    check: float

    def total(self, steps: int) -> float:
        """A check is run twice: to learn the bound, and to confirm it."""
        return self.setup + steps * self.step + 2 * self.check

    def grown(self, factor: float) -> "_Seconds":
        return _Seconds(self.setup * factor**2, self.step * factor**2, self.check * factor**2.5)


class _Part(NamedTuple):
    rows: Ints
    multipliers: Floats
    floors: Array
    scale: float
    bound: float
    seconds: _Seconds


def plain_proof(task: Task, clock: Clock) -> Iterator[Proof]:
    """The bound that needs no prices, on as many rows as there is time for."""
    n, dimension = len(task.points), task.points.dimension
    is_exact = task.k == 1 or not task.n_free
    if not is_exact and not (task.k <= dimension <= free_means.MAX_SPECTRAL_DIMENSION and n > _LARGEST_PART):
        return
    if not is_exact and clock.spare() < dimension**3 * 2e-9:  # the eigenvalues alone would take too long
        return
    count = float(rows_per_tile(max(dimension, task.n_fixed)) // 4)
    while clock.spare() > 0:
        rows, start = task.some_rows(count), clock.now
        bound = free_means.plain_bound(task.points, task.weights, task.k, task.fixed, rows)
        seconds = max(clock.now - start, 1e-6)
        yield Proof(bound, _witness([], rows), seconds)
        count = min(len(rows) * clock.spare() / seconds / 2.5, 16 * len(rows))
        if len(rows) == n or count < min(n, 1.5 * len(rows)):
            return


def part_proofs(task: Task, clock: Clock) -> Iterator[Proof]:
    n = len(task.points)
    # Rows that the parts do not reach get the plain bound again, if that has been worth having on all rows.
    plain_seconds = 1.5 * clock.best.check_seconds if len(clock.best.witness.get("rows", ())) == n else 0.0
    largest = min(max(_WITNESS_BYTES // n, _SMALLEST_PART, _AMPLE_ROWS_PER_CENTER * task.n_free), _LARGEST_PART)
    size = min(max(_FIRST_PART, _FIRST_ROWS_PER_CENTER * task.n_free), largest, n)
    while size > task.n_free and _guess_seconds(task, size) > clock.spare():
        size = size * 3 // 4
    if size <= task.n_free:
        return
    count, fewest = -(-n // size), -(-n // largest)
    pilot = _solve(task, task.some_rows(n / count), _FEWEST_STEPS, clock, clock.spare())
    yield _combined([pilot], _NO_ROWS, 0.0, 0.0)
    seconds = pilot.seconds
    reaches_all = _waves(count) * seconds.total(_FEWEST_STEPS) < clock.spare()
    order = _look_alike_order(task, largest, clock) if reaches_all and count > 1 else _any_order(task)

    while True:
        is_last = count == fewest or 3 * _waves(count) * seconds.total(_AMPLE_STEPS) > clock.spare()
        row_sets = [np.sort(order[start::count]) for start in range(count)]
        steps = _MOST_STEPS if is_last else _QUICK_STEPS
        parts, rest = _solve_all(task, row_sets, steps, seconds, plain_seconds, clock)
        if parts:
            yield _proof_with_rest(task, parts, rest if plain_seconds else _NO_ROWS, clock)
        if is_last or len(rest):
            return
        seconds = _Seconds(*np.median([part.seconds for part in parts], axis=0))
        for fewer in range(max(fewest, count // 4), count + 1):
            if _waves(fewer) * seconds.grown(count / fewer).total(_AMPLE_STEPS) < clock.spare():
                break
        count, seconds = fewer, seconds.grown(count / fewer)


def _guess_seconds(task: Task, size: int) -> float:
    """For the first part, before anything has been timed."""
    dimension = task.points.dimension
    reading = size * dimension * (1e-8 + 1e-9 * task.n_fixed + 3e-11 * size)
    return reading + size**2 * (1e-7 + 2e-10 * size + 2e-9 * task.n_free)


def _waves(count: int) -> int:
    return -(-count // thread_count())


def _any_order(task: Task) -> Ints:
    return np.random.default_rng(0).permutation(len(task.points))


def _look_alike_order(task: Task, part_size: int, clock: Clock) -> Ints:
    """The rows with near ones together, so that dealing them out gives each part its share of every region."""
    if not task.has_frame:
        return _any_order(task)
    n, (origin, axes) = len(task.points), task.frame
    rows, sketch = np.arange(n, dtype=np.int64), np.empty((n, axes.shape[1]))
    start, allowed = clock.now, clock.spare() / 30  # cutting the cells takes several times as long again
    for tile in tiles(n, task.points.dimension):
        sketch[tile] = (task.points.dense(rows[tile]) - origin) @ axes
        if tile.stop < n and (clock.now - start) * n / tile.stop > allowed:
            return _any_order(task)
    cells = Cells(sketch, np.ones(n))
    cells.refine(2 * part_size, clock)
    return cells.order


def _solve_all(
    task: Task, row_sets: Sequence[Ints], steps: int, seconds: _Seconds, plain_seconds: float, clock: Clock
) -> tuple[list[_Part], Ints]:
    """The parts that were solved in time, and the rows of the others."""
    threads, least = min(thread_count(), len(row_sets)), seconds.total(_FEWEST_STEPS)
    check_seconds, rest_seconds = 0.0, plain_seconds

    def solve(position: int) -> _Part | None:
        nonlocal check_seconds, rest_seconds
        if clock.spare(check_seconds + rest_seconds) - rest_seconds < least:
            return None
        waves_left = _waves(len(row_sets)) - position // threads
        share = clock.spare(check_seconds + waves_left * seconds.check) / waves_left
        part = _solve(task, row_sets[position], steps, clock, share)
        check_seconds += part.seconds.check / threads
        rest_seconds -= plain_seconds / len(row_sets)
        return part

    outcomes = run_tasks(solve, range(len(row_sets)))
    unreached = [rows for rows, part in zip(row_sets, outcomes, strict=True) if part is None]
    return [part for part in outcomes if part], np.sort(np.concatenate([_NO_ROWS, *unreached]))


def _solve(task: Task, rows: Ints, steps: int, clock: Clock, seconds: float) -> _Part:
    """Take up to `steps` steps, leaving enough of `seconds` to work out the bound."""
    start, weights = clock.now, task.weights[rows]
    squares, caps = (
        free_means.squared_distances(task.points, rows),
        free_means.multiplier_caps(task.points, rows, task.fixed),
    )
    reading = clock.now - start
    relaxation = Relaxation(squares, weights, caps, task.n_free)
    if not relaxation.rough_cost:
        no_floors = np.zeros(len(rows) * (len(rows) - 1) // 2, np.float16)
        return _Part(rows, np.zeros(len(rows)), no_floors, 0.0, 0.0, _Seconds(clock.now - start, 0.0, reading))

    stepping, estimates = clock.now, [-math.inf] * 2
    for taken in range(1, steps + 1):
        relaxation.step()
        now = clock.now
        step_seconds = (now - stepping) / taken
        bounding_seconds = step_seconds * (2 + len(rows) / (100 + 2 * task.n_free))
        if taken >= _FEWEST_STEPS and now - start + 1.5 * bounding_seconds > seconds:
            break
        if taken % 10 == 0:
            estimates.append(relaxation.estimate())
            if max(estimates[-3:]) - min(estimates[-3:]) < _CONVERGED * relaxation.rough_cost:
                break
    multipliers, floors, scale = relaxation.multipliers(), relaxation.floors(), relaxation.scale
    del relaxation
    bounding = clock.now
    bound = free_means.peng_wei_bound(squares, weights, task.n_free, multipliers, floors, scale)
    setup = bounding - start - reading - taken * step_seconds
    return _Part(rows, multipliers, floors, scale, bound, _Seconds(setup, step_seconds, reading + clock.now - bounding))


def _proof_with_rest(task: Task, parts: list[_Part], rest: Ints, clock: Clock) -> Proof:
    start = clock.now
    bound = free_means.plain_bound(task.points, task.weights, task.k, task.fixed, rest)
    return _combined(parts, rest, bound, clock.now - start)


def _combined(parts: list[_Part], rest: Ints, rest_bound: float, rest_seconds: float) -> Proof:
    bound = math.fsum([rest_bound, *(part.bound for part in parts)])
    seconds = _waves(len(parts)) * float(np.mean([part.seconds.check for part in parts]))
    return Proof(bound, _witness(parts, rest), seconds + rest_seconds)


def _witness(parts: list[_Part], rest: Ints) -> free_means.Witness:
    return {
        "rows": np.concatenate([*(part.rows for part in parts), rest]),
        "sizes": np.array([len(part.rows) for part in parts], np.int64),
        "prices": np.concatenate([np.empty(0), *(part.multipliers for part in parts)]),
        "floors": np.concatenate([np.empty(0, np.float16), *(part.floors for part in parts)]),
        "scales": np.array([part.scale for part in parts], np.float64),
    }
