"""The plans of the default k-median and k-center. After a retuning, run this file as a script to renew the snapshot."""

from dataclasses import astuple
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import foci
from foci.methods.kcenter import plan as kcenter
from foci.methods.kcenter.tuning import KCENTER_TUNING
from foci.methods.kmedian import plan as kmedian
from foci.methods.kmedian.tuning import KMEDIAN_TUNING
from foci.methods.plan import Step

SNAPSHOT = Path(__file__).with_name("site_plans.txt")
SIZES = [
    *product((50, 600, 2000, 6000, 100_000, 2_000_000), [20], [1]),
    (100_000, 1000, 1),
    (100_000, 20, 0.1),
    (100_000, 20, 10),
]
PAIR_WORK = {"rows": 0.5, "wide-rows": 20, "bits": 2, "graph": 33, "sparse-demand": 33, "free": 0.5}


def kmedian_features(kind, n, k):
    is_graph, pair_work = kind in ("graph", "sparse-demand"), PAIR_WORK[kind]
    n_points = max(n // 100, k) if kind == "sparse-demand" else n
    site_work = n * pair_work * (2.5 / k if is_graph else 1)
    return kmedian.KMedianFeatures(
        n_points,
        n,
        n,
        k,
        0,
        kind == "free",
        1 - n_points / n,
        is_graph,
        pair_work,
        site_work,
        site_work,
        "rows" in kind,
    )


def written(stage):
    if isinstance(stage, Step):
        first_words = " ".join(stage.words.split()[:3])
        return f"[{first_words}]"
    sizes = (f"{size:.3g}" if isinstance(size, float) else str(size) for size in astuple(stage))
    return f"{type(stage).__name__}({', '.join(sizes)})"


def plans():
    for kind, (n, k, effort) in product(PAIR_WORK, SIZES):
        stages = kmedian.plan(kmedian_features(kind, n, k), effort, KMEDIAN_TUNING)
        yield f"kmedian {kind} n={n} k={k} effort={effort}", stages
    for name, kind, (n, k, effort) in product(("kcenter", "cover"), ("graph", "free"), SIZES):
        n_nodes = n if kind == "graph" else 0
        features = kcenter.KCenterFeatures(n, n_nodes, k, 0, kind == "free", name == "cover", PAIR_WORK[kind])
        yield f"{name} {kind} n={n} k={k} effort={effort}", kcenter.plan(features, effort, KCENTER_TUNING)


def snapshot():
    return "".join(f"{case}: {' '.join(map(written, stages))}\n" for case, stages in plans())


def test_plans_match_the_snapshot():
    assert snapshot() == SNAPSHOT.read_text()


@pytest.mark.parametrize(
    ("width", "asked", "words"),
    [
        (2, {"objective": "kmedian"}, ["seed", "Lagrangian", "no single swap"]),
        (2, {"objective": "kmedian", "init": [0, 1, 2]}, ["Lagrangian", "no single swap"]),
        (2, {"objective": "kmedian", "candidates": "free"}, ["seed", "recentre and swap", "new seeds"]),
        (2, {"objective": "kmedian", "method": foci.Swap(2)}, ["seed", "up to 2 centres"]),
        (2, {"objective": "kcenter"}, ["farthest-first", "shrink"]),
        (2, {"objective": "kcenter", "method": foci.Gonzalez()}, ["farthest-first"]),
        (2, {"objective": "kcenter", "method": foci.Swap()}, ["farthest-first", "no single swap"]),
        (
            2,
            {"objective": "kcenter", "candidates": "free"},
            ["farthest", "shrink", "leave", "Lloyd", "12 further starts"],
        ),
        (2, {"k": None, "radius": 0.4}, ["cover greedily"]),
        (2, {"k": None, "radius": 0.4, "candidates": "free"}, ["cover greedily", "leave", "bisect"]),
        (2, {"objective": "diameter"}, ["k-center", "colouring"]),
        (2, {"objective": "minsum"}, ["k-median", "exchange"]),
        (1, {"objective": "kmeans"}, ["dynamic programming"]),
        (1, {"objective": "kcenter"}, ["bisect on the radius"]),
        (1, {"k": None, "radius": 0.4}, ["cover the line"]),
    ],
)
def test_a_result_lists_the_stages_that_ran(width, asked, words):
    points = np.random.default_rng(0).random((60, width))
    alone, together = (foci.cluster(points, **{"k": 3} | asked, threads=threads).plan for threads in (1, 2))
    assert alone == together
    assert len(alone) == len(words) and all(word in stage for word, stage in zip(words, alone, strict=True))


if __name__ == "__main__":
    SNAPSHOT.write_text(snapshot())
