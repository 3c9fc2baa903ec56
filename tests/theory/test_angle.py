from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array

import foci
from foci.theory import hull_angle


def widest_angle(corners, ends):
    """The largest −cos of an angle at one of `corners` between two of `ends`."""
    widest = -1
    for corner in corners:
        rays = ends[np.linalg.norm(ends - corner, axis=1) > 1e-9] - corner
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        widest = max(widest, -(rays @ rays.T).min())
    return widest


def polygon(sides):
    turns = np.arange(sides) * 2 * np.pi / sides
    return np.column_stack([np.cos(turns), np.sin(turns)])


@pytest.mark.parametrize("sides", [3, 4, 5, 12, 200])
@pytest.mark.parametrize("scale", [1e-90, 1, 1e90])
def test_exact_in_any_plane(sides, scale):
    tilt = np.linalg.qr(np.random.default_rng(sides).normal(size=(5, 2)))[0].T
    lower, upper = hull_angle(scale * polygon(sides) @ tilt)
    assert lower == upper == pytest.approx(np.cos(2 * np.pi / sides), abs=1e-9)


@pytest.mark.parametrize(
    ("data", "angle"),
    [
        ([5, 5], -1),
        ([0, 1, 1], -1),
        ([0, 1, 3], 1),
        (np.eye(4), -0.5),
        (csr_array(np.eye(4)), -0.5),
        (foci.Bits(np.eye(4)), -0.5),
        (np.vstack([np.eye(4), np.full(4, 0.25)]), 1),
        (np.array(list(product([False, True], repeat=4))), 0),
        (np.random.default_rng(0).normal(size=(20_000, 3)), 1),
    ],
)
def test_known_angles(data, angle):
    assert hull_angle(data) == pytest.approx((angle, angle), abs=1e-12)


@pytest.mark.parametrize("shape", [(12, 30), (60, 8), (5_000, 14)])
def test_standardised_bits_have_no_obtuse_angle(shape):
    bits = np.random.default_rng(0).random(shape) < 0.5
    scaled = (bits - bits.mean(axis=0)) / np.maximum(bits.std(axis=0), 0.1)
    lower, upper = hull_angle(scaled)
    assert lower == upper <= 0
    if len(bits) < 100:
        assert upper == pytest.approx(widest_angle(scaled, scaled), abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_bounds_hold_for_mixtures_of_points(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(7, 3 + seed % 4))
    lower, upper = hull_angle(points)
    mixtures = rng.dirichlet(np.full(7, 0.3), 400) @ points
    assert widest_angle(points, points) - 1e-9 <= lower <= upper <= 1
    assert widest_angle(points, np.vstack([points, mixtures])) <= upper + 1e-6


def test_pairs_of_points_understate_a_flat_apex():
    # From the apex, a corner and the middle of the opposite edge are wider apart than any two corners.
    base = np.column_stack([polygon(3), np.zeros(3)])
    points = np.vstack([base, [0, 0, 0.05]])
    exact = widest_angle(points, np.vstack([points, (base + np.roll(base, 1, axis=0)) / 2]))
    lower, upper = hull_angle(points)
    assert widest_angle(points, points) + 0.4 < lower <= exact + 1e-9 <= upper < 1


def test_a_sample_of_large_data_claims_only_what_holds_for_all(monkeypatch):
    monkeypatch.setattr("foci.theory.angle._MOST_VALUES", 18)
    assert hull_angle(np.eye(6)) == pytest.approx((-0.5, 0))
    assert hull_angle(np.vstack([np.eye(5), np.full(5, 0.2)])) == pytest.approx((-0.5, 1))


def test_unfinished_search_claims_no_upper_bound(monkeypatch):
    monkeypatch.setattr("foci.theory.angle._MOST_WORK", 1)
    assert hull_angle(polygon(5)) == pytest.approx((np.cos(2 * np.pi / 5), 1))


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        ([[0, 1], [2, np.nan]], ValueError, "row 1, column 1"),
        ([], ValueError, "no rows"),
        (["a"], ValueError, "real number"),
        (foci.Bits(np.eye(3), "tanimoto"), ValueError, "Euclidean"),
    ],
)
def test_refuses(data, error, words):
    with pytest.raises(error, match=words):
        hull_angle(data)
