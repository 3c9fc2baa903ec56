"""Cost and time of the default k-means, beside breathing k-means, one start of scikit-learn and FLS++.

Rows of optima.csv with k ≥ 10 are judged against its values. Other data is judged against the lowest cost that any side
found, a search of high effort included.
"""

import argparse
import csv
import json
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from benchmarks import inputs, ours, peers
from benchmarks.certificates import CORRECTIONS, Optimum
from benchmarks.commands import install_peers, parse_with_optima, parser_for
from benchmarks.costs import cost
from benchmarks.rows import peer
from benchmarks.sides import Side, Work, for_each_k

Record = dict[str, Any]

SIDES = [
    Side("foci", ours.cluster),
    peer("bkmeans", peers.kmeans_estimator, module="bkmeans", estimator="BKMeans"),
    peer("scikit-learn", peers.kmeans_estimator, module="sklearn.cluster", estimator="KMeans"),
    peer("FLS++", peers.kmeans_estimator, module="flspp", estimator="FLSpp"),
]
THOROUGH = Side("thorough", ours.cluster, {"effort": 30})


def bundled(name: str) -> np.ndarray:
    from sklearn import datasets

    return getattr(datasets, f"load_{name}")().data


OTHERS: dict[str, tuple[Callable[[Path], Any], list[int]]] = {
    "usa13509": (lambda folder: inputs.points(folder, "usa13509"), [10, 50, 200]),
    "rl5934": (lambda folder: inputs.points(folder, "rl5934"), [10, 50, 200]),
    "pr439": (lambda folder: inputs.points(folder, "pr439"), [10, 50]),
    "digits": (lambda _: bundled("digits"), [10, 30, 100]),
    "breast-cancer": (lambda _: bundled("breast_cancer"), [10, 50]),
    "diabetes": (lambda _: bundled("diabetes"), [10, 50]),
    "fashion-3k": (lambda folder: inputs.sample(inputs.fashion(folder), 3000), [10, 50]),
    "sentences-3k": (lambda folder: inputs.sample(inputs.sentences(folder), 3000), [10, 50]),
    "fashion-10k": (lambda folder: inputs.sample(inputs.fashion(folder), 10_000), [10, 50]),
    "world-cities": (inputs.cities, [10, 100]),
    "thumbnails": (inputs.thumbnails, [10, 30, 100]),
    "rl1304": (lambda folder: inputs.points(folder, "rl1304"), [10, 30, 100]),
    "u1817": (lambda folder: inputs.points(folder, "u1817"), [10, 30, 100]),
    "chebi": (lambda folder: inputs.rows_of(inputs.chebi(folder), slice(None)).toarray(), [10, 100]),
    "mushroom": (lambda folder: inputs.rows_of(inputs.mushroom(folder), slice(None)).toarray(), [10, 100]),
}


def main() -> int:
    parser = parser_for("benchmarks.default_kmeans", __doc__, "--data", "--log", "--peers")
    parser.add_argument("names", nargs="*", help="the data sets to run (default: all)")
    parser.add_argument("--seeds", type=int, default=3, help="seeds for each side (default: 3)")
    options = parse_with_optima(parser)
    published = published_values(options.data)
    names = [*published, *OTHERS]
    if unknown := set(options.names) - set(names):
        parser.error(f"{min(unknown)!r} is not one of {', '.join(names)}")
    install_peers(options.peers)
    records = [json.loads(line) for line in options.log.open()] if options.log and options.log.exists() else []
    for name in options.names or names:
        if not any(record["name"] == name for record in records):
            records += (fresh := measured(name, published.get(name), options))
            if options.log:
                with options.log.open("a") as log:
                    log.writelines(json.dumps(record) + "\n" for record in fresh)
    print_table(records)
    return 0


def published_values(folder: Path) -> dict[str, dict[int, float]]:
    values: dict[str, dict[int, float]] = {}
    with (folder / "optima.csv").open() as lines:
        for row in (Optimum(**fields) for fields in csv.DictReader(lines)):
            if row.objective == "kmeans" and int(row.k) >= 10:
                values.setdefault(row.name, {})[int(row.k)] = float(CORRECTIONS.get(row[:5], row.value))
    return values


def measured(name: str, values: dict[int, float] | None, options: argparse.Namespace) -> list[Record]:
    load, ks = (lambda folder: inputs.points(folder, name), list(values)) if values else OTHERS[name]
    work = Work(load(options.data), max(ks), "kmeans", "euclidean")
    records = [{"name": name, "rows": len(work.data), "k": k, "published": values and values[k]} for k in ks]
    for side in SIDES if values else [*SIDES, THOROUGH]:
        seeds = 1 if side is THOROUGH else options.seeds
        python = options.peers.absolute() / "bin/python" if side.is_peer else Path(sys.executable)
        each = replace(side, setup=for_each_k, options={"side": side, "ks": ks, "seeds": seeds})
        run = each.measure(work, len(ks) * seeds, python)
        for at, record in enumerate(records):
            own = slice(at * seeds, (at + 1) * seeds)
            costs = [cost(replace(work, k=record["k"]), answer) for answer in run.answers[own]]
            record[side.name] = {"seconds": median(run.seconds[own]), "costs": costs}
    return records


def excess(record: Record, side: Side) -> float:
    best = record["published"] or min(min(record[rival.name]["costs"]) for rival in [*SIDES, THOROUGH])
    return fmean(record[side.name]["costs"]) / best - 1


def print_table(records: list[Record]) -> None:
    """Some published values are outdated, so the excess is also given with no credit for beating them."""
    columns = ["data", "rows", "values of k", *(f"excess, {side.name}" for side in SIDES), "foci, no credit", "time"]
    columns += [f"faster than {side.name}: median (least)" for side in SIDES[1:]]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for title, is_published in (("**optima.csv**", True), ("**other data**", False)):
        group = [record for record in records if bool(record["published"]) == is_published]
        for name in dict.fromkeys(record["name"] for record in group):
            own = [record for record in group if record["name"] == name]
            print(line(name, f"{own[0]['rows']:,}", own))
        if group:
            print(line(title, "", group))


def line(title: str, rows: str, records: list[Record]) -> str:
    excesses = [fmean(excess(record, side) for record in records) for side in SIDES]
    excesses.append(fmean(max(excess(record, SIDES[0]), 0) for record in records))
    own, *rivals = (np.array([record[side.name]["seconds"] for record in records]) for side in SIDES)
    cells = [title, rows, str(len(records)), *(f"{share:.2%}" for share in excesses)]
    cells.append(f"{1e3 * own.min():.1f}–{1e3 * own.max():.1f} ms")
    cells += [f"{np.median(rival / own):.1f}× ({(rival / own).min():.1f}×)" for rival in rivals]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.exit(main())
