"""Cost and time of the default k-median, k-center and radius cover, against optima.csv, FasterPAM and HiGHS.

foci is given the coordinates, as a user would give them. Its centres are then costed under the row's own rounding.
"""

import argparse
import csv
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean, median
from typing import Any

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

import foci
from benchmarks import inputs, peers
from benchmarks.certificates import LARGEST_MATRIX, Optimum
from benchmarks.commands import install_peers, is_chosen, parse_with_optima, parser_for, timed
from benchmarks.rows import peer
from benchmarks.sides import Work

Record = dict[str, Any]

HIGHS_SECONDS = 5
UNPUBLISHED = {"uniform-2k-d2": (2000, 2), "uniform-2k-d16": (2000, 16), "uniform-5k-d64": (5000, 64)}


def main() -> int:
    parser = parser_for("benchmarks.default_medoids", __doc__, "filters", "--data", "--log", "--peers")
    parser.add_argument("--seeds", type=int, default=2, help="seeds for each side (default: 2)")
    options = parse_with_optima(parser)
    parts = {name: run for name, run in all_parts(options) if is_chosen(name, options.filters)}
    if not parts:
        parser.error("no part's name contains any of the filters; they look like kmedian/pcb3038/ and cover/pmed1/")
    logged = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    records = [record for record in map(json.loads, logged) if record["part"] in parts]
    for name in [name for name in parts if name not in {record["part"] for record in records}]:
        records += (fresh := [{"part": name} | record for record in parts[name]()])
        if options.log:
            options.log.write_text("\n".join(logged := logged + list(map(json.dumps, fresh))) + "\n")
    print(*table(records), sep="\n")
    return 0


def all_parts(options: argparse.Namespace) -> Iterator[tuple[str, Callable[[], list[Record]]]]:
    files: dict[tuple[str, str], list[Optimum]] = {}
    with (options.data / "optima.csv").open() as lines:
        for row in (Optimum(**fields) for fields in csv.DictReader(lines) if fields["objective"] != "kmeans"):
            files.setdefault((row.objective, row.name), []).append(row)
    for (objective, name), rows in files.items():
        if name == "pla85900":  # each k takes seconds
            yield from ((f"kmedian/{name}/{row.k}/", partial(against_optima, [row], options, 1)) for row in rows)
        else:
            yield f"{objective}/{name}/", partial(against_optima, rows, options, options.seeds)
    for (objective, name), rows in files.items():
        if (objective, rows[0].distance) == ("kcenter", "path"):
            yield f"cover/{name}/", partial(against_highs, rows[0], options)
    for name, shape in UNPUBLISHED.items():
        yield f"kmedian/{name}/", partial(against_fasterpam, inputs.uniform(*shape), [5, 30, 200], options)


def against_optima(rows: list[Optimum], options: argparse.Namespace, seeds: int) -> list[Record]:
    name, objective, is_graph = rows[0].name, rows[0].objective, rows[0].distance == "path"
    data = inputs.graph(options.data, name).adjacency() if is_graph else inputs.points(options.data, name)

    def excess(row: Optimum, answers: list[np.ndarray]) -> float:
        total = np.sum if objective == "kmedian" else np.max
        return fmean(total(distances(data, centers, row.distance)) for centers in answers) / float(row.value) - 1

    def fit(k: int, seed: int) -> np.ndarray:
        return foci.cluster(foci.Graph(data) if is_graph else data, k, objective, seed=seed).center_indices

    records = []
    for row in rows:
        seconds, answers = timed(partial(fit, int(row.k)), seeds)
        group = f"{objective}, {'pmed' if is_graph else name}"
        records.append({"group": group, "k": int(row.k), "excess": excess(row, answers), "seconds": seconds})
    if objective == "kmedian" and not is_graph and len(data) <= LARGEST_MATRIX:
        rival = fasterpam(data, [int(row.k) for row in rows], options)
        for row, record, (seconds, answers) in zip(rows, records, rival, strict=True):
            record |= {"peer_excess": excess(row, answers), "peer_seconds": seconds}
    return records


