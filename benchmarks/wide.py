"""Every space, objective and method at one size, with `predict`, `evaluate` and the command, beside the usual tools.

A cell is milliseconds and, where there is a peer, how many times as fast. A `+` marks a run that the limit cut short.
The cells that are slower than their peer by more than 2 ms are listed last, the worst ratio first.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import inputs, matrices, ours, wide_peers
from benchmarks.commands import install_peers, parser_for
from benchmarks.sides import Call, Run, Side, Work
from benchmarks.wide_peers import LARGEST_MATRIX, Cell, peer_name, size

JOBS = ["Auto", "Gonzalez", "Lloyd", "Swap", "predict", "evaluate", "command"]
OBJECTIVES = ["kmeans", "kmedian", "kcenter"]
SPACES: dict[str, tuple[Callable[[int], Any], str]] = {
    "plane": (lambda n: inputs.blobs(n, 2, np.float64), "euclidean"),
    "noise": (lambda n: inputs.uniform(n, 16), "euclidean"),
    "duplicates": (lambda n: np.round(inputs.blobs(n, 4)), "euclidean"),
    "weighted": (lambda n: inputs.blobs(n, 64, np.float64), "euclidean"),
    "globe": (lambda n: (inputs.uniform(n, 2, np.float64) - 0.5) * (160, 360), "haversine"),
    "manhattan": (lambda n: inputs.blobs(n, 8), "manhattan"),
    "sparse": (lambda n: inputs.documents(n, 20_000), "cosine"),
    "bits": (lambda n: inputs.fingerprints(n, 1024), "tanimoto"),
    "matrix": (lambda n: matrices.by_products(inputs.blobs(n, 4)), "given"),
    "graph": (lambda n: inputs.grid(math.isqrt(n)), "path"),
    "items": (lambda n: list(map(tuple, inputs.blobs(n, 3).tolist())), "function"),
}
_LEEWAY = 0.002  # seconds


def each_cell(work: Work, run: Run, cells: list[Cell], weights: np.ndarray | None, limit: float) -> Call:
    """A setup whose "seeds" are the cells. A fit's time includes making the space; its answer is (cost, stop)."""
    import foci

    ours.count_compiling(run)
    warnings.filterwarnings("ignore", "k is")
    work = replace(work, data=(work.data, math.dist)) if work.metric == "function" else work
    new = ours.space(work) if work.metric in ("given", "path", "function") else None

    def fit(cell: Cell, seconds: float) -> Any:
        method = getattr(foci, cell.job)()
        return foci.cluster(ours.space(work), *cell[:2], method=method, weights=weights, time_limit=seconds)

    @cache
    def fitted(k: int, objective: str) -> Any:
        is_free = objective == "kmeans" and work.metric in ("euclidean", "cosine")
        return fit(Cell(k, objective, "Lloyd" if is_free else "Gonzalez"), limit / 10)

    def call(at: int) -> tuple[float | None, str]:
        k, objective, job = cells[at]
        if job == "predict":
            fitted(k, objective).predict(new or ours.space(work))
        elif job == "evaluate":
            result = fitted(k, objective)
            centers = result.centers if result.center_indices is None else result.center_indices
            foci.evaluate(new or ours.space(work), objective, centers=centers, weights=weights)
        else:
            return (result := fit(cells[at], limit)).cost, result.stop
        return None, ""

    for cell in cells:
        if cell.job in ("predict", "evaluate"):
            fitted(*cell[:2])
    return call


def saved(work: Work, folder: Path) -> list[str] | None:
    """Write the data as users would have it, and give the command's arguments for it. Items have no file."""
    data, path = work.data, folder / "data.csv"
    if work.metric == "function":
        return None
    if work.metric == "path":
        np.savetxt(path, np.column_stack(data), ["%d", "%d", "%.6g"], ",", header="from,to,length", comments="")
        return [path.name, "--as", "edges"]
    if work.metric == "given":
        np.save(folder / "data.npy", data)
        return ["data.npy", "--as", "matrix"]
    if work.metric == "tanimoto":
        lines = (f"{row.tobytes().hex()}\tm{at}\n" for at, row in enumerate(data.packed))
        (folder / "data.fps").write_text(f"#FPS1\n#num_bits={data.n_bits}\n" + "".join(lines))
        return ["data.fps", "--metric", work.metric]
    if sparse.issparse(data):
        sparse.save_npz(folder / "data.npz", data, compressed=False)
        return ["data.npz", "--metric", work.metric]
    np.savetxt(path, data, "%.6g", ",", header=",".join(f"x{column}" for column in range(data.shape[1])), comments="")
    return [path.name, "--metric", work.metric]


