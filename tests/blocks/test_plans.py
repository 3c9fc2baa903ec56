"""The plans for data in blocks, and that the recipes need nothing but the protocol of passes."""

import numpy as np
import pytest
from large_inputs import blobs

import foci
from foci._support.budget import Budget
from foci.methods.base import Run
from foci.methods.blocks.plan import (
    TUNING,
    BlockCore,
    BlockCoreset,
    BlockFeatures,
    BlockTuning,
    CoverInRounds,
    FarthestInPasses,
    MoveInPasses,
    OfferInPasses,
    SearchSample,
    plan,
)
from foci.methods.blocks.problem import BlockProblem
from foci.methods.blocks.search import solve_in_blocks
from foci.methods.lloyd import LloydIterations
from foci.problem.posing import pose
from foci.spaces.blocks.block import Block

SUMS = BlockFeatures(k=100, width=16, is_sum=True, can_move=True, has_weightless=False, has_full_start=False)
KCENTER = SUMS._replace(is_sum=False)
COVER = KCENTER._replace(k=None)


@pytest.mark.parametrize(
    ("features", "method", "expected"),
    [
        (SUMS, foci.Auto(), (BlockCoreset(131_072), SearchSample(1), OfferInPasses(3, 1.005), MoveInPasses(3, 1e-3))),
        (
            SUMS._replace(k=500),
            foci.Auto(2),
            (BlockCoreset(1_000_000), SearchSample(2), OfferInPasses(6, 1.005), MoveInPasses(6, 5e-4)),
        ),
        (
            SUMS._replace(width=1024, can_move=False),
            foci.Auto(),
            (BlockCoreset(16_384), SearchSample(1), OfferInPasses(3, 1.005)),
        ),
        (SUMS._replace(width=1024, k=1000), foci.Lloyd(9, 0), (BlockCoreset(40_000), LloydIterations(9, 0))),
        (SUMS._replace(has_full_start=True), foci.Lloyd(9, 0), (LloydIterations(9, 0),)),
        (KCENTER, foci.Auto(), (BlockCore(65_536), CoverInRounds(0.5, 6, 1.005))),
        (KCENTER, foci.Gonzalez(), (FarthestInPasses(131_072),)),
        (COVER, foci.Auto(), (FarthestInPasses(131_072),)),
        (
            COVER._replace(has_weightless=True),
            foci.Auto(),
            (FarthestInPasses(131_072), BlockCore(131_072), SearchSample(1)),
        ),
    ],
)
def test_snapshot(features, method, expected):
    assert plan(features, method, TUNING) == expected


def test_the_result_shows_the_stages(mapped):
    stages = foci.cluster(mapped(blobs()), 4).plan
    assert stages[0] == "merge the blocks' coresets into one of at most about 1,024 rows"
    assert stages[-1] == "move the centres on all rows, at most 3 times"


class InMemory:
    """`Passes` over one block."""

    read = foci.Vectors

    def __init__(self, rows, weights):
        self._block = Block(rows, weights, 0, foci.Vectors)
        self.example = foci.Vectors(rows[:1])
        self.width = rows.shape[1]
        self.mass = weights.sum()
        self.n_weightless = np.sum(weights == 0)

    def __len__(self):
        return len(self._block.values)

    def totals(self, centers, with_sums=False, beyond=np.inf):
        return centers.tally(self._block, with_sums, beyond=beyond)

    def costs_from(self, centers, others):
        return centers.costs_from(self._block, others)

    def sample(self, draw, merge):
        return merge([draw(self._block)])

    def farthest(self, centers, pick, most):
        return centers.tally(self._block, pick=pick)


@pytest.mark.parametrize(
    ("k", "objective", "radius", "method"),
    [
        (5, "kmeans", None, foci.Auto(0.2)),
        (5, "kmeans", None, foci.Lloyd()),
        (5, "kmedian", None, foci.Auto(0.2)),
        (5, "kcenter", None, foci.Auto(0.2)),
        (5, "kcenter", None, foci.Gonzalez()),
        (None, "kcenter", 4, foci.Auto()),
    ],
)
def test_every_recipe_runs_on_other_passes(k, objective, radius, method):
    rows = blobs()
    weights = np.arange(len(rows)) % 3.0
    passes = InMemory(rows, weights)
    template = pose(passes.example, k, objective, radius=radius, first_row_of=passes).problem
    problem = BlockProblem(passes, template, template.is_free, rows[:0], BlockTuning(most_sample_values=0))
    run = Run(np.random.default_rng(0), Budget())
    outcome = solve_in_blocks(problem, method, problem.fixed, run)
    cost = foci.evaluate(rows, objective, centers=outcome.centers, weights=weights).cost
    assert problem.cost(outcome.tally) == pytest.approx(cost)
    assert len(outcome.centers) == k if k else cost <= radius
    stages = plan(problem.features(problem.fixed), method, problem.tuning)
    assert {stage for stage in stages if not isinstance(stage, OfferInPasses)} <= set(run.stages)
