"""How tight the certificates are against published optima, and how soon they prove a 1% gap beside HiGHS.

It exits with 1 if a bound passes a published value by more than that value's rounding.
"""

import argparse
import csv
import gzip
import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.spatial.distance import cdist

import foci
from benchmarks import inputs, matrices
from benchmarks.commands import is_chosen, parse_with_optima, parser_for

Record = dict[str, Any]

TARGETS = {
    "k-median, pmed graphs": 0.003,
    "k-median, points in the plane": 0.002,
    "k-center, pmed graphs": 0.01,
    "k-center, points in the plane": 0.03,
    "free k-means, d ≤ 3": 0.003,
    "free k-means, d > 3": 0.06,
    "free k-means, 10,000 rows": 0.1,
}
# Our copy of the published table has 3792.49, which is below a proved bound of 3794.47. The best clustering that 4,000
# runs of scikit-learn find costs 3794.4881.
CORRECTIONS = {("points/gr202.csv", "kmeans", "10", "euclidean", "3792.49"): "3794.49"}
LARGEST_MATRIX = 15_000
SOLVING_SECONDS = 1  # the clustering only gives the search its start
HIGHS_SECONDS = 20
SOONER_THAN_HIGHS = 20


class Optimum(NamedTuple):
    file: str
    objective: str
    k: str
    distance: str
    value: str
    status: str

    @property
    def name(self) -> str:
        return Path(self.file).stem


def main() -> int:
    parser = parser_for("benchmarks.certificates", __doc__, "filters", "--list", "--data", "--log")
    parser.add_argument("--fashion", type=Path, help="Fashion-MNIST's folder (Debian: dataset-fashion-mnist)")
    options = parse_with_optima(parser)
    rows = {name: run for name, run in all_rows(options) if is_chosen(name, options.filters)}
    if not rows:
        parser.error("no row's name contains any of the filters; --list names them")
    if options.list:
        print(*rows, sep="\n")
        return 0

    logged = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    records = {record["row"]: record for record in map(json.loads, logged) if record["row"] in rows}
    for name in [name for name in rows if name not in records]:
        records[name] = {"row": name} | rows[name]()
        print(json.dumps(records[name]), file=sys.stderr, flush=True)
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(records[name]), file=log)
    print(*tables(list(records.values())), sep="\n")
    false_bounds = [name for name, record in records.items() if record.get("is_false")]
    for name in false_bounds:
        print(f"{name}: the bound passes the published value", file=sys.stderr)
    return int(bool(false_bounds))


def all_rows(options: argparse.Namespace) -> Iterator[tuple[str, Callable[[], Record]]]:
    with (options.data / "optima.csv").open() as file:
        optima = [Optimum(**row) for row in csv.DictReader(file)]
    optima = [row._replace(value=CORRECTIONS.get(row[:5], row.value)) for row in optima]
    for row in optima:
        yield f"{row.objective}/{row.name}/{row.distance}/k={row.k}/", partial(against_optimum, options.data, row)
    yield "own-cost/pendigit/", lambda: against_own_cost(inputs.points(options.data, "pendigit"))
    if options.fashion:
        yield "own-cost/fashion/", lambda: against_own_cost(fashion_images(options.fashion))
    for row in optima:
        if (row.distance, row.objective) == ("path", "kmedian"):
            yield f"highs/{row.name}/", partial(beside_highs, inputs.graph(options.data, row.name), int(row.k))


@lru_cache(1)
def space_of(folder: Path, name: str, distance: str) -> Any:
    """The data under the row's own distance. Rounded distances are posed as a matrix, where that fits."""
    if distance == "path":
        return foci.Graph(inputs.graph(folder, name).adjacency())
    points = inputs.points(folder, name)
    if distance == "euclidean" or len(points) > LARGEST_MATRIX:
        return foci.Vectors(points)
    table = np.empty((len(points), len(points)), np.float32)  # exact for whole numbers below 2²⁴
    for start in range(0, len(points), 64):
        table[start : start + 64] = np.floor(cdist(points[start : start + 64], points) + 0.5 * (distance == "round"))
    return foci.Matrix(table)


def group_of(row: Optimum, space: Any) -> tuple[str, float]:
    """The line of the table that a row counts in, and its seconds."""
    title = {"kmedian": "k-median", "kcenter": "k-center", "kmeans": "free k-means"}[row.objective]
    if row.distance == "path":
        return f"{title}, pmed graphs", 3
    if row.objective == "kcenter":
        return f"{title}, points in the plane", 10
    if row.objective == "kmedian" and len(space) <= LARGEST_MATRIX:
        return f"{title}, points in the plane", 3 if len(space) <= 2000 else 30
    if row.objective == "kmeans":
        is_low, k = space.values.shape[1] <= 3, int(row.k)
        if is_low and len(space) <= 3100 and k <= 50:
            return f"{title}, d ≤ 3", 10
        if not is_low and len(space) <= 1000 and k <= 10:
            return f"{title}, d > 3", 10
    return f"{title}, other rows", 10


