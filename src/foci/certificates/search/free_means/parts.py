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
from foci.certificates.check import mean_parts
from foci.certificates.check.rows import multiplier_caps, rows_per_tile, tiles
from foci.certificates.check.witnesses import Witness
from foci.certificates.search.free_means.cells import Cells
from foci.certificates.search.free_means.peng_wei import Relaxation
from foci.certificates.search.free_means.task import Task
from foci.certificates.search.proofs import Clock, Proof, witness_of
from foci.certificates.search.tuning import TUNING

_FEWEST_STEPS, _QUICK_STEPS, _AMPLE_STEPS, _MOST_STEPS = TUNING.part_steps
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


def plain_proofs(task: Task, clock: Clock) -> Iterator[Proof]:
    """The bound that needs no multipliers, on as many rows as there is time for."""
    n, dimension = len(task.points), task.points.dimension
    if not task.has_plain_optimum:
        is_spectral = task.k <= dimension <= mean_parts.MAX_SPECTRAL_DIMENSION
        eigenvalue_seconds = 2e-9 * dimension**3
        if not is_spectral or n <= TUNING.part_rows[-1] or clock.spare() < eigenvalue_seconds:
            return
    least_growth, most_growth = TUNING.plain_growth
    count = float(rows_per_tile(max(dimension, task.n_fixed)) // 4)
    while clock.spare() > 0:
        rows = task.some_rows(count)
        start = clock.now
        bound = mean_parts.plain_bound(task.points, task.weights, task.k, task.fixed, rows)
        seconds = max(clock.now - start, 1e-6)
        yield Proof(bound, _witness([], rows), seconds)
        count = min(len(rows) * clock.spare() / seconds / TUNING.double_reserve, most_growth * len(rows))
        if len(rows) == n or count < min(n, least_growth * len(rows)):
            return


def part_proofs(task: Task, clock: Clock) -> Iterator[Proof]:
    n = len(task.points)
    # Rows that the parts do not reach get the plain bound again, if that has been worth having on all rows.
    plain_seconds = 0.0
    if len(clock.best.witness.arrays.get("rows", ())) == n:
        plain_seconds = TUNING.rough_reserve * clock.best.check_seconds
    least_rows, first_rows, most_rows = TUNING.part_rows
    first_per_center, ample_per_center = TUNING.part_rows_per_center
    largest = min(max(TUNING.witness_bytes // n, least_rows, ample_per_center * task.n_free), most_rows)
    size = min(max(first_rows, first_per_center * task.n_free), largest, n)
    while size > task.n_free and _guess_seconds(task, size) > clock.spare():
        size = size * 3 // 4
    if size <= task.n_free:
        return
    count, fewest = math.ceil(n / size), math.ceil(n / largest)
    pilot = _solve(task, task.some_rows(n / count), _FEWEST_STEPS, clock, clock.spare())
    yield _combined([pilot], _NO_ROWS, 0.0, 0.0)
    seconds = pilot.seconds
    reaches_all = _waves(count) * seconds.total(_FEWEST_STEPS) < clock.spare()
    order = _look_alike_order(task, largest, clock) if reaches_all and count > 1 else _any_order(task)

    while True:
        # Go on to larger parts only if there is time for three ample rounds at this size.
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
        seconds = seconds.grown(count / fewer)
        count = fewer


def _guess_seconds(task: Task, size: int) -> float:
    """The cost model for the first part, before anything has been timed."""
    dimension = task.points.dimension
    reading = size * dimension * (1e-8 + 1e-9 * task.n_fixed + 3e-11 * size)
    return reading + size**2 * (1e-7 + 2e-10 * size + 2e-9 * task.n_free)


def _waves(count: int) -> int:
    """How many parts each thread gets."""
    return math.ceil(count / thread_count())


def _any_order(task: Task) -> Ints:
    return np.random.default_rng(0).permutation(len(task.points))


def _look_alike_order(task: Task, part_size: int, clock: Clock) -> Ints:
    """The rows with near ones together, so that dealing them out gives each part its share of every region."""
    if not task.has_frame:
        return _any_order(task)
    n = len(task.points)
    origin, axes = task.frame
    rows, sketch = np.arange(n, dtype=np.int64), np.empty((n, axes.shape[1]))
    start = clock.now
    allowed = TUNING.sketch_share * clock.spare()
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
    threads = min(thread_count(), len(row_sets))
    least = seconds.total(_FEWEST_STEPS)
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
    start = clock.now
    weights = task.weights[rows]
    squares = mean_parts.squared_distances(task.points, rows)
    caps = multiplier_caps(task.points, rows, task.fixed)
    reading = clock.now - start
    relaxation = Relaxation(squares, weights, caps, task.n_free)
    if not relaxation.rough_cost:
        no_floors = np.zeros(len(rows) * (len(rows) - 1) // 2, np.float16)
        return _Part(rows, np.zeros(len(rows)), no_floors, 0.0, 0.0, _Seconds(clock.now - start, 0.0, reading))

    stepping = clock.now
    estimates = [-math.inf] * 2
    for taken in range(1, steps + 1):
        relaxation.step()
        now = clock.now
        step_seconds = (now - stepping) / taken
        bounding_seconds = step_seconds * (2 + len(rows) / (100 + 2 * task.n_free))
        if taken >= _FEWEST_STEPS and now - start + TUNING.rough_reserve * bounding_seconds > seconds:
            break
        if taken % TUNING.steps_per_estimate == 0:
            estimates.append(relaxation.estimate())
            if max(estimates[-3:]) - min(estimates[-3:]) < TUNING.part_converged * relaxation.rough_cost:
                break
    multipliers, floors, scale = relaxation.multipliers(), relaxation.floors(), relaxation.scale
    del relaxation
    bounding = clock.now
    bound = mean_parts.peng_wei_bound(squares, weights, task.n_free, multipliers, floors, scale)
    setup = bounding - start - reading - taken * step_seconds
    return _Part(rows, multipliers, floors, scale, bound, _Seconds(setup, step_seconds, reading + clock.now - bounding))


def _proof_with_rest(task: Task, parts: list[_Part], rest: Ints, clock: Clock) -> Proof:
    start = clock.now
    bound = mean_parts.plain_bound(task.points, task.weights, task.k, task.fixed, rest)
    return _combined(parts, rest, bound, clock.now - start)


def _combined(parts: list[_Part], rest: Ints, rest_bound: float, rest_seconds: float) -> Proof:
    bound = math.fsum([rest_bound, *(part.bound for part in parts)])
    seconds = _waves(len(parts)) * float(np.mean([part.seconds.check for part in parts]))
    return Proof(bound, _witness(parts, rest), seconds + rest_seconds)


def _witness(parts: list[_Part], rest: Ints) -> Witness:
    return witness_of(
        "free_means",
        rows=np.concatenate([*(part.rows for part in parts), rest]),
        sizes=np.array([len(part.rows) for part in parts], np.int64),
        prices=np.concatenate([np.empty(0), *(part.multipliers for part in parts)]),
        floors=np.concatenate([np.empty(0, np.float16), *(part.floors for part in parts)]),
        scales=np.array([part.scale for part in parts], np.float64),
    )
