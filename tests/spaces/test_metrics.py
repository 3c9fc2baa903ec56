"""Every row of the table of distances keeps what it declares. A new row is tested without a change here."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import foci
from foci.spaces.metrics import BIT_METRICS, METRICS, VECTOR_METRICS
from foci.spaces.objectives import KMEDIAN

KINDS = [(foci.Vectors, name) for name in VECTOR_METRICS] + [(foci.Bits, name) for name in BIT_METRICS]


def rows_for(kind, n):
    """Two columns suit every distance on vectors. Short steps along a line show up squares."""
    rng = np.random.default_rng(0)
    if kind is foci.Bits:
        return rng.random((n, 20)) < rng.uniform(0.1, 0.9, (n, 1))
    return np.vstack([rng.uniform(-80, 80, (n - 10, 2)), np.linspace([1, 2], [9, 30], 10)])


def all_distances(space):
    return space.distances(np.arange(len(space)))


def obeys_triangle_inequality(table):
    return np.all(table[:, None, :] <= (table[:, :, None] + table[None]) * (1 + 1e-9))


@pytest.mark.parametrize(("kind", "name"), KINDS)
def test_declared_axioms_hold(kind, name):
    metric, rows = METRICS[name], rows_for(kind, 60)
    space = kind(rows, name)
    table = all_distances(space)
    np.testing.assert_allclose(table, table.T, rtol=1e-12)
    assert table.min() >= 0 and not table.diagonal().any()
    assert (space.is_metric, space.unit) == (metric.is_metric, metric.unit)
    if metric.is_metric:
        assert obeys_triangle_inequality(table)
    if metric.norm:
        differences = rows[:, None] * 1.0 - rows[None]
        np.testing.assert_allclose(table, np.linalg.norm(differences, metric.norm, axis=2))
    if metric.is_euclidean_inside:
        embedded = metric.to_unit_rows(rows) if metric.to_unit_rows else rows
        np.testing.assert_allclose(table, metric.curve.distances(cdist(embedded, embedded, "sqeuclidean")), atol=1e-9)
    if metric.to_unit_rows:
        np.testing.assert_allclose(np.linalg.norm(metric.to_unit_rows(rows), axis=1), 1)


def test_the_rows_can_show_a_broken_triangle():
    assert not obeys_triangle_inequality(all_distances(foci.Vectors(rows_for(foci.Vectors, 60), "cosine")))


@pytest.mark.parametrize("name", VECTOR_METRICS)
def test_sparse_rows_are_measured_alike_or_refused(name):
    rows = rows_for(foci.Vectors, 30)
    if METRICS[name].takes_sparse:
        sparse, dense = (all_distances(foci.Vectors(form, name)) for form in (csr_array(rows), rows))
        np.testing.assert_allclose(sparse, dense, atol=1e-9)
    else:
        with pytest.raises(ValueError, match="pass a dense array"):
            foci.Vectors(csr_array(rows), name)


@pytest.mark.parametrize(("kind", "name"), KINDS)
def test_points_are_skipped_only_where_the_axioms_allow(kind, name):
    space, centers, sites = kind(rows_for(kind, 5000), name), np.arange(100), np.arange(100, 400)
    assignment = space.assign(centers, KMEDIAN, np.ones(len(space)), 2)
    radii = assignment.distances_at(1)
    np.testing.assert_array_equal(radii, np.sort(space.distances(centers))[:, 1])
    lists = space.neighbors(sites, radii, near=assignment.anchors)
    assert len(lists.points) == np.sum(space.distances(sites) <= radii[:, None])

    picks = foci.cluster(space, 60, "kcenter", method=foci.Gonzalez(), init=[0]).center_indices
    so_far = np.minimum.accumulate(space.distances(picks), axis=1)
    np.testing.assert_allclose(so_far[picks[1:], np.arange(59)], so_far.max(axis=0)[:-1])