def against_optimum(folder: Path, row: Optimum) -> Record:
    space, value = space_of(folder, row.name, row.distance), float(row.value)
    group, seconds = group_of(row, space)
    record = certified(space, foci.cluster(space, int(row.k), row.objective, time_limit=SOLVING_SECONDS), seconds)
    if row.distance == "floor" and isinstance(space, foci.Vectors):
        record["bound"] -= len(space) - int(row.k)  # rounding down takes less than 1 from each point that is no centre
    is_false = record["bound"] > value + rounding_of(row)
    return record | {"group": group, "shortfall": 1 - record["bound"] / value, "is_false": is_false}


def rounding_of(row: Optimum) -> float:
    """Whole distances give exact values. Others are off by up to one in their last digit, trailing zeros aside."""
    if row.distance != "euclidean":
        return 0.0
    whole, _, decimals = row.value.partition(".")
    return 10.0 ** (-len(decimals) if decimals else len(whole) - max(len(whole.rstrip("0")), 5))


def against_own_cost(points: np.ndarray) -> Record:
    points = inputs.sample(points, 10_000)
    record = certified(points, foci.cluster(points, 10), 60)
    return record | {"group": "free k-means, 10,000 rows", "shortfall": 1 - record["bound"] / record["cost"]}


def fashion_images(folder: Path) -> np.ndarray:
    pixels = gzip.decompress((folder / "t10k-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784)


def certified(data: Any, result: Any, seconds: float) -> Record:
    start = time.perf_counter()
    certificate = result.certify(seconds)
    took = time.perf_counter() - start
    bound = foci.verify(data, certificate)
    return {"bound": bound, "cost": result.cost, "optimal": certificate.optimal, "limit": seconds, "seconds": took}


def beside_highs(edges: inputs.Edges, k: int) -> Record:
    """Our time runs from the edges to a checked gap of 1%. That of HiGHS leaves out the paths and the model."""
    ours = None
    for limit in 0.01 * 1.5 ** np.arange(15):
        start = time.perf_counter()
        if foci.cluster(foci.Graph(edges.adjacency()), k, "kmedian").certify(limit).gap <= 0.01:
            ours = time.perf_counter() - start
            break
    costs = matrices.by_dijkstra(edges)
    model = textbook_model(costs, k)
    start = time.perf_counter()
    solved = optimize.milp(**model, options={"mip_rel_gap": 0.01, "time_limit": HIGHS_SECONDS})
    highs = time.perf_counter() - start
    return {"nodes": len(costs), "k": k, "ours": ours, "highs": highs, "highs_finished": bool(solved.success)}


def textbook_model(costs: np.ndarray, k: int) -> dict[str, Any]:
    """ReVelle and Swain's: binary x_ij and y_j, with Σ_j x_ij = 1, x_ij ≤ y_j and Σ y_j = k."""
    n = len(costs)
    ones, identity = np.ones((1, n)), sparse.eye_array(n)
    rows = sparse.block_array(
        [
            [sparse.kron(identity, ones), None],
            [sparse.eye_array(n * n), -sparse.kron(ones.T, identity)],
            [None, sparse.csr_array(ones)],
        ],
        format="csr",
    )
    lower, upper = np.r_[np.ones(n), np.full(n * n, -np.inf), k], np.r_[np.ones(n), np.zeros(n * n), k]
    return {
        "c": np.r_[costs.ravel(), np.zeros(n)],
        "integrality": 1,
        "bounds": optimize.Bounds(0, 1),
        "constraints": optimize.LinearConstraint(rows, lower, upper),
    }


def tables(records: list[Record]) -> Iterator[str]:
    groups = dict.fromkeys(record["group"] for record in records if "group" in record)
    if groups:
        yield "| problem | rows | mean shortfall | target | worst | proved optimal | mean seconds | most seconds |"
        yield "|---|---|---|---|---|---|---|---|"
    for group in groups:
        rows = [record for record in records if record.get("group") == group]
        shortfalls, seconds = [row["shortfall"] for row in rows], [row["seconds"] for row in rows]
        mean, target = fmean(shortfalls), TARGETS.get(group)
        verdict = "none" if target is None else f"{target:.1%}{', missed' * (mean > target)}"
        yield (
            f"| {group} | {len(rows)} | {mean:.3%} | {verdict} | {max(shortfalls):.2%} "
            f"| {sum(row['optimal'] for row in rows)} | {fmean(seconds):.2f} | {max(seconds):.2f} |"
        )
    races = [record for record in records if "highs" in record]
    if races:
        yield f"\n| graph | nodes | k | foci, s | HiGHS, s | times sooner ({SOONER_THAN_HIGHS} from 500 nodes) |"
        yield "|---|---|---|---|---|---|"
    for race in races:
        ours, over = race["ours"], "" if race["highs_finished"] else "over "
        ratio = race["highs"] / ours if ours else 0
        missed = ", missed" * (race["nodes"] >= 500 and ratio < SOONER_THAN_HIGHS)
        yield (
            f"| {race['row'].split('/')[1]} | {race['nodes']} | {race['k']} | {f'{ours:.3f}' if ours else 'never'} "
            f"| {over}{race['highs']:.1f} | {over}{ratio:.0f}{missed} |"
        )


if __name__ == "__main__":
    sys.exit(main())
