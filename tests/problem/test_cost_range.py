"""Costs at the ends of float64's range are right or refused, and so are radii that no bit fits into."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import foci

RNG = np.random.default_rng(0)
X = (RNG.normal(size=(12, 2)) + 8 * np.eye(3, 2)[np.arange(12) % 3]) / 12
WEIGHTS, TABLE = RNG.uniform(0.5, 1, 12), cdist(X, X)
SCALED = {
    "vectors": lambda scale: X * scale,
    "line": lambda scale: X[:, 0] * scale,
    "matrix": lambda scale: foci.Matrix(TABLE * scale),
    "graph": lambda scale: foci.Graph(csr_array(TABLE * scale)),
    "items": lambda scale: foci.Items(range(12), lambda a, b: TABLE[a, b] * scale),
}


@pytest.mark.parametrize("name", SCALED)
@pytest.mark.parametrize(
    ("objective", "power", "weight_power"), [("kmeans", 2, 1), ("kmedian", 1, 1), ("minsum", 1, 2)]
)
def test_scaled_problems_are_right_or_refused(name, objective, power, weight_power):
    def solved(length, weight):
        return foci.cluster(
            SCALED[name](10.0**length), 3, objective, weights=WEIGHTS * 10.0**weight, method=foci.Exact()
        )

    plain = solved(0, 0)
    for length, weight in [(-30, -60), (-60, 60), (99, 60), (60, -99)]:
        result = solved(length, weight)
        scale = Fraction(10) ** (length * power + weight * weight_power)
        assert result.stop == "optimal" and float(Fraction(result.cost) / scale) == pytest.approx(plain.cost)
    for length, weight in [(-99, -150), (-300, -60), (300, 0)]:
        with pytest.raises(ValueError, match=r"[Rr]escale|The limit is"):
            solved(length, weight)


def test_every_entry_refuses_a_cost_that_vanishes():
    rows, options = X * 1e-99, {"weights": WEIGHTS * 1e-99}
    for call in (
        lambda: foci.cluster(rows, 3, **options),
        lambda: foci.sweep(rows, [2, 3], **options),
        lambda: foci.evaluate(rows, centers=[0, 1, 2], **options),
        lambda: foci.evaluate(rows, "minsum_squared", labels=np.arange(12) % 3, **options),
    ):
        with pytest.raises(ValueError, match="too small for float64"):
            call()


@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter", "diameter"])
def test_rows_whose_distance_vanishes_are_not_taken_for_equal(form, objective):
    with pytest.raises(ValueError, match="squares vanish"):
        foci.cluster(form([[0, 1e-200], [0, 3e-200], [2, 2]]), 2, objective)
    assert foci.cluster(form([[0, 1e-200], [0, 1e-200], [2, 2]]), 2, objective).cost == 0


BITS = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 0], [0, 1, 1]])


@pytest.mark.parametrize(
    "data", [BITS, csr_array(BITS), foci.Bits(BITS), foci.Bits(BITS, "hamming"), foci.Vectors(BITS, "manhattan")]
)
def test_a_radius_within_one_bit_is_refused(data):
    with pytest.raises(ValueError, match="Tanimoto"):
        foci.cluster(data, radius=0.4)
    assert (foci.cluster(data, radius=0).k, foci.cluster(data, radius=1).k) == (3, 2)


def test_a_radius_below_1_stays_where_it_can_cover_unequal_bits():
    assert foci.cluster(BITS, radius=0.5, metric="tanimoto").k == 2
    assert foci.cluster(BITS, radius=0.51, candidates="free").k == 2
    assert foci.cluster(BITS, radius=0.6, candidates=[[1, 0.5, 0], [0, 1, 1]]).k == 2


def test_a_function_with_a_few_huge_values():
    def distance(a, b):
        return 1e200 if {a, b} == {3, 7} else abs(a - b)

    with pytest.raises(ValueError, match="1e\\+200"):
        foci.cluster(foci.Items(range(10), distance), 2, "kmeans", method=foci.Swap())
