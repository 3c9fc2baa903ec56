import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from large_inputs import bits, blobs, check_result

import foci

X = blobs()
UNEVEN = (0, 1700, 1, 0, 4299, 0)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
def test_empty_uneven_and_split_chunks_with_weights_chunked_otherwise(small_blocks, objective):
    weights = np.random.default_rng(0).integers(3, size=len(X)).astype(float)
    data, method = da.from_array(X, (UNEVEN, (1, 2))), foci.Auto(0.2)
    result = foci.cluster(data, 6, objective, weights=da.from_array(weights, 1100), method=method)
    assert isinstance(result.labels, da.Array)
    assert result.labels.chunks == result.distances.chunks == (UNEVEN,)
    assert (result.labels.dtype, result.distances.dtype) == (np.int32, np.float64)
    check_result(result, X, weights)
    assert result.cost <= 1.15 * foci.cluster(X, 6, objective, weights=weights, method=method).cost


def test_chunks_of_unknown_size_and_more_than_are_merged_at_once():
    data, weights, is_kept = da.from_array(X, (150, 3)), da.arange(len(X), chunks=150), X[:, 0] > -5
    mask = data[:, 0] > -5
    result = foci.cluster(data[mask], 4, weights=weights[mask], threads=1)
    check_result(result, X[is_kept], np.flatnonzero(is_kept).astype(float))


def test_a_frame_keeps_its_names():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0, "w": np.arange(6000) % 3}, index=np.arange(6000) * 10 + 7)
    parts = dd.from_pandas(frame, npartitions=3)
    parts, frame = parts[parts.a > -5], frame[frame.a > -5]
    result = foci.cluster(parts[["a", "b"]], 3, "kcenter", weights=parts.w, method=foci.Gonzalez())
    check_result(result, frame[["a", "b"]].to_numpy(float), frame.w.to_numpy(float))
    np.testing.assert_array_equal(result.center_ids, frame.index[result.center_indices])
    np.testing.assert_array_equal(result.table()["a"], frame.a.iloc[result.center_indices])
    np.testing.assert_array_equal(result.predict(parts[["w", "b", "a"]]), result.labels)
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        result.predict(parts[["a"]])


def test_a_result_made_in_memory_labels_dask_rows():
    result = foci.cluster(X, 5)
    np.testing.assert_array_equal(result.predict(da.from_array(X, (UNEVEN, 2))).compute(), result.labels)


def test_a_bad_value_is_named_by_its_row_in_the_whole_input():
    rows = X.copy()
    rows[5432, 1] = np.nan
    data = da.from_array(rows, (250, 2))
    with pytest.raises(ValueError, match=f"NaN at row {np.sum(X[:5432, 0] > -5)}, column 1"):
        foci.cluster(data[(data[:, 0] > -5) | (da.arange(6000, chunks=250) == 5432)], 3)
    with pytest.raises(ValueError, match="NaN at row 5432, column 'y'"):
        foci.cluster(dd.from_pandas(pd.DataFrame(rows, columns=list("xyz")), npartitions=4), 3)


def test_refusals():
    data = da.from_array(X, (2000, 3))
    for call, message in [
        (lambda: foci.cluster(data[:0], 1), "no rows"),
        (lambda: foci.cluster(data.reshape(3, 2000, 3), 1), "3 dimensions"),
        (lambda: foci.cluster(data, 2, weights=da.ones(7)), "each of the 6,000 rows"),
        (lambda: foci.cluster(X, 2, weights=da.ones(6000)), "cannot be a Dask collection"),
        (lambda: foci.cluster(data, 2, metric="precomputed"), "cannot be a Dask collection"),
        (lambda: foci.cluster(foci.Vectors(data), 2, metric="cosine"), "has its own"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_data_that_changes_between_passes_is_refused():
    lengths = iter(range(100, 200))
    data = da.from_array(X, -1).map_blocks(lambda rows: rows[: next(lengths)], meta=X[:0], name="changing")
    with pytest.raises(ValueError, match="had 100 rows, and now has 101"):
        foci.cluster(data, 2)


def test_workers_give_the_local_answer(scheduler):
    rows = bits()
    packed = da.from_array(np.packbits(rows, axis=1), (UNEVEN, 4))
    local = foci.cluster(foci.Bits(packed, "tanimoto", True, 43), 5, "kcenter", method=foci.Gonzalez())
    with Client(scheduler):
        space = foci.Bits(packed.persist(), "tanimoto", True, 43)
        result = foci.cluster(space, 5, "kcenter", method=foci.Gonzalez())
        check_result(result, rows)
        with pytest.raises(ValueError, match="--nthreads"):
            foci.cluster(space, 5, threads=2)
    np.testing.assert_array_equal(result.center_indices, local.center_indices)


def test_killing_a_worker_in_mid_run_changes_nothing(scheduler, tmp_path):
    def die_in_the_third_pass(rows, block_id=None):
        if block_id == (7, 0):
            with (tmp_path / "readings").open("a") as readings:
                readings.write(".")
            if (tmp_path / "readings").read_text() == "...":
                (tmp_path / "killed").write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
        return rows

    data = da.from_array(X, (300, 3))
    undisturbed = foci.cluster(data, 9)
    with Client(scheduler) as client:
        before = set(client.run(os.getpid).values())
        result = foci.cluster(data.map_blocks(die_in_the_third_pass, meta=X[:0]), 9)
        assert int((tmp_path / "killed").read_text()) in before - set(client.run(os.getpid).values())
    assert result.cost == undisturbed.cost
    np.testing.assert_array_equal(result.centers, undisturbed.centers)


def test_a_cover_is_finished_whatever_the_time():
    rows = da.from_array(np.random.default_rng(0).normal(size=(400, 3)), 100)
    assert foci.cluster(rows, radius=1, time_limit=0).cost <= 1
