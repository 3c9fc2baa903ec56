"""Plans rest on the spaces' estimates of work, so these must be the same on every processor."""

import json
import os
import subprocess
import sys

import numpy as np
from scipy.sparse import csr_array

import foci
from foci.spaces.tiled.grid import pair_work_on_grid


def estimates():
    rng = np.random.default_rng(0)
    is_set = rng.random((50, 4000)) < 0.002
    spaces = [
        *(foci.Vectors(rng.random((50, width))) for width in (2, 40, 300)),
        foci.Vectors(rng.random((50, 2)), "haversine"),
        foci.Vectors(csr_array(is_set * 2.0)),
        foci.Bits(csr_array(is_set)),
        foci.Bits(csr_array(rng.random((50, 64)) < 0.5)),
        foci.Matrix(rng.random((50, 20))),
        # Just small enough to need no copy. Padded to vectors of 16, and not of 8, it would be too large.
        foci.Matrix(rng.random(360 * 359 // 2)).for_swaps(),
        foci.Graph.from_edges([0, 1], [1, 2]),
        foci.Items([1, 2], lambda a, b: abs(a - b)),
    ]
    found = [pair_work_on_grid(8)]
    for space in spaces:
        found += [space.pair_work, space.table.row_work if hasattr(space, "table") else None]
        found += [work(k) for work in (space.listing_work, space.scoring_work) for k in (1, 5, 500)]
    return found


def test_a_processor_without_vector_extensions_estimates_the_same():
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    printed = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, check=True).stdout
    assert json.loads(printed) == estimates()


if __name__ == "__main__":
    print(json.dumps(estimates()))
