"""Buy 800 molecules that differ from each other and from 200 already owned.

    python examples/diverse_molecules.py [FINGERPRINTS.npz]

The file holds `packed`, fingerprints as `numpy.packbits` lays them. Without one they are random.
"""

import sys

import numpy as np

import foci

rng = np.random.default_rng(0)
if len(sys.argv) > 1:
    packed = np.load(sys.argv[1])["packed"]
else:
    scaffolds = rng.random((300, 1024)) < 0.03
    packed = np.packbits(scaffolds[rng.integers(300, size=10_000)] | (rng.random((10_000, 1024)) < 0.01), axis=1)

library = foci.Bits(packed, "tanimoto", packed=True)
owned = rng.choice(len(library), 200, replace=False)
result = foci.cluster(library, 1000, "kcenter", fixed=owned, method=foci.Gonzalez())
print(result)
print(f"Buy rows {result.center_indices[200:205].tolist()} first, then 795 more.")
print(f"Every molecule then has a similarity of at least {1 - result.cost:.2f} to one in the collection.")
