"""Rows that a first coreset misses or slights, and that more effort never costs more."""

import dask.array as da
import numpy as np
import pytest
from large_inputs import blobs
from scipy.spatial.distance import cdist

import foci
from foci.methods.blocks.plan import OfferInPasses
from foci.spaces.blocks.space import BlockSpace

SUMS = [("kmeans", "free"), ("kmeans", "points"), ("kmedian", "free"), ("kmedian", "points")]


def specks_last(seed):
    """Two large clusters, and then a block of 60 far ones of five rows. Also each row's cluster."""
    rng = np.random.default_rng(seed)
    labels = np.append(np.arange(6000) % 2, np.repeat(np.arange(2, 62), 5))
    return 1e4 * rng.normal(size=(62, 3))[labels] + rng.normal(size=(len(labels), 3)), labels


def planted_cost(rows, labels, objective, candidates, weights=None):
    if candidates == "free":
        return foci.evaluate(rows, objective, labels=labels, candidates="free", weights=weights).cost
    middles = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        middles.append(members[np.square(rows[members] - rows[members].mean(axis=0)).sum(axis=1).argmin()])
    return foci.evaluate(rows, objective, centers=np.array(middles), weights=weights).cost


@pytest.mark.parametrize(("objective", "candidates"), SUMS)
def test_far_specks_get_their_centers(mapped, objective, candidates):
    rows, labels = specks_last(0)
    result = foci.cluster(mapped(rows), 62, objective, candidates=candidates, seed=0)
    assert result.cost <= 1.01 * planted_cost(rows, labels, objective, candidates)
    assert str(OfferInPasses(1, 1)) in result.plan


@pytest.mark.parametrize(("objective", "candidates"), SUMS)
def test_far_specks_with_weights_and_a_fixed_center(small_blocks, objective, candidates):
    rows, labels = specks_last(1)
    weights = np.arange(len(rows)) % 3.0 * np.where(labels < 2, 20, 1)
    fixed = np.full((1, 3), 1e6)
    data = da.from_array(rows, chunks=((1000, 0, 5000, 300), 3))
    result = foci.cluster(data, 63, objective, candidates=candidates, weights=weights, fixed=fixed, seed=0)
    assert result.cost <= 1.01 * planted_cost(rows, labels, objective, candidates, weights)
    assert np.array_equal(result.centers[:1], fixed)


@pytest.mark.parametrize(("objective", "candidates"), SUMS)
def test_copies_and_a_few_others_cost_what_the_distinct_rows_do(mapped, objective, candidates):
    others = np.random.default_rng(0).normal(size=(100, 4))
    rows = np.vstack([np.zeros((6000, 4)), others])
    distinct = foci.cluster(rows[-101:], 12, objective, candidates=candidates, weights=[6000] + [1] * 100, seed=0)
    assert foci.cluster(mapped(rows), 12, objective, candidates=candidates, seed=0).cost <= 1.01 * distinct.cost


def test_a_second_coreset_does_not_depend_on_the_threads(mapped):
    data = mapped(specks_last(2)[0])
    one, three = (foci.cluster(data, 40, seed=0, threads=threads) for threads in (1, 3))
    assert str(OfferInPasses(1, 1)) in one.plan
    assert np.array_equal(one.centers, three.centers)


def test_nothing_outlying_takes_no_second_coreset(mapped, monkeypatch):
    draws = []
    sample = BlockSpace.sample
    monkeypatch.setattr(BlockSpace, "sample", lambda *arguments: draws.append(1) or sample(*arguments))
    foci.cluster(mapped(blobs()), 4, seed=0)
    assert len(draws) == 1


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
def test_more_effort_never_costs_more(mapped, objective):
    data = mapped(np.random.default_rng(0).normal(size=(1500, 5)))
    for seed in range(4):
        default, longer = (foci.cluster(data, 3, objective, method=foci.Auto(e), seed=seed) for e in (1, 1.1))
        assert longer.cost <= default.cost
        assert longer.guarantee == default.guarantee


@pytest.mark.parametrize("is_sorted", [False, True])
def test_kcenter_finds_the_middles_of_small_clusters(mapped, is_sorted):
    rng = np.random.default_rng(0)
    labels = np.append(np.zeros(6000, int), np.repeat(np.arange(1, 11), 30))
    if not is_sorted:
        rng.shuffle(labels)
    rows = 1e3 * rng.normal(size=(11, 4))[labels] + rng.normal(size=(len(labels), 4)) * (labels > 0)[:, None]
    optimum = max(cdist(rows[labels == label], rows[labels == label]).max(axis=1).min() for label in range(1, 11))
    assert foci.cluster(mapped(rows), 11, "kcenter", seed=0).cost <= 1.05 * optimum
