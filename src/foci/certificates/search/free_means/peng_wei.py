"""Multipliers and floors for one part of the rows, from the semidefinite relaxation of Peng and Wei (2007).

A clustering is a matrix Z = Σ z·zᵀ, with a unit vector z ∝ √w on each free cluster. The relaxation keeps two sets of
its properties: eigenvalues in [0, 1] that add up to at most k; and Z ≥ 0 with Z·√w ≤ √w. ADMM projects on each set in
turn. Its dual variable is the checker's matrix of gains, so every iterate is a witness, converged or not.

Z has low rank, so a step of subspace iteration stands in for each eigendecomposition: O(m²·k) time and O(m²) memory
for m rows. All of it runs in float32, since only the checker has to be right.
"""

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci.kernels.bounds.peng_wei import Iterate, measure_coverage, relax, update_gains

_PENALTY = 2.0  # in mean costs of a cluster
_SPARE_VECTORS = 8
_NEWTON_STEPS, _NEWTON_DAMPING = 2, 0.6
_NEWTON_TRUST = 0.3  # share of a multiplier
_SEED_TRIALS = 8
_NO_FLOOR = np.finfo(np.float16).min


class Relaxation:
    def __init__(self, squares: Floats, weights: Floats, caps: Floats, n_free: int) -> None:
        self._n_free, self._caps = n_free, caps
        rng = np.random.default_rng(0)
        labels, nearest = _rough_clustering(squares, weights, caps, n_free, rng)
        self.rough_cost = float(weights @ nearest)
        """The cost of a clustering that sets the units. If it is 0 there is nothing to prove, and no step to take."""
        if not self.rough_cost:
            return
        cluster_weights = np.bincount(labels, weights)
        cluster_cost = self.rough_cost / np.count_nonzero(cluster_weights)
        self.scale = _PENALTY * cluster_cost
        self._multiplier_unit = 2 * self.scale / weights.mean()

        roots = np.sqrt(np.maximum(weights / weights.mean(), 1e-12)).astype(np.float32)
        members = (labels[:, None] == np.arange(n_free)) * roots[:, None]
        members /= np.maximum(np.linalg.norm(members, axis=0), 1e-12)
        primal = members @ members.T
        self._scaled_caps = self._in_units(caps)
        self._state = state = Iterate(
            squares=self._in_units(squares),
            roots=roots,
            multipliers=self._in_units(np.minimum(nearest + cluster_cost / cluster_weights[labels], caps)),
            gains=np.empty_like(primal),
            shifted=np.empty_like(primal),
            target=np.zeros_like(primal),
            coverage=np.empty_like(roots),
            slopes=np.empty_like(roots),
        )
        update_gains(state)
        np.add(state.gains, primal, out=state.shifted)
        extra = rng.standard_normal((len(roots), n_free + _SPARE_VECTORS), np.float32)
        self._vectors = np.hstack([members, state.shifted @ extra])

    def step(self) -> None:
        self._project_eigenvalues()
        self._project_entries()

    def estimate(self) -> float:
        """The bound so far, if the subspace in hand held the leading eigenvectors."""
        state, vectors = self._state, self._vectors
        leading = np.linalg.eigvalsh(vectors.T @ (state.gains @ vectors))[-self._n_free :]
        total = 2 * np.square(state.roots, dtype=np.float64) @ state.multipliers
        return self.scale * float(total - leading.clip(0).sum())

    def multipliers(self) -> Floats:
        return np.minimum(self._state.multipliers.astype(np.float64) * self._multiplier_unit, self._caps)

    def floors(self) -> Array:
        """The gains below the diagonal, in units of `scale`. Pairs that Z joins need none, and are spared rounding."""
        below_diagonal = np.tri(len(self._caps), k=-1, dtype=bool)
        gains = self._state.gains[below_diagonal]
        joined = self._state.shifted[below_diagonal] > gains
        return np.where(joined, _NO_FLOOR, gains.clip(_NO_FLOOR, -_NO_FLOOR)).astype(np.float16)

    def _in_units(self, squares: Floats) -> Array:
        return (np.minimum(squares, 1e20 * self._multiplier_unit) / self._multiplier_unit).astype(np.float32)

    def _project_eigenvalues(self) -> None:
        shifted, vectors = self._state.shifted, self._vectors
        basis = np.linalg.qr(np.hstack([vectors, shifted @ vectors]))[0]
        values, rotation = np.linalg.eigh(basis.T @ (shifted @ basis))
        shares = _capped_shares(values[::-1], self._n_free)
        rank = int(np.count_nonzero(shares))
        self._vectors = basis @ rotation[:, ::-1][:, : max(rank, self._n_free) + _SPARE_VECTORS]
        used = self._vectors[:, :rank]
        np.matmul(used * shares[:rank], used.T, out=self._state.target)

    def _project_entries(self) -> None:
        """Damped Newton steps move the multipliers toward covering each point once, or to their caps."""
        state = self._state
        relax(state)
        for _ in range(_NEWTON_STEPS):
            measure_coverage(state)
            newton = _NEWTON_DAMPING * (1 - state.coverage / state.roots) / np.maximum(state.slopes, state.roots**2)
            trusted = np.clip(newton, -_NEWTON_TRUST * state.multipliers, _NEWTON_TRUST * state.multipliers)
            np.minimum(state.multipliers + trusted, self._scaled_caps, out=state.multipliers)
        update_gains(state)


def _capped_shares(values: Array, total: int) -> Array:
    """The nearest numbers in [0, 1] that add up to at most `total`."""
    corners = np.sort(np.concatenate([values, values - 1]))
    sums = np.clip(values - corners[:, None], 0, 1).sum(axis=1)
    threshold = max(0.0, float(np.interp(-total, -sums, corners)))
    return np.clip(values - threshold, 0, 1)


def _rough_clustering(
    squares: Floats, weights: Floats, caps: Floats, n_free: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Greedy k-means++ and two of Lloyd's steps: labels (n_free for a fixed centre) and squared distances."""
    labels, nearest = np.full(len(weights), n_free), np.minimum(caps, 2 * squares.max())
    for label in range(n_free):
        costs = np.cumsum(weights * nearest)
        trials = np.searchsorted(costs, rng.random(_SEED_TRIALS) * costs[-1])
        seed = trials[(np.minimum(squares[trials], nearest) @ weights).argmin()]
        labels[squares[seed] < nearest] = label
        nearest = np.minimum(nearest, squares[seed])
    for _ in range(2 if nearest.any() else 0):
        members = (labels[:, None] == np.unique(labels[labels < n_free])) * weights[:, None]
        members /= members.sum(axis=0)
        to_members = squares @ members
        to_centers = np.column_stack([to_members - (members * to_members).sum(axis=0) / 2, caps]).clip(0)
        labels, nearest = to_centers.argmin(axis=1), to_centers.min(axis=1)
        labels[labels == members.shape[1]] = n_free
    return labels, nearest