def command_seconds(work: Work, cells: list[Cell], limit: float) -> dict[Cell, float]:
    """Whole processes with the default method, which write every row's cluster. One that has compiled runs again."""
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for cell in cells if cells and (arguments := saved(work, Path(folder))) else []:
            options = ["-k", str(cell.k), "--objective", cell.objective, "--time-limit", str(limit), "--out", "out.csv"]
            for _ in range(1 + (cell is cells[0])):
                start = perf_counter()
                subprocess.run(
                    [ours.PROGRAM, "cluster", *arguments, *options], cwd=folder, capture_output=True, check=True
                )
                seconds[cell] = perf_counter() - start
    return seconds


def measured(name: str, options: argparse.Namespace) -> tuple[dict[Cell, str], list[tuple[float, str]]]:
    """The text of each cell; and for those slower than their peer, the ratio and a description."""
    make, metric = SPACES[name]
    work = Work(make(options.rows), 0, "", metric)
    weights = np.random.default_rng(0).lognormal(size=size(work.data)) if name == "weighted" else None
    cells = [Cell(*cell) for cell in product(options.ks, options.objectives, options.jobs)]
    commands = command_seconds(work, [cell for cell in cells if cell.job == "command"], options.limit)
    texts, slower = {cell: f"{1e3 * seconds:,.0f}" for cell, seconds in commands.items()}, []
    cells = [cell for cell in cells if cell.job != "command"]
    rivalled = [cell for cell in cells if peer_name(work, cell) and not options.alone]

    def run(setup: Any, some: list[Cell], python: Path, **settings: float) -> dict[Cell, tuple[float, Any]]:
        side = Side("", setup, {"cells": some, "weights": weights, **settings})
        found = side.measure(work, len(some), python) if some else Run()
        return dict(zip(some, zip(found.seconds, found.answers, strict=True), strict=True))

    theirs = run(wide_peers.each_cell, rivalled, options.peers.absolute() / "bin/python")
    for cell, (seconds, (cost, stop)) in run(each_cell, cells, Path(sys.executable), limit=options.limit).items():
        texts[cell] = f"{1e3 * seconds:,.{1 if seconds < 0.1 else 0}f}" + "+" * (stop == "time_limit")
        if cell in theirs:
            search, (their_cost, matrix) = theirs[cell]
            ratio = (search + matrix) / seconds
            texts[cell] += f" ({ratio:.{1 if ratio < 10 else 0}f}×)"
            if seconds > search + matrix + _LEEWAY:
                costs = f", at {cost / their_cost:.4f} of its cost" if their_cost else ""
                rival = f"{peer_name(work, cell)} takes {1e3 * (search + matrix):,.1f}"
                slower.append(
                    (ratio, f"{name}, k = {cell.k}, {cell.objective}, {cell.job}: {texts[cell]}{costs}; {rival}")
                )
    return texts, slower


def main() -> None:
    parser = parser_for("benchmarks.wide", __doc__, "--peers")
    parser.add_argument("rows", type=int)
    parser.add_argument("ks", type=int, nargs="+")
    for name, choices in (("--spaces", list(SPACES)), ("--objectives", OBJECTIVES), ("--jobs", JOBS)):
        parser.add_argument(name, nargs="+", choices=choices, default=choices)
    parser.add_argument("--limit", type=float, default=10, help="seconds for one fit by foci (default: 10)")
    parser.add_argument("--alone", action="store_true", help="run no peer")
    options, slower = parser.parse_args(), []
    if not options.alone:
        install_peers(options.peers)
    columns = ["space", "k", "objective", *options.jobs]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for name in options.spaces:
        if name == "matrix" and options.rows > LARGEST_MATRIX:
            continue
        texts, behind = measured(name, options)
        slower += behind
        for k, objective in product(options.ks, options.objectives):
            cells = (texts.get(Cell(k, objective, job), "") for job in options.jobs)
            print(f"| {name} | {k} | {objective} |", " | ".join(cells), "|", flush=True)
    print("", *(f"- {text}" for _, text in sorted(slower)), sep="\n")


if __name__ == "__main__":
    from benchmarks import wide  # so that its functions are pickled under a name that another process can import

    wide.main()
