"""The rows that time what surrounds a fit: the estimators, a sweep, the command and the import."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import ours
from benchmarks.inputs import blobs, points
from benchmarks.rows import Load, Row, Target, peer
from benchmarks.sides import Call, Run, Side, Work

SCRIPT = """
import sys
import pandas
from sklearn.cluster import KMeans

rows = pandas.read_csv(sys.argv[1], engine="pyarrow")
features = rows.drop(columns="id").to_numpy()
model = KMeans(int(sys.argv[2]), random_state=int(sys.argv[3])).fit(features)
rows["cluster"] = model.labels_
rows["distance"] = ((features - model.cluster_centers_[model.labels_]) ** 2).sum(axis=1) ** 0.5
rows.to_csv("out.csv", index=False)
"""


def estimator(work: Work, run: Run, name: str) -> Call:
    from foci import sklearn

    ours.count_compiling(run)
    settings = {"metric": "euclidean"} if name == "KMedians" else {}
    return lambda seed: getattr(sklearn, name)(work.k, random_state=seed, **settings).fit(work.data).cluster_centers_


def plain_call(work: Work, run: Run, candidates: str) -> Call:
    """With the seed that an estimator draws, so that both do the same search."""
    call = ours.cluster(work, run, given={"candidates": candidates})
    return lambda seed: call(np.random.RandomState(seed))


def sweep(work: Work, run: Run) -> Call:
    import foci

    ours.count_compiling(run)

    def call(seed: int) -> np.ndarray:
        swept = foci.sweep(work.data, range(1, work.k + 1), work.objective, seed=seed)
        swept.table()  # the silhouettes are part of the job
        return swept[work.k].centers

    return call


def separate_fits(work: Work, run: Run) -> Call:
    import foci

    ours.count_compiling(run)
    return lambda seed: (
        [foci.cluster(work.data, k, work.objective, seed=seed) for k in range(1, work.k + 1)][-1].centers
    )


def _process(work: Work, command: Any) -> Call:
    """A whole process that reads the rows as CSV, in a folder of its own."""
    folder = tempfile.TemporaryDirectory()
    path, (n, width) = Path(folder.name, "rows.csv"), work.data.shape
    header, formats = ",".join(["id", *(f"x{column}" for column in range(width))]), ["r%d", *["%.6g"] * width]
    np.savetxt(path, np.column_stack([np.arange(n), work.data]), formats, ",", header=header, comments="")

    def call(seed: int) -> None:
        subprocess.run(command(path, str(work.k), str(seed)), cwd=folder.name, stdout=subprocess.DEVNULL, check=True)

    return call


def csv_command(work: Work, run: Run) -> Call:
    call = _process(
        work, lambda path, k, seed: [ours.PROGRAM, "cluster", path, "-k", k, "--seed", seed, "--out", "out.csv"]
    )
    call(0)  # it may compile, in a process where the warm-up cannot see it
    return call


def csv_script(work: Work, run: Run) -> Call:
    return _process(work, lambda *arguments: [sys.executable, "-c", SCRIPT, *arguments])


def importing(work: Work, run: Run) -> Call:
    return lambda seed: subprocess.run([sys.executable, "-c", "import foci"], check=True).stdout


def estimator_row(name: str, load: Load, k: int, objective: str, candidates: str) -> Row:
    sides = [Side(name, estimator, {"name": name})], [Side("foci.cluster", plain_call, {"candidates": candidates})]
    return Row(f"estimator-{name.lower()}-k{k}", load, k, objective, *sides, Target(0.952), max_seeds=3)


def sweep_row(name: str, load: Load, objective: str) -> Row:
    sides = [Side("sweep", sweep)], [Side("twenty fits", separate_fits)]
    return Row(f"sweep-{objective}-{name}", load, 20, objective, *sides, Target(3), max_seeds=2)


ROWS = [
    estimator_row("KMeans", lambda _: blobs(100_000, 16), 50, "kmeans", "free"),
    estimator_row("KMedoids", lambda _: blobs(5000, 16), 20, "kmedian", "points"),
    estimator_row("KMedians", lambda _: blobs(20_000, 16), 20, "kmedian", "free"),
    estimator_row("KCenter", lambda _: blobs(20_000, 16), 20, "kcenter", "points"),
    sweep_row("blobs-100k", lambda _: blobs(100_000, 16), "kmeans"),
    sweep_row("pendigit", lambda folder: points(folder, "pendigit"), "kmeans"),
    sweep_row("rl5934", lambda folder: points(folder, "rl5934"), "kmedian"),
    sweep_row("rl5934", lambda folder: points(folder, "rl5934"), "kcenter"),
    Row(
        "csv-1m-k20",
        lambda _: blobs(1_000_000, 8),
        20,
        "kmeans",
        [Side("foci cluster", csv_command)],
        [peer("pandas + scikit-learn", csv_script)],
        Target(3),
        max_seeds=3,
    ),
    Row("import", lambda _: None, 1, "kmeans", [Side("import foci", importing)], [], Target(seconds=0.5)),
]
