"""A quick slice of the gauntlet: costs on awkward shapes, at sizes where the default works on samples."""

import numpy as np
import pytest

import foci
from benchmarks import shapes
from benchmarks.forms import VECTOR_FORMS
from benchmarks.gauntlet import HELD_OUT, TUNED, cells, outcome
from foci._support.budget import Budget
from foci.methods.base import Run
from foci.methods.outlying import OfferOutlyingPoints
from foci.problem.posing import pose

CELLS = {name: cell for name, *cell in cells(TUNED, [])}


@pytest.mark.parametrize("name", CELLS)
def test_small_shapes(name):
    shape, form, problem = CELLS[name]
    assert outcome(shape(400, np.random.default_rng(0)), form, problem, seed=0).meets_targets(problem)


@pytest.mark.parametrize(
    ("shape", "problem", "seed"),
    [
        (shapes.wild_rows, "kmedian", 0),
        (shapes.far_specks, "kmeans-on-points", 0),
        (shapes.zipf_sizes, "kmedian-free", 0),
        (shapes.mostly_copies, "kcenter", 0),
        (shapes.sorted_rows, "kmeans-on-points", 1),
    ],
)
def test_points_that_a_sample_misses(shape, problem, seed):
    planted = shape(100_000, np.random.default_rng(seed))
    assert outcome(planted, VECTOR_FORMS["vectors"], problem, seed).meets_targets(problem)


@pytest.mark.parametrize(
    ("name", "n"),
    [
        ("far_specks, items, kcenter", 3000),
        ("distant_trees, graph, kmedian", 130_000),
        ("heavy_rows_in_a_crowd, items, kmedian", 3000),
        ("distant_trees, graph, kcenter", 130_000),
        ("faint_specks, manhattan, kmedian-free", 3000),
    ],
)
def test_middles_that_a_sample_misses(name, n):
    _, shape, form, problem = next(cells(TUNED + HELD_OUT, [name]))
    assert outcome(shape(n, np.random.default_rng(0)), form, problem, seed=0).meets_targets(problem)


def test_a_forced_swap_closes_a_center_of_the_crowd_and_not_a_lone_point():
    # Closing a centre of the crowd seems to cost 1,125, but costs 750 once the other moves. A far point costs 900.
    line = np.append([5000, 5900, 6800], np.linspace(-1, 1, 3000))
    problem = pose(np.column_stack([line, 0 * line]), 4, "kmedian").problem
    assignment = problem.assign(np.array([0, 1, 3 + 750, 3 + 2250]))
    assert OfferOutlyingPoints().improve(problem, assignment, Run(np.random.default_rng(0), Budget()))
    assert {0, 1, 2} <= set(assignment.centers)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter", "diameter", "minsum"])
def test_more_effort_never_costs_more(objective):
    for seed in range(6):
        rows = np.random.default_rng(seed).normal(size=(600, 6))
        default = foci.cluster(rows, 12, objective, seed=seed)
        assert foci.cluster(rows, 12, objective, seed=seed, method=foci.Auto(1.5)).cost <= default.cost


def test_more_effort_never_needs_more_centers():
    for seed in range(4):
        rows = np.random.default_rng(seed).normal(size=(1500, 3))
        default = foci.cluster(rows, radius=0.7, seed=seed)
        assert foci.cluster(rows, radius=0.7, seed=seed, method=foci.Auto(1.2)).k <= default.k


@pytest.mark.parametrize("effort", [0.01, 0.03])
def test_the_lowest_efforts_move_the_centres_that_they_put_on_far_points(effort):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        labels = rng.integers(30, size=6000)
        rows = rng.normal(size=(6000, 30)) + 30 * rng.normal(size=(30, 30))[labels]
        assert foci.cluster(rows, 30, method=foci.Auto(effort)).cost < 1.02 * foci.evaluate(rows, labels=labels).cost
