"""The pairwise objectives, free k-median, `Exact` and `PTAS`, beside their peers.

It exits with 1 if `Exact` misses a published optimum, or `PTAS` its factor.
"""

import argparse
import csv
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any

import numpy as np
from scipy import optimize, sparse
from scipy.spatial.distance import cdist, pdist

import foci
from benchmarks import essay_peers, inputs, matrices
from benchmarks.certificates import Optimum, textbook_model
from benchmarks.commands import install_peers, is_chosen, parser_for
from benchmarks.ours import count_compiling
from benchmarks.sides import Call, Run, Side, Work

Record = dict[str, Any]


def main() -> int:
    parser = parser_for("benchmarks.essay", __doc__, "filters", "--data", "--peers", "--log")
    parser.add_argument("--seeds", type=int, default=3, help="seeds for each side that has them (default: 3)")
    parser.add_argument("--cap", type=float, default=300, help="seconds for each run of HiGHS (default: 300)")
    options = parser.parse_args()
    rows = {name: row for name, row in all_rows(options) if is_chosen(name, options.filters)}
    logged = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    records = {record.pop("row"): record for record in map(json.loads, logged)}
    for name in [name for name in rows if name not in records]:
        records[name] = rows[name]()
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps({"row": name} | records[name]), file=log)
    records = {name: records[name] for name in rows}
    for name, record in records.items():
        print(
            name, *(f"{key}={value:.4g}" if type(value) is float else f"{key}={value}" for key, value in record.items())
        )
    for objective in ("kmedian", "kcenter"):
        pairs = [
            (ours, records.get(f"highs{name[5:]}")) for name, ours in records.items() if f"exact/{objective}" in name
        ]
        if ratios := [peer["seconds"] / ours["seconds"] for ours, peer in pairs if peer]:
            print(f"{objective}: HiGHS takes {geometric_mean(ratios):.3g} times as long, over {len(ratios)} graphs")
    return int(not all(record.get("holds", True) for record in records.values()))


def all_rows(options: argparse.Namespace) -> Iterator[tuple[str, Callable[[], Record]]]:
    def points(name: str, n: int) -> Callable[[], np.ndarray]:
        synthetic = {"blobs": partial(inputs.blobs, n, 16, float), "uniform": partial(inputs.uniform, n, 2, float)}
        return synthetic.get(name, lambda: inputs.sample(inputs.points(options.data, name), n))

    def row(load: Callable[[], Any], k: int, objective: str, ours: dict[str, Any], *peers: Any) -> Callable[[], Record]:
        metric = ours.pop("metric", "euclidean")
        return lambda: compare(Work(load(), k, objective, metric), ours, peers, options)

    for name, k in itertools.product(["usa13509", "pendigit", "skin", "blobs"], [5, 20]):
        yield f"diameter/{name}/k={k}", row(points(name, 10_000), k, "diameter", {}, essay_peers.complete_linkage)
    for name in ("skin", "blobs"):
        yield f"minsum/{name}", row(points(name, 20_000), 20, "minsum", {})
    yield "minsum/tiny", tiny_minsum
    for name, n, k in ("pendigit", 11_000, 10), ("skin", 50_000, 20), ("blobs", 50_000, 50):
        peers = essay_peers.pyclustering_medians, essay_peers.plain_medians
        free = {"metric": "manhattan", "candidates": "free"}
        yield f"medians/{name}", row(points(name, n), k, "kmedian", free, *peers)
    for name in ("normal", "lognormal"):
        draw = partial(getattr(np.random.default_rng(0), name), size=(1_000_000, 1))
        yield (
            f"line/{name}",
            row(draw, 50, "kmeans", {"method": foci.Exact()}, essay_peers.ckmeans, essay_peers.kmeans1d),
        )
    shapes = {"uniform": points("uniform", 1000), "usa13509": points("usa13509", 1000), "pentagons": pentagons}
    for name, objective, k in itertools.product(shapes, ["kmeans", "kmedian", "kcenter"], [2, 3, 4, 5]):
        yield f"ptas/{name}/{objective}/k={k}", partial(ptas, shapes[name], k, objective)
    with (options.data / "optima.csv").open() as file:
        for optimum in (Optimum(**row) for row in csv.DictReader(file) if row["distance"] == "path"):
            yield f"exact/{optimum.objective}/{optimum.name}/", partial(exact, options.data, optimum)
            yield f"highs/{optimum.objective}/{optimum.name}/", partial(highs, options.data, optimum, options.cap)


def ours(work: Work, run: Run, **given: Any) -> Call:
    count_compiling(run)

    def call(seed: int) -> np.ndarray:
        result = foci.cluster(work.data, work.k, work.objective, metric=work.metric, seed=seed, **given)
        return result.labels if result.centers is None else result.centers

    return call


