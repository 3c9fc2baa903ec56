"""A square street grid with whole lengths, as an adjacency matrix."""

import numpy as np
from scipy.sparse import csr_array


def streets(side, is_directed):
    """If directed, the two ways along a street differ in length."""
    nodes, rng = np.arange(side * side).reshape(side, side), np.random.default_rng(side)
    tails, heads = np.r_[nodes[:, :-1].ravel(), nodes[:-1].ravel()], np.r_[nodes[:, 1:].ravel(), nodes[1:].ravel()]
    there, back = rng.integers(5, 15, (2, len(tails))) * 1.0
    return csr_array((np.r_[there, back if is_directed else there], (np.r_[tails, heads], np.r_[heads, tails])))
