import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import foci


def random_bits(density, width=150):
    return np.random.default_rng(0).random((200, width)) < density


@pytest.mark.parametrize(("density", "width"), [(0.003, 2001), (0.1, 2001), (0.1, 61), (0.6, 130)])
def test_every_form_gives_the_plain_distances(density, width):
    B = random_bits(density, width)
    hamming, real = cdist(B, B, "cityblock"), np.random.default_rng(1).random((5, width))
    for metric, expected in [("hamming", hamming), ("euclidean", hamming**0.5), ("tanimoto", cdist(B, B, "jaccard"))]:
        spaces = [foci.Bits(form, metric) for form in (B, B * 1.0, csr_array(B))]
        for space in [*spaces, foci.Bits(np.packbits(B, axis=1), metric, packed=True, n_bits=width)]:
            np.testing.assert_allclose(space.distances(np.arange(200)), expected)
            if metric == "euclidean":
                np.testing.assert_allclose(space.distances(real), cdist(B, real))


def test_more_common_bits_than_a_byte_counts():
    B = np.zeros((50, 70_000), bool)
    B[0, :900] = B[1, 100:1000] = B[2:, 69_999] = True
    assert foci.Bits(csr_array(B), "hamming").distances(np.array([1]))[[0, 2], 0].tolist() == [200, 901]


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_counts_are_refused(form):
    with pytest.raises(ValueError, match="3 at row 1, column 2"):
        foci.Bits(form([[0, 1, 0], [0, 1, 3]]))


def test_packed_input_is_checked():
    packed = np.packbits(np.ones((2, 12), bool), axis=1)
    for options, message in [({}, "name their metric"), ({"n_bits": 30}, "from 9 to 16"), ({"n_bits": 10}, "beyond")]:
        with pytest.raises(ValueError, match=message):
            foci.Bits(packed, "hamming" if options else None, packed=True, **options)


@pytest.mark.parametrize("method", [foci.Auto(), foci.Gonzalez()], ids=repr)
def test_the_tanimoto_boundary_counts(method):
    for common, radius in [(7, 0.3), (7, 1 - 0.7), (8, 1 - 0.8), (9, 1 - 0.9)]:
        space = foci.Bits([[1] * 10, [1] * common + [0] * (10 - common)], "tanimoto")
        assert foci.cluster(space, radius=radius, method=method).k == 1
        assert foci.cluster(space, radius=radius - 1e-9, method=method).k == 2


def test_empty_fingerprints():
    distances = foci.Bits([[0, 0], [0, 0], [0, 1]], "tanimoto").distances(np.arange(3))
    assert distances.tolist() == [[0, 0, 1], [0, 0, 1], [1, 1, 0]]


def test_a_bare_array_of_bits_earns_the_binary_guarantee_and_predicts_any_rows():
    B, new = random_bits(0.2) * 1.0, np.random.default_rng(1).normal(size=(9, 150))
    assert foci.cluster(B, 4, method=foci.Swap()).guarantee.factor == pytest.approx(6)
    for objective in ("kmeans", "kmedian"):
        result = foci.cluster(B, 4, objective, fixed=new[:1])
        np.testing.assert_allclose(result.transform(new), cdist(new, result.centers))
        np.testing.assert_allclose(result.distances, cdist(B, result.centers).min(axis=1))


def test_packed_results_predict_bytes_and_their_own_centers():
    packed = np.packbits(random_bits(0.2), axis=1)
    result = foci.cluster(foci.Bits(packed, "tanimoto", packed=True, n_bits=150), 4, fixed=packed[8:9])
    np.testing.assert_array_equal(result.predict(packed), result.labels)
    assert result.predict(result.centers).tolist() == [0, 1, 2, 3]


TABLE = {"colour": ["red", "red", "blue", "green"], "size": [1, 2, 2, 2]}


@pytest.mark.parametrize(
    "table", [TABLE, pd.DataFrame(TABLE), pl.DataFrame(TABLE), list(zip(*TABLE.values(), strict=True))]
)
def test_categorical_tables(table):
    space = foci.Bits.from_table(table, "hamming")
    assert space.distances(np.array([0]))[:, 0].tolist() == [0, 2, 4, 4]
    result = foci.cluster(space, 2)
    np.testing.assert_array_equal(result.predict(table), result.labels)
    with pytest.raises(ValueError, match=r"'pink' at row 0"):
        result.predict([["pink", 1]])


@pytest.mark.parametrize("blank", ["?", "", None, np.nan, pd.NA])
def test_missing_categories(blank):
    table = pd.DataFrame({"vote": ["y", blank, "n"]}, dtype=object)
    with pytest.raises(ValueError, match=r"row 1, column 'vote'.*missing=\"category\""):
        foci.Bits.from_table(table)
    assert len(foci.Bits.from_table(table, missing="category").columns) == 3
