import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import foci

X = np.random.default_rng(0).normal(size=(30, 4))
FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.mark.parametrize("objective", ["kmedian", "minsum"])
@pytest.mark.parametrize(
    ("data", "nothing"),
    [
        (X, X[:0]),
        (X, []),
        (FRAME, FRAME[:0]),
        (sparse.csr_array(X), sparse.csr_array(X)[:0]),
        (foci.Bits(X > 0, "tanimoto"), X[:0] > 0),
        (foci.Bits.from_table({"a": list("xyzz")}), {"a": []}),
        (foci.Matrix(cdist(X, X)), np.empty((0, 30))),
        (foci.Graph.from_edges([0, 1, 2], [1, 2, 3]), []),
        (foci.Items(X.tolist(), math.dist), []),
    ],
)
def test_no_rows_get_no_labels(data, nothing, objective):
    result = foci.cluster(data, 3, objective)
    labels = result.predict(nothing)
    assert (labels.shape, labels.dtype) == ((0,), result.labels.dtype)
    assert result.transform(nothing).shape == (0, 3)


def test_the_summary_drops_a_guarantee_beside_a_stronger_proof():
    result = foci.cluster(X, 3, "kmedian")
    assert "at most 5 times" in repr(result)
    result.certify()
    assert "at most 5 times" not in repr(result)
    assert "proved" in repr(result)


def test_the_summary_says_why_it_stopped_only_if_that_tells_something():
    assert "stopped" not in repr(foci.cluster(X, 3, "kcenter"))
    assert "time limit" in repr(foci.cluster(X, 3, "kcenter", time_limit=0))


@pytest.mark.parametrize(("space", "value"), [(foci.Vectors, 2.5), (foci.Vectors, 1), (foci.Bits, 1)])
def test_columns_past_32_bits_are_refused(space, value):
    rows = sparse.csr_array(([value] * 2, [5, 2**32 + 5], [0, 1, 2]), shape=(2, 2**33))
    with pytest.raises(ValueError, match="limit is 4,294,967,296"):
        space(rows)


@pytest.mark.parametrize(("metric", "scipy_name"), [("hamming", "cityblock"), ("tanimoto", "jaccard")])
def test_bits_are_right_up_to_the_last_column_allowed(metric, scipy_name):
    bits = np.random.default_rng(0).random((40, 17)) < 0.3
    bits[:30, 1:4] = False  # set only in the new rows
    rows, columns = np.nonzero(bits)
    wide = sparse.csr_array((np.ones(len(rows)), (rows, columns * (2**32 - 1) // 16)), shape=(40, 2**32))
    result = foci.cluster(foci.Bits(wide[:30], metric), 4, fixed=wide[[39]])
    centers = bits[[39, *result.center_indices[1:]]].astype(float)
    np.testing.assert_allclose(result.transform(wide), cdist(bits, centers, scipy_name))
    np.testing.assert_allclose(result.distances, cdist(bits[:30], centers, scipy_name).min(axis=1))
