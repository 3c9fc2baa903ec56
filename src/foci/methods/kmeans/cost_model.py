"""What a plan knows of a k-means problem, and the work that each step would take on it, in rough nanoseconds."""

import math
from typing import NamedTuple

from foci.kernels.search.relocation import HartiganWork
from foci.methods.kmeans.tuning import KMeansTuning
from foci.problem.problem import Problem
from foci.spaces.tiled.bit_table import BitTable
from foci.spaces.tiled.grid import pair_work_on_grid
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.tiled.tables import DenseTable, pair_work_for

_NOMINAL_LANES = 16  # centres in a vector, whatever the processor


class KMeansFeatures(NamedTuple):
    n_points: int
    k: int
    width: int
    entries_per_row: float
    """The stored ones: all of a dense row."""
    row_work: float
    """The table's own measure of reading one row."""
    is_dense: bool
    n_fixed: int = 0
    n_start: int = 0
    """The centres to start from, fixed ones included."""


def features_of(problem: Problem, n_start: int = 0) -> KMeansFeatures:
    space = problem.space
    assert isinstance(space, TiledSpace)
    table = space.table
    if isinstance(table, DenseTable):
        entries = float(table.width)
    elif isinstance(table, BitTable):
        entries = float(table.counts.sum()) / table.size
    else:
        entries = float(table.points(is_native=False).starts[-1]) / table.size
    return KMeansFeatures(
        n_points=len(space),
        k=problem.k,
        width=table.width,
        entries_per_row=entries,
        row_work=table.row_work,
        is_dense=isinstance(table, DenseTable),
        n_fixed=len(problem.fixed),
        n_start=n_start,
    )


def hartigan_work(features: KMeansFeatures, tuning: KMeansTuning) -> HartiganWork:
    """To visit one point, and to move it."""
    entries = features.entries_per_row
    vectors = math.ceil(features.k / _NOMINAL_LANES)
    visit = tuning.visit + vectors * (tuning.visit_per_vector + tuning.visit_per_entry * entries)
    return HartiganWork(visit, tuning.move + tuning.move_per_entry * entries)


def grouping_work(features: KMeansFeatures, count: int, tuning: KMeansTuning) -> float:
    """For each point, to make `count` micro-clusters."""
    if features.is_dense:  # rows too wide for the grid take about as long on their own screen
        distances = (1 + tuning.grouping_steps) * min(count, tuning.most_seeds_at_once)
        return distances * pair_work_on_grid(features.width)
    return count * pair_work_for(features.row_work)
