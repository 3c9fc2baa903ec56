"""The plans of the default k-means. After a retuning, run this file as a script to renew the snapshot."""

import itertools
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import foci
from foci._support.budget import Budget
from foci.methods.base import Run
from foci.methods.kmeans.cost_model import KMeansFeatures
from foci.methods.kmeans.default import default_means
from foci.methods.kmeans.micro_clusters import micro_clustered
from foci.methods.kmeans.plan import plan
from foci.methods.kmeans.tuning import KMeansTuning
from foci.methods.outlying import OfferOutlyingPoints
from foci.methods.plan import Stage
from foci.problem.posing import pose

SNAPSHOT = Path(__file__).with_name("kmeans_plans.txt")

# Width, entries per row, row work, whether dense.
LAYOUTS = {
    "dense-2": (2, 2, 2, True),
    "dense-384": (384, 384, 384, True),
    "sparse-20000": (20_000, 50, 100, False),
    "bits-1024": (1024, 40, 11, False),
    "bits-64": (64, 20, 1, False),
}
GRID = [
    *itertools.product(LAYOUTS, (500, 20_000, 1_000_000), (2, 20, 300), [1]),
    *itertools.product(LAYOUTS, (2000, 1_000_000), [50], (0.1, 10)),
]


def written(value):
    if isinstance(value, Stage):
        sizes = ", ".join(written(getattr(value, field.name)) for field in fields(value))
        return f"{type(value).__name__}({sizes})"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def snapshot():
    lines = []
    for layout, n, k, effort in GRID:
        stages = plan(KMeansFeatures(n, k, *LAYOUTS[layout]), effort)
        lines.append(f"{layout} n={n} k={k} effort={effort}: {' '.join(map(written, stages))}\n")
    return "".join(lines)


def test_plans_match_the_snapshot():
    assert snapshot() == SNAPSHOT.read_text()


def blobs(n=1200, k=12):
    rng = np.random.default_rng(0)
    labels = np.arange(n) % k
    X = rng.normal(size=(k, 4))[labels] + 0.01 * rng.normal(size=(n, 4))
    return X, sum(X[labels == label].var(axis=0).sum() * (labels == label).sum() for label in range(k))


def solved(X, k, start=None, **changes):
    problem = pose(X, k, "kmeans").problem
    run = Run(np.random.default_rng(0), Budget())
    solution = default_means(problem, problem.fixed if start is None else start, run, 1, KMeansTuning(**changes))
    return solution, " ".join(type(stage).__name__ for stage in run.stages)


DIRECT = {"least_grouped_work": np.inf}
GROUPED = {"micro_clusters_per_center": 5, "further_micro_clusters": 0}
PAIRED = {"least_paired_work": 0}
SAMPLED = {**DIRECT, "most_coreset_entries": 0, "least_points_per_center": 25}
REGIONS = {"least_visit_for_regions": 0, "least_regions": 1, "centers_per_region": 4}
PATHS = [
    (DIRECT, "Relocate"),
    ({**DIRECT, **PAIRED}, "Relocate"),
    (SAMPLED, "Coreset Relocate SplitAndMerge LloydIterations"),
    ({**SAMPLED, **PAIRED}, "Coreset Relocate SplitAndMerge LloydIterations"),
    (GROUPED, "MicroClusters Relocate"),
    ({**GROUPED, **PAIRED}, "MicroClusters Relocate"),
    ({**GROUPED, "least_passes_on_points": np.inf}, "MicroClusters Relocate SplitAndMerge LloydIterations"),
    ({**GROUPED, **PAIRED, "least_passes_on_points": np.inf}, "MicroClusters Relocate SplitAndMerge LloydIterations"),
    ({**GROUPED, "points_per_micro_cluster": 5}, "Coreset MicroClusters Relocate"),
    ({**GROUPED, "most_seeds_at_once": 40}, "MicroClusters Relocate"),
    ({**GROUPED, "least_micro_clusters_per_center": 6}, "MicroClusters Relocate"),
    (REGIONS, "Regions"),
    ({**REGIONS, "region_points_per_center": 30}, "UniformSample Regions"),
]


@pytest.mark.parametrize(("changes", "first_stages"), PATHS)
def test_each_path_runs_and_finds_separated_clusters(changes, first_stages):
    X, planted = blobs()
    solution, stages = solved(X, 12, **changes)
    assert stages.startswith(first_stages)
    assert cdist(X, solution.centers, "sqeuclidean").min(axis=1).sum() == pytest.approx(planted)


def test_split_and_merge_finds_what_a_thin_search_misses(monkeypatch):
    monkeypatch.setattr(OfferOutlyingPoints, "improve", lambda *_: False)  # which would find them too
    X, planted = blobs()
    thin = {**SAMPLED, "least_points_per_center": 1, "lloyd_iterations": 1}
    without, stages = solved(X, 12, **thin, plain_separation=np.inf)
    assert "SplitAndMerge" not in stages
    assert without.assignment.cost > 2 * planted
    mended, stages = solved(X, 12, **thin, plain_separation=0)
    assert "SplitAndMerge" in stages
    assert mended.assignment.cost == pytest.approx(planted, rel=0.01)


def test_a_better_start_survives_a_coreset_that_misleads():
    X = np.random.default_rng(0).normal(size=(1200, 4))
    start = foci.cluster(X, 12).centers
    solution, stages = solved(X, 12, start, **{**SAMPLED, "least_points_per_center": 3, "lloyd_iterations": 1})
    assert stages.endswith("LloydFallback")
    assert solution.assignment.cost <= cdist(X, start, "sqeuclidean").min(axis=1).sum() * (1 + 1e-12)


def test_one_center_needs_no_search():
    X = blobs()[0]
    solution, stages = solved(X, 1)
    assert stages == "PlainLloyd"
    np.testing.assert_allclose(solution.centers, [X.mean(axis=0)])


def test_micro_clusters_keep_the_conditions_of_their_problem():
    problem = replace(pose(blobs()[0], 3, "kmeans", fixed=[0]).problem, radius=1.0)
    micro = micro_clustered(problem, 30, np.random.default_rng(0), KMeansTuning())
    assert micro.conditions == {"fixed", "radius"}


def test_lloyd_notes_its_seeding_only_if_it_seeds():
    X = blobs()[0]
    iterations = "refine by Lloyd's method, for at most 7 iterations"
    assert foci.cluster(X, 2, method=foci.Lloyd(7)).plan == (
        "seed the centres, drawing points by their cost as k-means++ does",
        iterations,
    )
    assert foci.cluster(X, 2, method=foci.Lloyd(7), init=[0, 1]).plan == (iterations,)


if __name__ == "__main__":
    SNAPSHOT.write_text(snapshot())
