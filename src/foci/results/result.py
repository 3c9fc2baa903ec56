"""What a clustering call returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints, Labels, read_only
from foci._support.checks import check_count
from foci._support.display import html_summary, number
from foci.methods.base import Guarantee
from foci.problem.posing import Posed
from foci.problem.schema import Schema
from foci.results.profiles import profile
from foci.spaces.as_space import as_space
from foci.spaces.base import Predictor, Space
from foci.spaces.inputs.large import is_large
from foci.spaces.inputs.names import listing
from foci.spaces.matrix import ORDERS, Matrix
from foci.spaces.objectives import Objective
from foci.spaces.rows import RowSpace
from foci.spaces.separation import separation

if TYPE_CHECKING:
    from foci._support.archive import FilePath
    from foci.certificates.certificate import Certificate
    from foci.problem.statement import Statement

STOPS = {
    "done": "the method ran to its end",
    "converged": "the centres stopped moving",
    "stable": "no swap helps",
    "optimal": "it is proved optimal",
    "within_eps": "it is proved within the factor asked for",
    "max_iter": "it reached max_iter",
    "time_limit": "it reached the time limit",
    "given": "the clustering was given",
}
_MOST_SHOWN = 14  # columns in a notebook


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
    _schema: Schema
    _posed: Posed | None = field(default=None)
    plan: tuple[str, ...] = ()
    """The stages that ran, in words."""

    @property
    def objective(self) -> str:
        return self._objective.name

    @property
    def k(self) -> int:
        return len(self._solution)

    @property
    def has_centers(self) -> bool:
        """False under an objective that is costed by pairs."""
        return self._center_rows is not None or self.center_indices is not None

    @cached_property
    def sizes(self) -> Ints:
        return read_only(self._per_cluster(None))

    @cached_property
    def separation(self) -> float | None:
        """The least distance between two centres; None if sites have no distances between them."""
        assert self._posed is not None
        return separation(self._posed.data, self._solution)

    @property
    def _n_rows(self) -> int:
        return len(self.labels)

    def _per_cluster(self, values: Floats | None) -> Array:
        return np.bincount(self.labels + 1, values, self.k + 1)[1:]

    @property
    def _all_weights(self) -> Floats:
        return np.ones(len(self.labels)) if self._weights is None else self._weights

    def _totals(self) -> tuple[Floats, Floats, Floats]:
        """Each cluster's weight, cost and radius."""
        weights, objective = self._all_weights, self._objective
        distances, radius = np.where(weights > 0, self.distances, 0), np.zeros(self.k)
        np.maximum.at(radius, self.labels, distances)
        costs = self._per_cluster(objective.costs(distances, weights)) if objective.is_sum else radius
        return self._per_cluster(weights), costs, radius

    def _mean_and_largest(self) -> tuple[float, float]:
        """Of the distances, by weight."""
        weights = self._all_weights
        distances = self.distances[weights > 0]
        return float(np.average(distances, weights=weights[weights > 0])), float(distances.max())

    def table(self) -> dict[Any, Array]:
        """Columns with one row for each cluster, for `pandas.DataFrame` or `polars.DataFrame`.

        They are cluster, center (its name, or its coordinates as a list), rows, weight, cost and radius. If the data's
        columns have names, the centres' own values follow under those.
        """
        masses, costs, radius = self._totals()
        table = {
            "cluster": np.arange(self.k),
            "center": self._listed_centers() if self.center_ids is None else self.center_ids,
            "rows": self.sizes,
            "weight": masses,
            "cost": costs,
            "radius": radius,
        }
        features = self._schema.named_columns(self._center_rows)
        return table | {f"{name} (center)" if name in table else name: column for name, column in features.items()}

    @property
    def _center_rows(self) -> Any:
        """The centres as rows of the data's width, in the form that is cheapest to have."""
        return self.centers

    def _listed_centers(self) -> Array:
        return np.fromiter(self.centers.tolist(), object)

    def profile(self, top: int = 5, *, data: Any = None) -> dict[str, Array]:
        """For each cluster, the `top` columns that set it apart, most telling first, in the form of `table()`.

        A row has cluster, column, for categories the level, the cluster's mean or share, that of all rows (overall),
        and their difference in standard deviations (effect). Bits, categories and sparse columns are ranked by the
        plain difference. A matrix, a graph or items have no columns: give `data`, a table with a row for each point.
        """
        space, schema = self._described(data)
        return profile(space, schema, self.labels, self._all_weights, self.k, check_count("top", top))

    def _described(self, data: Any) -> tuple[RowSpace, Schema]:
        """The points as rows with columns, and what those columns are."""
        if self._schema.has_coordinates:
            space, schema = self._space(data), self._schema
        elif data is not None:
            schema = Schema.of(space := as_space(data))
        if (data is None and not self._schema.has_coordinates) or not isinstance(space, RowSpace):
            raise ValueError("These points have no columns. Pass data=, a table with a row for each point.")
        if len(space) != len(self.labels):
            raise ValueError(f"`data` has {len(space):,} rows, but {len(self.labels):,} were clustered.")
        return space, schema

    def _space(self, data: Any) -> Space:
        """The clustered points with the problem's sites: those that the result still has, or else `data`."""
        from foci.certificates.certifying import space_again

        if data is None and self._posed is not None:
            return self._posed.data
        space = space_again(self._statement, self._read_again(data))
        if not self._was_clustered(space):
            raise ValueError("This is not the data that was clustered. Give the same rows, in the same order.")
        return space

    def _was_clustered(self, space: Space) -> bool:
        rows = np.unique(np.linspace(0, len(space) - 1, 64).astype(np.int64))
        found = space.distances(self._solution, rows)[np.arange(len(rows)), self.labels[rows]]
        return bool(np.allclose(found, self.distances[rows], rtol=1e-6, atol=0))

    def _read_again(self, data: Any) -> Any:
        if data is None:
            raise ValueError("This result no longer has its data. Pass it as data=.")
        if self._schema.order and not isinstance(data, Space) and np.ndim(data) == 1:
            return Matrix(data, order=self._schema.order)
        return self._schema.read(data) if self._schema.has_coordinates else data

    @cached_property
    def _predictor(self) -> Predictor | None:
        predictor = self._schema.predictor(self._solution, self._center_rows)
        return self._posed.data.predictor(self._solution) if predictor is None and self._posed else predictor

    def _measuring(self, data: Any) -> Predictor:
        if data is None and self._predictor is None:
            kind = self._schema.kind
            raise ValueError(f"This result no longer has its {kind}. Pass the foci.{kind.title()} as data=.")
        if self._predictor is not None and (data is None or self._schema.kind not in ("graph", "items")):
            return self._predictor
        return self._space(data).predictor(self._solution)

    def predict(self, new: Any, *, data: Any = None) -> Labels:
        """The nearest centre of each new point. `new` has the data's form; for a graph it lists nodes."""
        predictor = self._measuring(data)
        if has_no_rows(new):
            return np.empty(0, np.int32)
        if is_large(new) and self._schema.has_coordinates:
            from foci.results.in_blocks import predict_in_blocks

            return predict_in_blocks(predictor, self._schema, new)
        labels = predictor.space_of(new).labels(predictor.centers)
        if labels.min() < 0:
            raise ValueError(f"No centre can be reached from row {listing(np.flatnonzero(labels < 0))}.")
        return labels

    def transform(self, new: Any, *, data: Any = None) -> Floats:
        """The distance from each new point to every centre."""
        predictor = self._measuring(data)
        if has_no_rows(new):
            return np.empty((0, self.k))
        return predictor.space_of(new).distances(predictor.centers)

    @cached_property
    def _statement(self) -> Statement:
        from foci.certificates.certifying import statement_of

        assert self._posed is not None
        return statement_of(self._posed, self._solution)

    def certify(self, time_limit: float | None = None, *, data: Any = None, threads: int | None = None) -> Certificate:
        """A proved lower bound on the cost of any clustering of this problem, and so on how much could be gained.

        It takes at most about `time_limit` seconds (10 by default), and less once the bound stops rising.
        A result that was saved or pickled needs its `data` again. The result keeps the best as its `certificate`.
        """
        from foci.certificates.certifying import certify, pose_result_again

        posed = self._posed
        if posed is None or data is not None:
            # Given labels need not be the nearest centres.
            least = 0.0 if self.stop == "given" else self.cost
            data = self._read_again(data)
            posed = pose_result_again(self._statement, data, self._weights, self._solution, least, self.cost)
        certificate = certify(posed, self._statement, self._solution, self.cost, time_limit, threads)
        if self.certificate is None or certificate.lower_bound > self.certificate.lower_bound:
            vars(self)["_certificate"] = certificate
        return certificate

    @property
    def certificate(self) -> Certificate | None:
        """The best that `certify` has found so far."""
        return vars(self).get("_certificate")

    def save(self, path: FilePath) -> None:
        """Write one file, which `foci.load` reads: the result and its certificate, without the data."""
        from foci.results.saving import save

        save(self, path)

    def __getstate__(self) -> dict[str, Any]:
        predictor = None if self._predictor is None or self._predictor.holds_data else self._predictor
        return {
            **vars(self),
            "_statement": self._statement,
            "separation": self.separation,
            "_posed": None,
            "_predictor": predictor,
        }

    @property
    def _parts_in_words(self) -> str:
        centers = f"with {self.k:,} {'free ' * (self.center_indices is None)}centre{'s' * (self.k != 1)}"
        return centers + f" ({self.n_fixed:,} fixed, {self.k - self.n_fixed:,} new)" * bool(self.n_fixed)

    @property
    def _restriction(self) -> str:
        """A proof speaks only of the candidates, which matters where they are not all the points."""
        statement = self._statement
        if statement.candidates is None or len(statement.candidates) + len(statement.fixed) == statement.n_rows:
            return ""
        return f", with centres {statement.where}"

    def __repr__(self) -> str:
        objective = self._objective
        is_weighted = self._weights is not None and objective.is_sum
        unit = f" {self.unit}{'²' * (objective.power == 2)}{' × weight' * is_weighted}" if self.unit else ""
        lines = [
            f"{objective.title} of {self._n_rows:,} points {self._parts_in_words}, {self.metric} distance",
            f"cost: {number(self.cost, 7)}{unit}, the {'weighted ' * is_weighted}{objective.wording}",
        ]
        if self._schema.order:
            lines.append(f"matrix: condensed in {ORDERS[self._schema.order]}")
        if self.stop != "done":
            lines.append(f"stopped: {STOPS[self.stop]}")
        if self.guarantee and self.guarantee.adds_to(self.certificate):
            lines.append(f"guarantee: {self.guarantee}")
        if self.certificate:
            lines.append(f"proved: {self.certificate.verdict}{self._restriction}")
        return "\n  ".join(lines)

    def _repr_html_(self) -> str:
        table = self.table()
        if self.center_ids is None:
            if self._schema.columns is None and isinstance(self._center_rows, np.ndarray):
                table |= {f"x{column}": values for column, values in enumerate(self.centers.T[:_MOST_SHOWN])}
            table.pop("center", None)
        if self._weights is None:
            del table["weight"]
        return html_summary(repr(self), dict(islice(table.items(), _MOST_SHOWN)))


