"""How soon the default stops on large inputs: the seconds past `time_limit`, and the longest wait for Ctrl-C."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from math import isqrt
from typing import Any

import numpy as np

import foci
from benchmarks import inputs
from benchmarks.commands import is_chosen, parser_for
from benchmarks.graph_shapes import preferential_attachment
from foci._support.compile_clock import seconds_compiling

MOST_SECONDS = 1
TICK_SECONDS = 0.01
COUNTS = (10, 1000)


def grid(n: int) -> foci.Graph:
    return foci.Graph(inputs.grid(isqrt(n)).adjacency())


def hubs(n: int) -> foci.Graph:
    return preferential_attachment(n, np.random.default_rng(0))[0]


def vectors(n: int) -> np.ndarray:
    return inputs.blobs(n, 8)


RADII: dict[Callable[[int], Any], tuple[float, float]] = {grid: (600, 60), hubs: (8, 6), vectors: (12, 5)}
"""For each shape, one that few centres cover, and one that takes many."""


def problems(shape: Callable[[int], Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for objective, k in product(("kmedian", "kcenter"), COUNTS):
        yield f"{shape.__name__}, {objective}, k={k}", {"k": k, "objective": objective}
    for radius in RADII[shape]:
        yield f"{shape.__name__}, cover, radius={radius}", {"radius": radius}


def now() -> float:
    """Compilation does not count toward a time limit."""
    return time.monotonic() - seconds_compiling()


@contextmanager
def ticking() -> Iterator[list[float]]:
    """The start, the end, and between them each moment at which Python could handle a signal, as it does Ctrl-C."""
    ticks = [now()]
    signal.signal(signal.SIGALRM, lambda *_: ticks.append(now()))
    signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
    try:
        yield ticks
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        ticks.append(now())


def delays(data: Any, asked: dict[str, Any], limit: float) -> tuple[float, float]:
    """The seconds past the limit, and the longest stretch in which no signal was handled."""
    with ticking() as ticks:
        foci.cluster(data, time_limit=limit, **asked)
    return max(ticks[-1] - ticks[0] - limit, 0), float(np.diff(ticks).max())


def main() -> int:
    parser = parser_for("benchmarks.stopping", __doc__, "filters")
    parser.add_argument("--rows", type=int, default=4_000_000, help="rows or nodes (default: 4 million)")
    parser.add_argument("--limits", type=float, nargs="+", default=[1, 3, 6], help="in seconds (default: 1 3 6)")
    options = parser.parse_args()
    columns = ["shape, problem", *(f"past {limit:g} s" for limit in options.limits), "longest wait for Ctrl-C", ""]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    n_missed = 0
    for shape in RADII:
        chosen = {name: asked for name, asked in problems(shape) if is_chosen(name, options.filters)}
        data = shape(options.rows) if chosen else None
        for name, asked in chosen.items():
            overruns, waits = zip(*(delays(data, asked, limit) for limit in options.limits), strict=True)
            figures = [*overruns, max(waits)]
            is_missed = max(figures) > MOST_SECONDS
            n_missed += is_missed
            cells = [name, *(f"{seconds:.2f} s" for seconds in figures), "missed" if is_missed else ""]
            print(f"| {' | '.join(cells)} |", flush=True)
    return int(n_missed > 0)


if __name__ == "__main__":
    sys.exit(main())
