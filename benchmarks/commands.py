"""What the benchmark commands share: their common options, a timer, and the peers' environment."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from benchmarks.sides import ROOT

REQUIREMENTS = Path(__file__).with_name("peers.txt")
FLSPP = "flspp==0.1.9"  # it runs under NumPy 2, though it asks for NumPy 1, so its own requirements are not installed

_COMMON: dict[str, dict[str, Any]] = {
    "filters": {"nargs": "*", "help": "run the rows whose names contain any of these (default: all)"},
    "--list": {"action": "store_true", "help": "name the rows, and run nothing"},
    "--data": {"type": Path, "default": os.getenv("FOCI_DATA", "data"), "help": "the public data's folder"},
    "--log": {"type": Path, "help": "append the figures to this file, and skip the rows that it has"},
    "--peers": {"type": Path, "default": ROOT / ".venv-peers", "help": "the peers' virtual environment"},
}


def parser_for(module: str, description: str | None, *common: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    for name in common:
        parser.add_argument(name, **_COMMON[name])
    return parser


def parse_with_optima(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_args()
    if not (options.data / "optima.csv").exists():
        parser.error(f"{options.data} has no optima.csv; benchmarks/README.md lists the files for --data")
    return options


def is_chosen(name: str, filters: list[str]) -> bool:
    return not filters or any(text in name for text in filters)


def timed(fit: Callable[..., Any], seeds: int) -> tuple[float, list[Any]]:
    """The median seconds and the results. A fit is repeated if it had to compile or load a kernel."""
    from foci._support.compile_clock import seconds_compiling

    times, results = [], []
    while len(results) < seeds:
        compiled, start = seconds_compiling(), perf_counter()
        result, seconds = fit(seed=len(results)), perf_counter() - start
        if seconds_compiling() - compiled <= 0.02 * seconds:
            times.append(seconds)
            results.append(result)
    return median(times), results


def install_peers(environment: Path) -> None:
    """Create the peers' environment, or bring it up to date with peers.txt."""
    installed = environment / REQUIREMENTS.name
    if installed.exists() and installed.read_bytes() == REQUIREMENTS.read_bytes():
        return
    print(f"Installing the peers in {environment}", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    install = [environment / "bin/python", "-m", "pip", "install", "--quiet"]
    subprocess.run([*install, "--requirement", REQUIREMENTS], stdout=sys.stderr, check=True)
    subprocess.run([*install, "--no-deps", FLSPP], stdout=sys.stderr, check=True)
    installed.write_bytes(REQUIREMENTS.read_bytes())
