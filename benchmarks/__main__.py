"""Time foci beside each peer, and print the figures and targets as a Markdown table."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks import interfaces, report
from benchmarks.commands import install_peers, is_chosen, parser_for
from benchmarks.costs import cost
from benchmarks.rows import ROWS as METHOD_ROWS
from benchmarks.rows import Row
from benchmarks.sides import Side, Work

ROWS = [*METHOD_ROWS, *interfaces.ROWS]


def main() -> int:
    parser = parser_for("benchmarks", __doc__, "filters", "--list", "--data", "--peers")
    parser.add_argument("--seeds", type=int, default=5, help="seeds for each side (default: 5; some rows take fewer)")
    parser.add_argument("--only", choices=["foci", "peers"], help="run one side; targets that need both are not judged")
    parser.add_argument("--json", action="store_true", help="print one JSON object a row, in place of the table")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    if unknown := [text for text in options.filters if not any(text in row.name for row in ROWS)]:
        parser.error(f"no row's name contains {unknown[0]!r}; --list names them")
    rows = [row for row in ROWS if is_chosen(row.name, options.filters)]
    if options.list:
        print(*(row.name for row in rows), sep="\n")
        return 0

    if options.only != "foci" and any(side.is_peer for row in rows for side in row.peers):
        install_peers(options.peers)
    if not options.json:
        print(report.HEADER, flush=True)
    failed = False
    for row in rows:
        try:
            work = Work(row.load(options.data), row.k, row.objective, row.metric)
        except (FileNotFoundError, ModuleNotFoundError) as error:
            print(f"{row.name}: skipped, see benchmarks/README.md: {error}", file=sys.stderr)
            continue
        try:
            record = compare(row, work, options)
        except subprocess.CalledProcessError as error:
            print(f"{row.name}: a side failed, with exit status {error.returncode}", file=sys.stderr)
            failed = True
            continue
        print(json.dumps(record) if options.json else report.lines(record), flush=True)
    return int(failed)


def compare(row: Row, work: Work, options: argparse.Namespace) -> dict[str, Any]:
    seeds = min(options.seeds, row.max_seeds or options.seeds)
    peers_python = options.peers.absolute() / "bin/python"
    peers = [measure(side, work, seeds, peers_python) for side in row.peers if options.only != "foci"]
    record = report.judge(row, None, peers)
    for side in row.ours if options.only != "peers" else []:
        record = report.judge(row, measure(side, work, seeds, peers_python), peers)
        if "cost_ratio" not in record["missed"]:
            break
    return record


def measure(side: Side, work: Work, seeds: int, peers_python: Path) -> report.Figures:
    run = side.measure(work, seeds, peers_python if side.is_peer else Path(sys.executable))
    answers = [answer for answer in run.answers if answer is not None]
    distinct = {answer.tobytes(): answer for answer in answers}
    costs = {key: cost(work, answer) for key, answer in distinct.items()}
    return report.Figures(
        side=f"{side.name} ({', '.join(run.notes)})" if run.notes else side.name,
        seeds=seeds,
        seconds=median(run.seconds),
        megabytes=run.peak_bytes / 1e6,
        cost=fmean(costs[answer.tobytes()] for answer in answers) if answers else None,
        calls=fmean(run.calls.values()) if run.calls else None,
    )


if __name__ == "__main__":
    sys.exit(main())