def against_fasterpam(points: np.ndarray, ks: list[int], options: argparse.Namespace) -> list[Record]:
    """With no published value, the excess is over FasterPAM's cost."""
    records, group = [], f"kmedian, uniform {len(points):,} × {points.shape[1]}, over FasterPAM"
    for k, (peer_seconds, answers) in zip(ks, fasterpam(points, ks, options), strict=True):
        seconds, results = timed(partial(foci.cluster, points, k, "kmedian"), options.seeds)
        ours, theirs = (
            fmean(distances(points, centers, "euclidean").sum() for centers in side)
            for side in ([result.center_indices for result in results], answers)
        )
        records.append({"group": group, "k": k, "excess": ours / theirs - 1, "seconds": seconds})
        records[-1] |= {"peer_excess": 0, "peer_seconds": peer_seconds}
    return records


def against_highs(row: Optimum, options: argparse.Namespace) -> list[Record]:
    """Covers at the published radius and at three quarters of it. If HiGHS does not finish, its lower bound counts."""
    adjacency, records = inputs.graph(options.data, row.name).adjacency(), []
    table = dijkstra(adjacency)
    for radius in (float(row.value), 0.75 * float(row.value)):
        covers, ones = optimize.LinearConstraint(sparse.csr_array(table <= radius), lb=1), np.ones(len(table))
        solved = optimize.milp(ones, constraints=covers, integrality=ones, options={"time_limit": HIGHS_SECONDS})
        seconds, results = timed(partial(foci.cluster, foci.Graph(adjacency), radius=radius), options.seeds)
        assert all(table[:, result.center_indices].min(axis=1).max() <= radius for result in results)
        fewest, found = np.ceil(solved.mip_dual_bound - 1e-6), fmean(len(result.sizes) for result in results)
        group = f"cover, pmed, over HiGHS's {'optimum' if solved.status == 0 else 'bound'}"
        records.append({"group": group, "k": found, "excess": found / fewest - 1, "seconds": seconds})
    return records


def distances(data: Any, centers: np.ndarray, kind: str) -> np.ndarray:
    if kind == "path":
        return dijkstra(data, indices=centers, min_only=True)
    exact = KDTree(data[centers]).query(data)[0]
    return exact if kind == "euclidean" else np.floor(exact + 0.5 * (kind == "round"))


def fasterpam(points: np.ndarray, ks: list[int], options: argparse.Namespace) -> list[tuple[float, list[np.ndarray]]]:
    """For each k, the seconds of the matrix and FasterPAM, and its answers."""
    install_peers(options.peers)
    seeds, side = options.seeds, peer("FasterPAM", peers.matrix_then_each_k, ks=ks, seeds=options.seeds)
    work = Work(points, ks[len(ks) // 2], "kmedian", "euclidean")
    run = side.measure(work, len(ks) * seeds, options.peers.absolute() / "bin/python")
    return [
        (median(run.seconds[at : at + seeds]), run.answers[at : at + seeds]) for at in range(0, len(run.seconds), seeds)
    ]


def table(records: list[Record]) -> Iterator[str]:
    yield "| problem | rows | mean excess | worst | time | FasterPAM's excess | faster than it: median (least) |"
    yield "|---|---|---|---|---|---|---|"
    for group in sorted({record["group"] for record in records}):
        own = [record for record in records if record["group"] == group]
        excess, seconds = (np.array([record[key] for record in own]) for key in ("excess", "seconds"))
        cells = [group, str(len(own)), f"{excess.mean():.3%}", f"{excess.max():.2%}"]
        cells += [f"{1e3 * seconds.min():,.0f}–{1e3 * seconds.max():,.0f} ms", "", ""]
        if "peer_seconds" in own[0]:
            ratios = np.array([record["peer_seconds"] for record in own]) / seconds
            cells[-2] = f"{fmean(record['peer_excess'] for record in own):.2%}"
            cells[-1] = f"{np.median(ratios):.1f}× ({ratios.min():.1f}×)"
        yield f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.exit(main())
