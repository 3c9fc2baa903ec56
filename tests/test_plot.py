import pickle

import numpy as np
import pandas as pd
import pytest
from enumeration import SPACES
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist, pdist

import foci
from foci import plot
from foci.plot.layout import layout_of

ROWS = np.random.default_rng(0).normal(size=(50, 2))


@pytest.fixture
def ax():
    return Figure(dpi=30).subplots()


@pytest.mark.parametrize("name", SPACES)
def test_every_space_is_drawn(name, ax):
    space, _ = SPACES[name](np.random.default_rng(0), 12)
    result = (
        pickle.loads(pickle.dumps(foci.cluster(space, 3, method=foci.Lloyd())))
        if name != "items"
        else foci.cluster(space, 3)
    )
    points, centers = (dots.get_offsets() for dots in plot.clusters(result, data=space, ax=ax).collections)
    assert (len(points), len(centers)) == (len(space), 3) and np.isfinite(np.vstack([points, centers])).all()


@pytest.mark.parametrize("candidates", ["free", "points", "rows"])
def test_a_projection_keeps_the_distances_of_flat_data(candidates):
    rows = ROWS @ np.linalg.qr(np.random.default_rng(1).normal(size=(5, 2)))[0].T
    result = foci.cluster(rows, 4, candidates=rows[:9] / 2 if candidates == "rows" else candidates)
    layout = layout_of(result, None)
    scale = pdist(rows[layout.rows])[0] / pdist(layout.points)[0]
    np.testing.assert_allclose(scale * pdist(layout.points), pdist(rows[layout.rows]))
    to_centers = scale * cdist(layout.points, layout.centers)
    np.testing.assert_allclose(to_centers, result.transform(rows[layout.rows]), atol=1e-6)


@pytest.mark.parametrize(
    ("metric", "rows"),
    [("euclidean", ROWS), ("manhattan", ROWS), ("chebyshev", ROWS), ("haversine", ROWS * 9 + [50, 180])],
)
def test_outlines_lie_at_each_clusters_radius(metric, rows, ax):
    result = foci.cluster(rows, 3, "kcenter", metric=metric, method=foci.Gonzalez())
    (rings,) = (drawn for drawn in plot.clusters(result, ax=ax).collections if isinstance(drawn, LineCollection))
    for cluster, (ring, radius) in enumerate(zip(rings.get_segments(), result.table()["radius"], strict=True)):
        places = (ring[:, ::-1] + 180) % 360 - 180 if metric == "haversine" else ring
        np.testing.assert_allclose(result.transform(places)[:, cluster], radius, rtol=1e-6)
    assert np.ptp(ax.collections[0].get_offsets()[:, 0]) < 90  # the date line does not split the map


def test_a_table_can_say_where_a_matrixs_points_are(ax):
    result = foci.cluster(foci.Matrix(cdist(ROWS, ROWS)), 3, "kcenter")
    _, centers = plot.clusters(result, data=ROWS, ax=ax).collections
    np.testing.assert_array_equal(centers.get_offsets(), ROWS[result.center_indices])


def test_names_are_not_read_as_formulas(ax):
    result = foci.cluster(pd.DataFrame(ROWS, columns=[r"$\oops$", "b\x00"]), 2)
    plot.clusters(result, ax=ax).figure.draw_without_rendering()
    bars = plot.profile(result, 1, ax=Figure().subplots())
    bars.figure.draw_without_rendering()
    assert [bar.get_width() for bar in bars.patches] == result.profile(1)["effect"].tolist()
    assert ax.get_xlabel() == r"$\oops$"


def test_the_sweep(ax):
    sweep = foci.sweep(np.vstack([ROWS, ROWS + 20]), range(1, 6))
    assert plot.sweep(sweep, ax=ax).lines[0].get_ydata().tolist() == sweep.table()["cost"].tolist()
    assert ax.get_title("left") == "Suggested: k = 2"


@pytest.mark.parametrize("rows", [[[1.0, 2, 3]], [[1.0, 2]] * 3, [5.0, 5]])
def test_a_single_place(rows, ax):
    plot.clusters(foci.cluster(rows, 1, "kcenter"), ax=ax).figure.draw_without_rendering()
    assert np.isfinite(ax.collections[0].get_offsets()).all()
