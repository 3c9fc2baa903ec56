"""What a clustering call returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints, Labels
from foci._support.checks import check_count
from foci.methods.base import Guarantee
from foci.problem.posing import Posed
from foci.problem.schema import Schema
from foci.results import wording
from foci.results.centers import HeldCenters
from foci.results.in_blocks import NewBlocks
from foci.results.pairwise import cheapest, loads_as_distances, loads_by_cluster
from foci.results.profiles import profile
from foci.results.rows import BlockRows, HeldRows
from foci.spaces.as_space import as_space
from foci.spaces.base import Predictor, Space
from foci.spaces.inputs.large import is_large, not_in_blocks
from foci.spaces.inputs.names import listing
from foci.spaces.matrix import Matrix
from foci.spaces.objectives import Objective
from foci.spaces.pairs import cost_of_labels
from foci.spaces.rows import RowSpace
from foci.spaces.separation import separation

if TYPE_CHECKING:
    from foci._support.archive import FilePath
    from foci.certificates.certificate import Certificate
    from foci.problem.statement import Statement

# To recognise its data, a result measures so many rows again, and allows this relative difference.
_RECHECKED_ROWS = 64
_RECHECK_ERROR = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A clustering, its cost, and what is known of how good it is.

    Under an objective without centres, `centers`, `center_indices`, `center_ids` and `separation` are None. The
    distance from a row to a cluster is then that to its farthest member under "diameter", the mean under "minsum", and
    the root mean square under "minsum_squared".

    Example:
        >>> result = foci.cluster([0, 1, 2, 10, 11, 12], 2, "kmedian")
        >>> result.labels.tolist(), result.center_indices.tolist(), result.cost
        ([0, 0, 0, 1, 1, 1], [1, 4], 4.0)
    """

    cost: float
    center_indices: Ints | None
    center_ids: Array | None
    n_fixed: int
    unit: str | None
    stop: str
    """Why it ended: one of `wording.STOPS`."""
    guarantee: Guarantee | None
    _objective: Objective
    _solution: Centers
    """Site numbers or coordinates; without centres, the labels of the rows of positive weight."""
    _centers: HeldCenters
    _rows: HeldRows | BlockRows
    _schema: Schema
    _posed: Posed | None = None
    """The problem with its data. None for data in blocks, and once the result has been saved or pickled."""
    plan: tuple[str, ...] = ()
    """The stages that ran, in words."""

    @property
    def labels(self) -> Labels:
        """Each row's cluster. It is -1 only for a row of weight 0 that reaches no centre."""
        return self._rows.labels

    @property
    def distances(self) -> Floats:
        """From each row to its centre, never squared."""
        return self._rows.distances

    @property
    def sizes(self) -> Ints:
        """The number of rows in each cluster."""
        return self._rows.sizes

    @property
    def centers(self) -> Any:
        """float64 if free; else the data's own rows; None without coordinates."""
        return self._centers.shown

    @property
    def objective(self) -> str:
        return self._objective.name

    @property
    def metric(self) -> str:
        return self._schema.metric

    @property
    def k(self) -> int:
        return len(self._solution) if self.has_centers else len(self.sizes)

    @property
    def has_centers(self) -> bool:
        """False under an objective that is costed by pairs."""
        return not self._objective.is_pairwise

    @cached_property
    def separation(self) -> float | None:
        """The least distance between two centres; None if sites have no distances between them."""
        if not self.has_centers:
            return None
        if self._posed:
            return separation(self._posed.data, self._solution)
        is_free = self.center_indices is None
        return separation(self._schema.read(self.centers), self._solution if is_free else np.arange(self.k))

    @property
    def certificate(self) -> Certificate | None:
        """The best that `certify` has found so far."""
        return vars(self).get("_certificate")

    def table(self) -> dict[Any, Array]:
        """One row for each cluster.

        Returns:
            Columns for `pandas.DataFrame` or `polars.DataFrame`: cluster, center (its name, or its coordinates as a
            list), rows, weight, cost and radius. If the data's columns have names, the centres' own values follow under
            those. An objective without centres has no center and no radius.

        Example:
            >>> foci.cluster([0, 1, 2, 10, 14], 2).table()["radius"].tolist()
            [1.0, 2.0]
        """
        totals = self._rows.totals
        clusters = {"cluster": np.arange(self.k)}
        amounts = {"rows": self.sizes, "weight": totals.weights.copy(), "cost": totals.costs.copy()}
        if not self.has_centers:
            return clusters | amounts
        center = self._centers.listed() if self.center_ids is None else self.center_ids
        table = {**clusters, "center": center, **amounts, "radius": totals.radii.copy()}
        features = self._schema.named_columns(self._centers.rows)
        return table | {f"{name} (center)" if name in table else name: column for name, column in features.items()}

    def profile(self, top: int = 5, *, data: Any = None) -> dict[str, Array]:
        """For each cluster, the columns that set it apart, most telling first.

        Args:
            top: How many columns to give for each cluster.
            data: The clustered data, if the result was saved. A matrix, a graph or items have no columns: for them,
                give a table with a row for each point.

        Returns:
            Columns as in `table()`: cluster, column, for categories the level, the cluster's mean or share, that of all
            rows (overall), and their difference in standard deviations (effect). Bits, categories and sparse columns
            are ranked by the plain difference.

        Example:
            >>> profile = foci.cluster([[0, 5], [0, 6], [9, 5], [9, 6]], 2).profile(top=1)
            >>> profile["column"].tolist(), profile["overall"].tolist()
            ([0, 0], [4.5, 4.5])
        """
        weights = self._all_weights
        space, schema = self._described(data)
        return profile(space, schema, self.labels, weights, self.k, check_count("top", top))

    def predict(self, new: Any, *, data: Any = None) -> Labels:
        """The nearest centre of each new point; without centres, the cluster where it would add least to the cost.

        Args:
            new: Points in the data's form. For a graph, a list of nodes.
            data: The clustered data. A saved result needs it for a graph, for items, and if it has no centres.

        Returns:
            A label for each point; for a Dask collection, as a Dask array.

        Example:
            >>> foci.cluster([0, 1, 10, 11], 2).predict([2, 9]).tolist()
            [0, 1]
        """
        predictor = self._predictor_on(data) if self.has_centers else None
        if _has_no_rows(new):
            return np.empty(0, np.int32)
        if predictor is None:
            labels = cheapest(self._loads(new, data))[0]
        elif is_large(new) and self._schema.has_coordinates:
            return NewBlocks(predictor, self._schema, new).labels()
        else:
            labels = predictor.space_of(new).labels(predictor.centers)
        if labels.min() < 0:
            goal = "centre" if self.has_centers else "cluster"
            raise ValueError(f"No {goal} can be reached from row {listing(np.flatnonzero(labels < 0))}.")
        return labels

    def transform(self, new: Any, *, data: Any = None) -> Floats:
        """The distance from each new point to every centre or, without centres, to every cluster.

        Args:
            new, data: As in `predict`.

        Returns:
            A row for each point, and a column for each cluster.

        Example:
            >>> foci.cluster([0, 1, 10, 11], 2).transform([2]).tolist()
            [[1.5, 8.5]]
        """
        predictor = self._predictor_on(data) if self.has_centers else None
        if _has_no_rows(new):
            return np.empty((0, self.k))
        if predictor is None:
            loads = np.column_stack(list(self._loads(new, data)))
            return loads_as_distances(self._objective, loads, self._rows.totals.weights)
        return predictor.space_of(new).distances(predictor.centers)

    def certify(self, time_limit: float | None = None, *, data: Any = None, threads: int | None = None) -> Certificate:
        """Prove a lower bound on the cost of any clustering of this problem, and so on how much could be gained.

        Args:
            time_limit: About the most seconds to take, 10 by default. It stops sooner once the bound stops rising.
            data: The clustered data, if the result was saved or pickled.
            threads: By default, the processors that this process may use.

        Returns:
            A `Certificate`. The result keeps the best so far as its `certificate`.

        Example:
            >>> foci.cluster([0, 1, 2, 10, 11, 12], 2, "kmedian").certify().optimal
            True
        """
        from foci.certificates.certifying import certify, pose_result_again

        if isinstance(self._rows, BlockRows):
            raise not_in_blocks("A certificate")
        posed = self._posed
        if posed is None or data is not None:
            # Given labels need not be the nearest centres.
            least = 0.0 if self.stop == "given" else self.cost
            data = self._read_again(data)
            posed = pose_result_again(self._statement, data, self._rows.given_weights, self._solution, least, self.cost)
        certificate = certify(posed, self._statement, self._solution, self.cost, time_limit, threads)
        if self.certificate is None or certificate.lower_bound > self.certificate.lower_bound:
            self._remember(_certificate=certificate)
        return certificate

    def save(self, path: FilePath) -> None:
        """Write one file, which `foci.load` reads: the result and its certificate, without the data.

        Args:
            path: The file's name. An earlier file is replaced only once the new one is whole.

        Example:
            >>> import tempfile
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     foci.cluster([0, 1, 10, 11], 2).save(f"{folder}/fit.foci")
        """
        from foci._support import archive
        from foci.results.saving import stored

        archive.write(path, stored(self, for_pickle=False))

    def __reduce__(self) -> tuple[Any, ...]:
        from foci._support import archive
        from foci.results.saving import stored

        return archive.for_pickle(stored(self, for_pickle=True))

    def __repr__(self) -> str:
        return wording.as_text(self)

    def _repr_html_(self) -> str:
        return wording.as_html(self)

    def _remember(self, **known: Any) -> None:
        """Set the certificate, or cached properties that cannot be worked out without the data."""
        vars(self).update(known)

    @property
    def _all_weights(self) -> Floats:
        return self._rows.weights

    @cached_property
    def _statement(self) -> Statement:
        from foci.certificates.certifying import statement_of

        assert self._posed is not None
        return statement_of(self._posed, self._solution)

    # Measuring new points

    @cached_property
    def _predictor(self) -> Predictor | None:
        predictor = self._schema.predictor(self._solution, self._centers.rows)
        if predictor is None and self._posed:
            return self._posed.data.predictor(self._solution)
        return predictor

    def _predictor_on(self, data: Any) -> Predictor:
        kind = self._schema.kind
        if kind in ("graph", "items") and data is not None:
            return self._space(data).predictor(self._solution)
        if self._predictor is None:
            raise ValueError(f"This result no longer has its {kind}. Pass the foci.{kind.title()} as data=.")
        return self._predictor

    def _loads(self, new: Any, data: Any) -> Iterator[Floats]:
        space, weights = self._space(data), self._all_weights
        rows = np.flatnonzero(weights)
        read = self._schema.read if self._schema.has_coordinates else space.predictor(rows[:1]).read
        return loads_by_cluster(space, rows, self._objective, weights, self.labels, read(new))

    # Getting at the clustered data

    def _described(self, data: Any) -> tuple[RowSpace, Schema]:
        """The points as rows with columns, and what those columns are."""
        space = None
        if self._schema.has_coordinates:
            space = self._space(data)
        elif data is not None:
            space = as_space(data)
        if not isinstance(space, RowSpace):
            raise ValueError("These points have no columns. Pass data=, a table with a row for each point.")
        if len(space) != len(self._rows):
            raise ValueError(f"`data` has {len(space):,} rows, but {len(self._rows):,} were clustered.")
        return space, self._schema if self._schema.has_coordinates else Schema.of(space)

    def _space(self, data: Any) -> Space:
        """The clustered points with the problem's sites: those that the result still has, or else `data`."""
        from foci.certificates.certifying import space_again

        if isinstance(self._rows, BlockRows):
            raise not_in_blocks("A profile or a plot of the points")
        if data is None and self._posed is not None:
            return self._posed.data
        space = space_again(self._statement, self._read_again(data))
        if not self._was_clustered(space):
            raise ValueError("This is not the data that was clustered. Give the same rows, in the same order.")
        return space

    def _read_again(self, data: Any) -> Any:
        if data is None:
            raise ValueError("This result no longer has its data. Pass it as data=.")
        if self._schema.order and not isinstance(data, Space) and np.ndim(data) == 1:
            return Matrix(data, order=self._schema.order)
        return self._schema.read(data) if self._schema.has_coordinates else data

    def _was_clustered(self, space: Space) -> bool:
        if not self.has_centers:
            rows = np.flatnonzero(self._all_weights)
            cost = cost_of_labels(space.take(rows), self._objective, self._all_weights[rows], self.labels[rows])
            return bool(np.isclose(cost, self.cost, rtol=_RECHECK_ERROR, atol=0))
        rows = np.unique(np.linspace(0, len(space) - 1, _RECHECKED_ROWS).astype(np.int64))
        found = space.distances(self._solution, rows)[np.arange(len(rows)), self.labels[rows]]
        return bool(np.allclose(found, self.distances[rows], rtol=_RECHECK_ERROR, atol=0))


def _has_no_rows(new: Any) -> bool:
    """A space cannot be empty, so there is nothing to read such rows into."""
    if isinstance(new, dict):
        return bool(new) and all(map(_has_no_rows, new.values()))
    if isinstance(new, list | tuple | range):
        return not new
    return not is_large(new) and getattr(new, "shape", ())[:1] == (0,)
