import pickle
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from large_inputs import blobs

import foci
from foci._support import archive

X = blobs()


@pytest.mark.parametrize("objective", ["kmeans", "kcenter"])
@pytest.mark.parametrize("form", ["map", "array", "frame"])
def test_a_result_in_blocks_comes_back(form, objective, mapped, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "LEAST_MAPPED_BYTES", 30_000)  # which maps the distances, but not the labels
    frame = pd.DataFrame(X, columns=list("abc"), index=[f"p{row:04}" for row in range(len(X))])
    data = {"map": mapped(X), "array": da.from_array(X, (2500, 3)), "frame": dd.from_pandas(frame, 3)}[form]
    weights = np.arange(len(X)) % 3
    result = foci.cluster(data, 4, objective, weights=weights, fixed=[[0.5, 0, 0]], method=foci.Auto(0.1))
    path = tmp_path / "fit.foci"
    result.save(path)
    foci.load(path).save(tmp_path / "again.foci")
    assert path.read_bytes() == (tmp_path / "again.foci").read_bytes()
    assert isinstance(foci.load(path).distances, np.memmap)
    assert result.plan
    for kept in (foci.load(path), pickle.loads(pickle.dumps(result)), pickle.loads(pickle.dumps(foci.load(path)))):
        assert (repr(kept), kept.plan, kept.separation) == (repr(result), result.plan, result.separation)
        np.testing.assert_equal(kept.table(), result.table())
        table = np.linalg.norm(X[:, None] - result.centers, axis=2)
        np.testing.assert_array_equal(kept.labels, table.argmin(axis=1))
        np.testing.assert_allclose(kept.distances, table.min(axis=1), atol=1e-9)
        np.testing.assert_array_equal(kept.predict(data), kept.labels)
        with pytest.raises(ValueError, match="read in blocks"):
            kept.certify(data=X)


def test_saving_and_loading_hold_only_some_of_the_labels(mapped, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "LEAST_MAPPED_BYTES", 0)
    monkeypatch.setattr(archive, "_BYTES_AT_ONCE", 1 << 14)
    data = mapped(np.random.default_rng(0).normal(size=(300_000, 2)))
    result = foci.cluster(data, 2, method=foci.Lloyd(1), init=[0, 1], threads=1)
    result.save(tmp_path / "warm.foci")
    foci.load(tmp_path / "warm.foci")
    tracemalloc.start()
    result.save(tmp_path / "fit.foci")
    repr(foci.load(tmp_path / "fit.foci").table())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * len(data)


def test_new_blocks_with_the_longitude_first():
    places = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (90, 2)) * [170, 80], columns=["lon", "lat"])
    result = foci.cluster(places, 3, "kcenter", metric="haversine", method=foci.Gonzalez())
    for new in (dd.from_pandas(places, 2), dd.from_pandas(places[["lat", "lon"]], 2), da.from_array(places.values)):
        np.testing.assert_array_equal(result.predict(new), result.labels)


def test_a_scaled_result_scales_new_blocks_once(mapped, tmp_path):
    foci.cluster(X[:200], 3).save(path := tmp_path / "fit.foci")
    stored = archive.read(path)
    archive.write(path, stored._replace(arrays={**stored.arrays, "scaling": np.array([[1.0, 2, 3], [5, 0.1, 2]])}))
    result, rows = foci.load(path), X * [5, 0.1, 2] + [1, 2, 3]
    for new in (mapped(rows), foci.Vectors(mapped(rows))):
        np.testing.assert_array_equal(result.predict(new), result.predict(rows))
