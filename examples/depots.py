"""Add five depots to three existing ones on a road network, so that demand travels least.

    python examples/depots.py [ROADS.csv]

The file has a header, then source, target and length, with junctions as numbers. Without one, the roads are a grid.
"""

import sys

import numpy as np

import foci

rng = np.random.default_rng(0)
if len(sys.argv) > 1:
    sources, targets, lengths = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, unpack=True)
    roads = foci.Graph.from_edges(sources.astype(int), targets.astype(int), lengths)
else:
    grid = np.arange(2500).reshape(50, 50)
    sources, targets = np.append(grid[:, :-1], grid[:-1]), np.append(grid[:, 1:], grid[1:])
    roads = foci.Graph.from_edges(sources, targets, rng.uniform(1, 3, len(sources)))

demand = rng.poisson(2, len(roads))
existing = roads.index_of([120, 1400, 2300])
anywhere = np.arange(len(roads))  # by default a junction without demand is no candidate

today = foci.evaluate(roads, centers=existing, weights=demand, candidates=anywhere)
plan = foci.cluster(roads, 8, weights=demand, fixed=existing, candidates=anywhere)
print(plan)
print(f"New depots at junctions {plan.center_ids[3:].tolist()} save {1 - plan.cost / today.cost:.0%} of the travel.")
print(plan.certify(time_limit=2))
