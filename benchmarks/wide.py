"""Every space, objective and method at one size, to find what is slow. It has no peers and no targets.

    python -m benchmarks.wide ROWS K [K ...] [--spaces NAME ...] [--methods NAME ...] [--limit SECONDS]

A cell is seconds, compilation aside. A `+` marks a run that the limit cut short.
"""

import argparse
import math
import time
import warnings

import numpy as np

import foci
from benchmarks import inputs
from foci.kernels.compile import seconds_compiling

LARGEST_MATRIX = 20_000

SPACES = {
    "plane": lambda n: foci.Vectors(inputs.blobs(n, 2, np.float64)),
    "noise": lambda n: foci.Vectors(inputs.uniform(n, 16)),
    "duplicates": lambda n: foci.Vectors(np.round(inputs.blobs(n, 4))),
    "globe": lambda n: foci.Vectors((inputs.uniform(n, 2, np.float64) - 0.5) * (160, 360), "haversine"),
    "manhattan": lambda n: foci.Vectors(inputs.blobs(n, 8), "manhattan"),
    "sparse": lambda n: foci.Vectors(inputs.documents(min(n, 200_000), 20_000), "cosine"),
    "bits": lambda n: foci.Bits(inputs.fingerprints(n, 1024).packed, "tanimoto", packed=True),
    "matrix": lambda n: foci.Matrix(foci.Vectors(inputs.blobs(n, 4)).distances(np.arange(n))),
    "graph": lambda n: foci.Graph.from_edges(*inputs.grid(math.isqrt(n))),
    "items": lambda n: foci.Items(list(map(tuple, inputs.blobs(n, 3).tolist())), math.dist, is_metric=True),
}


def timed(call, *arguments, **options):
    start = time.perf_counter() - seconds_compiling()
    outcome = call(*arguments, **options)
    seconds = time.perf_counter() - seconds_compiling() - start
    return outcome, f"{seconds:.3f}" + "+" * (getattr(outcome, "stop", "") == "time_limit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("ks", type=int, nargs="+")
    parser.add_argument("--spaces", nargs="+", default=list(SPACES))
    parser.add_argument("--methods", nargs="+", default=["Auto", "Gonzalez", "Lloyd", "Swap"])
    parser.add_argument("--limit", type=float, default=10)
    settings = parser.parse_args()
    warnings.filterwarnings("ignore", "k is")
    columns = ["space", "k", "objective", *settings.methods, "predict", "evaluate"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for name in settings.spaces:
        if name == "matrix" and settings.rows > LARGEST_MATRIX:
            continue
        space = SPACES[name](settings.rows)
        weights = np.random.default_rng(0).lognormal(size=len(space)) if name == "globe" else None
        for k in settings.ks:
            for objective in ("kmeans", "kmedian", "kcenter"):
                options = {"objective": objective, "weights": weights}
                fits = [
                    timed(foci.cluster, space, k, method=getattr(foci, method)(), time_limit=settings.limit, **options)
                    for method in settings.methods
                ]
                result = fits[0][0]
                centers = result.centers if result.center_indices is None else result.center_indices
                fits += [timed(result.predict, space), timed(foci.evaluate, space, centers=centers, **options)]
                print(f"| {name} | {k} | {objective} |", " | ".join(cell for _, cell in fits), "|", flush=True)


if __name__ == "__main__":
    main()
