"""What a clustering call returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foci.arrays import Array, Centers, Floats, Ints, Labels, read_only
from foci.objectives import Objective
from foci.posing import Posed, as_space
from foci.spaces.base import Predictor
from foci.spaces.names import listing
from foci.spaces.separation import separation
from foci.theory.guarantees import Guarantee

if TYPE_CHECKING:
    from foci.certificates.certificate import Certificate
    from foci.certificates.statement import Statement

STOPS = {
    "done": "the method ran to its end",
    "converged": "the centres stopped moving",
    "stable": "no swap helps",
    "max_iter": "it reached max_iter",
    "time_limit": "it reached the time limit",
    "given": "the clustering was given",
}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A clustering, its cost, and what is known of how good it is."""

    labels: Labels
    """Each row's cluster. It is -1 only for a row of weight 0 that reaches no centre."""
    distances: Floats
    """From each row to its centre, never squared."""
    cost: float
    centers: Any
    """float64 if free; else the data's own rows; None without coordinates."""
    center_indices: Ints | None
    center_ids: Array | None
    n_fixed: int
    metric: str
    unit: str | None
    stop: str
    """Why it ended: one of `STOPS`."""
    guarantee: Guarantee | None
    _objective: Objective
    _weights: Floats | None
    _solution: Centers
    _posed: Posed | None = field(default=None)

    @property
    def objective(self) -> str:
        return self._objective.name

    @property
    def k(self) -> int:
        return len(self._solution)

    @cached_property
    def sizes(self) -> Ints:
        return read_only(self._per_cluster(None))

    @cached_property
    def separation(self) -> float | None:
        """The least distance between two centres; None if sites have no distances between them."""
        assert self._posed is not None
        return separation(self._posed.data, self._solution)

    def _per_cluster(self, values: Floats | None) -> Array:
        return np.bincount(self.labels + 1, values, self.k + 1)[1:]

    def table(self) -> dict[str, Array]:
        """Columns with one row for each cluster. `pandas.DataFrame(result.table())` makes a frame of it."""
        weights = np.ones(len(self.labels)) if self._weights is None else self._weights
        distances, radius = np.where(weights > 0, self.distances, 0), np.zeros(self.k)
        np.maximum.at(radius, self.labels, distances)
        is_sum = self._objective.is_sum
        return {
            "cluster": np.arange(self.k),
            "center": np.fromiter(self.centers, object, self.k) if self.center_ids is None else self.center_ids,
            "rows": self.sizes,
            "weight": self._per_cluster(weights),
            "cost": self._per_cluster(self._objective.costs(distances, weights)) if is_sum else radius,
            "radius": radius,
        }

    @cached_property
    def _predictor(self) -> Predictor | None:
        return None if self._posed is None else self._posed.data.predictor(self._solution)

    def _measuring(self, data: Any) -> Predictor:
        if data is not None and (self._predictor is None or self._predictor.holds_data):
            return as_space(data).predictor(self._solution)
        if self._predictor is None:
            raise ValueError("This result no longer has its graph. Pass it as data=.")
        return self._predictor

    def predict(self, new: Any, *, data: Any = None) -> Labels:
        """The nearest centre of each new point. `new` has the data's form; for a graph it lists nodes."""
        predictor = self._measuring(data)
        space = predictor.space_of(new)
        labels = space.assign(predictor.centers, self._objective, np.ones(len(space))).labels
        if labels.min() < 0:
            raise ValueError(f"No centre can be reached from row {listing(np.flatnonzero(labels < 0))}.")
        return labels

    def transform(self, new: Any, *, data: Any = None) -> Floats:
        """The distance from each new point to every centre."""
        predictor = self._measuring(data)
        return predictor.space_of(new).distances(predictor.centers)

    @cached_property
    def _statement(self) -> Statement:
        from foci.certifying import statement_of

        assert self._posed is not None
        return statement_of(self._posed, self._solution)

    def certify(self, time_limit: float | None = None, *, data: Any = None, threads: int | None = None) -> Certificate:
        """A proved lower bound on the cost of any clustering of this problem, and so on how much could be gained.

        It takes at most about `time_limit` seconds (10 by default), and less once the bound stops rising.
        A result that was pickled needs its `data` again.
        """
        from foci.certifying import certify, pose_result_again

        posed = self._posed
        if posed is None or data is not None:
            # Given labels need not be the nearest centres.
            least = 0.0 if self.stop == "given" else self.cost
            posed = pose_result_again(self._statement, data, self._weights, self._solution, least, self.cost)
        return certify(posed, self._statement, self._solution, self.cost, time_limit, threads)

    def __getstate__(self) -> dict[str, Any]:
        predictor = None if self._predictor is None or self._predictor.holds_data else self._predictor
        return {
            **vars(self),
            "_statement": self._statement,
            "separation": self.separation,
            "_posed": None,
            "_predictor": predictor,
        }

    def __repr__(self) -> str:
        objective, kind = self._objective, "free " if self.center_indices is None else ""
        centers = f"{self.k:,} {kind}centre{'s' * (self.k != 1)}"
        if self.n_fixed:
            centers += f" ({self.n_fixed:,} fixed, {self.k - self.n_fixed:,} new)"
        is_weighted = self._weights is not None and objective.is_sum
        unit = f" {self.unit}{'²' * (objective.power == 2)}{' × weight' * is_weighted}" if self.unit else ""
        lines = [
            f"{objective.title} of {len(self.labels):,} points with {centers}, {self.metric} distance",
            f"cost: {self.cost:{',.0f' if 1e6 <= self.cost < 1e15 else ',.7g'}}{unit}, the {'weighted ' * is_weighted}{objective.wording}",
            f"stopped: {STOPS[self.stop]}",
        ]
        return "\n  ".join(lines + ([f"guarantee: {self.guarantee}"] if self.guarantee else []))


def assemble(
    posed: Posed, centers: Centers, labels: Labels, distances: Floats, stop: str, guarantee: Guarantee | None = None
) -> Result:
    """The result for these centres, given every row's label and distance."""
    problem, data = posed.problem, posed.data
    counted = distances if posed.rows is None else distances[posed.rows]
    cost = problem.objective.total(problem.objective.costs(counted, problem.weights))
    if not np.isfinite(cost):
        raise ValueError("The cost is too large for float64. Rescale the distances; write inf only for unreachable.")
    rows = centers if centers.ndim == 2 else data.site_rows(centers)
    return Result(
        labels=read_only(labels),
        distances=read_only(distances),
        cost=cost,
        centers=read_only(rows) if isinstance(rows, np.ndarray) else rows,
        center_indices=None if centers.ndim == 2 else read_only(np.minimum(centers, posed.indexed.n_sites)),
        center_ids=None if centers.ndim == 2 else read_only(data.site_names(centers)),
        n_fixed=len(problem.fixed),
        metric=data.metric,
        unit=data.unit,
        stop=stop,
        guarantee=guarantee,
        _objective=problem.objective,
        _weights=posed.weights if posed.is_weighted else None,
        _solution=centers,
        _posed=posed,
    )