@dataclass(frozen=True, eq=False, repr=False)
class NarrowResult(Result):
    """Free centres of wide sparse rows. They are held over the columns in use, and made whole only when asked for.

    In `table()` each is a dict from column to value.
    """

    centers: Any = field(init=False, default=cached_property(lambda self: read_only(self._center_rows.toarray())))

    @cached_property
    def _center_rows(self) -> Any:
        assert self._schema.narrowing
        return self._schema.narrowing.widened(self._solution)

    def _listed_centers(self) -> Array:
        rows = self._center_rows
        spans = (slice(start, end) for start, end in pairwise(rows.indptr))
        listed = (dict(zip(rows.indices[span].tolist(), rows.data[span].tolist(), strict=True)) for span in spans)
        return np.fromiter(listed, object)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "centers"}


def has_no_rows(new: Any) -> bool:
    """A space cannot be empty, so there is nothing to read such rows into."""
    if isinstance(new, dict):
        return bool(new) and all(map(has_no_rows, new.values()))
    if isinstance(new, list | tuple | range):
        return not new
    return not is_large(new) and getattr(new, "shape", ())[:1] == (0,)


def new_result(centers: Any, **fields: Any) -> Result:
    """Where the data was narrowed, free `centers` are None: they follow from the solution."""
    if fields["_schema"].narrowing and centers is None:
        return NarrowResult(**fields)
    return Result(centers=centers, **fields)


def assemble(
    posed: Posed, centers: Centers, labels: Labels, distances: Floats, stop: str, guarantee: Guarantee | None = None
) -> Result:
    """The result for these centres, given every row's label and distance."""
    problem, data = posed.problem, posed.data
    counted = distances if posed.rows is None else distances[posed.rows]
    cost = problem.objective.total(problem.objective.costs(counted, problem.weights))
    if not np.isfinite(cost):
        raise ValueError("The cost is too large for float64. Rescale the distances; write inf only for unreachable.")
    schema = Schema.of(data)
    rows = centers if centers.ndim == 2 else data.site_rows(centers)
    if schema.narrowing:
        rows = None if centers.ndim == 2 else schema.narrowing.widened(rows)
    return new_result(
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
        _schema=schema,
        _posed=posed,
    )
