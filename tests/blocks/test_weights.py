import dask.array as da
import numpy as np
import pytest
from large_inputs import check_result

import foci


@pytest.fixture(params=["memory map", "dask"])
def large(request, mapped):
    return mapped if request.param == "memory map" else lambda rows: da.from_array(rows, (1300, -1))


def spheres(n_far):
    """Points on four spheres, their middles as rows 1,000 to 1,003, and far rows. Only the points have weight."""
    rng = np.random.default_rng(0)
    middles, shell = 30 * rng.normal(size=(4, 8)), rng.normal(size=(2400, 8))
    points = shell / np.linalg.norm(shell, axis=1, keepdims=True) + np.tile(middles, (600, 1))
    rows = np.vstack([points[:1000], middles, 1e4 + rng.normal(size=(n_far, 8)), points[1000:]])
    return rows, np.repeat([1.0, 0.0, 1.0], [1000, 4 + n_far, 1400])


@pytest.mark.parametrize("n_far", [0, 3000])
@pytest.mark.parametrize(
    "options",
    [{"k": 4, "objective": name} for name in ("kmeans", "kmedian", "kcenter")] + [{"radius": 1.01}],
    ids=str,
)
def test_rows_of_weight_0_are_candidates(large, options, n_far):
    rows, weights = spheres(n_far)
    result = foci.cluster(large(rows), candidates="points", weights=weights, **options)
    assert sorted(result.center_indices) == [1000, 1001, 1002, 1003]
    check_result(result, rows, weights)


def test_a_fixed_centre_and_rows_of_weight_0(large):
    rows, weights = spheres(0)
    for options in ({"k": 4, "objective": "kcenter"}, {"k": 4, "objective": "kmedian"}, {"radius": 1.01}):
        result = foci.cluster(large(rows), weights=weights, fixed=[1002], **options)
        assert result.center_indices[0] == 1002 and sorted(result.center_indices) == [1000, 1001, 1002, 1003]


@pytest.mark.parametrize(
    ("length", "weight", "message"),
    [(1e-99, 1e-150, "add up to less"), (1e-99, 1e-99, "too small"), (1e97, 1e99, "too large")],
)
def test_costs_beyond_float64_are_refused(large, length, weight, message):
    rows, weights = spheres(0)
    with pytest.raises(ValueError, match=message):
        foci.cluster(large(rows * length), 3, weights=weights * weight)


def test_a_radius_within_one_bit_is_refused(large):
    rows = (np.random.default_rng(0).random((2000, 3)) < 0.5) * 1.0
    for data in (large(rows), foci.Bits(large(rows), "hamming")):
        with pytest.raises(ValueError, match="Tanimoto"):
            foci.cluster(data, radius=0.4)
    rows[-1, 0] = 0.1
    assert foci.cluster(large(rows), radius=0.4).k == 8