def compare(work: Work, given: dict[str, Any], peers: tuple[Any, ...], options: argparse.Namespace) -> Record:
    from benchmarks.essay import ours  # under this name, which a side's process can import

    run = Side("foci", ours, given).measure(work, options.seeds, Path(sys.executable))
    seconds, cost = median(run.seconds), fmean(cost_of(work, answer) for answer in run.answers)
    record = {"seconds": seconds, "megabytes": run.peak_bytes // 10**6, "cost": cost}
    for peer in peers:
        install_peers(options.peers)
        seeds = options.seeds if work.objective == "kmedian" else 1  # the others are not random
        run = Side(peer.__name__, peer).measure(work, seeds, options.peers.absolute() / "bin/python")
        record[f"{peer.__name__}_seconds"], record[f"{peer.__name__}_ratio"] = (t := median(run.seconds)), t / seconds
        record[f"{peer.__name__}_cost_ratio"] = cost / fmean(cost_of(work, answer) for answer in run.answers)
    return record


def cost_of(work: Work, answer: np.ndarray) -> float:
    """From labels or centres, with SciPy alone."""
    if answer.ndim == 1:
        total = np.max if work.objective == "diameter" else np.sum
        return float(total([total(pdist(work.data[answer == label]), initial=0) for label in np.unique(answer)]))
    metric = "cityblock" if work.objective == "kmedian" else "sqeuclidean"
    return float(sum(cdist(rows, answer, metric).min(axis=1).sum() for rows in np.array_split(work.data, 100)))


def tiny_minsum() -> Record:
    """Against every labelling of 11 points, in 2 to 10 dimensions, with k from 2 to 4."""
    excesses, (first, second) = [], np.triu_indices(11, 1)
    for k in (2, 3, 4):
        labellings = np.indices([1] + [k] * 10, np.int8).reshape(11, -1)
        is_together = (labellings[first] == labellings[second]).astype(np.float32)
        for seed in range(30):
            points = np.random.default_rng(seed).normal(size=(11, 2 + seed % 9))
            best = labellings[:, (pdist(points).astype(np.float32) @ is_together).argmin()]
            work = Work(points, k, "minsum", "euclidean")
            excesses.append(cost_of(work, foci.cluster(points, k, "minsum").labels) / cost_of(work, best) - 1)
    return {"inputs": len(excesses), "mean_excess": fmean(excesses), "worst_excess": max(excesses)}


def pentagons() -> np.ndarray:
    """Ten tight clumps on two distant pentagons, where a certificate for k-means with k = 5 falls short."""
    turns = 2 * np.pi * np.arange(1000) / 5
    corners = np.c_[np.cos(turns) + 30 * (np.arange(1000) % 2), np.sin(turns)]
    return corners + 0.01 * np.random.default_rng(0).normal(size=(1000, 2))


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """Compiling and loading kernels is left out."""
    count_compiling(run := Run())
    start = time.perf_counter() - run.seconds_compiling()
    value = call()
    return time.perf_counter() - run.seconds_compiling() - start, value


def ptas(load: Callable[[], np.ndarray], k: int, objective: str) -> Record:
    seconds, result = timed(partial(foci.cluster, load(), k, objective, method=foci.PTAS(0.1)))
    factor = result.guarantee.factor
    return {"seconds": seconds, "factor": factor, "proof": result.guarantee.theorem, "holds": factor <= 1.1}


def exact(folder: Path, row: Optimum) -> Record:
    """From the edges, so with the shortest paths."""
    adjacency = inputs.graph(folder, row.name).adjacency()
    seconds, result = timed(lambda: foci.cluster(foci.Graph(adjacency), int(row.k), row.objective, method=foci.Exact()))
    return {"seconds": seconds, "holds": result.cost == float(row.value) and result.stop == "optimal"}


def highs(folder: Path, row: Optimum, cap: float) -> Record:
    """Without the paths or building the model. It counts processor time where that is less, and at most the cap."""
    costs = matrices.by_dijkstra(inputs.graph(folder, row.name)).astype(float)
    model, n = textbook_model(costs, int(row.k)), len(costs)
    if row.objective == "kcenter":  # one more variable, which is at least each point's cost
        rows = model["constraints"]
        paid = sparse.csr_array((costs.ravel(), np.arange(n * n), np.arange(n + 1) * n), shape=(n, n * n + n))
        matrix = sparse.block_array([[rows.A, None], [paid, sparse.csr_array(-np.ones((n, 1)))]], format="csr")
        is_radius = np.arange(matrix.shape[1]) == n * n + n
        model = {
            "c": 1.0 * is_radius,
            "integrality": ~is_radius,
            "bounds": optimize.Bounds(0, np.where(is_radius, np.inf, 1)),
            "constraints": (matrix, np.r_[rows.lb, np.full(n, -np.inf)], np.r_[rows.ub, np.zeros(n)]),
        }
    start = time.process_time()
    seconds, solved = timed(partial(optimize.milp, **model, options={"mip_rel_gap": 0, "time_limit": cap}))
    return {"seconds": min(seconds, time.process_time() - start, float(cap)), "finished": bool(solved.success)}


if __name__ == "__main__":
    sys.exit(main())
