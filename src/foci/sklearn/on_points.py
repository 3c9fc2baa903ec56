"""The estimators whose centres are rows of the data, under any distance."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_non_negative

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.methods.base import Method
from foci.methods.centers.medoids import cluster_costs
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import Lloyd
from foci.methods.swap.search import Swap
from foci.problem.posing import Posed
from foci.results.result import Result
from foci.sklearn.base import Estimator, float_type, random_start, whole_from
from foci.sklearn.metrics import all_distances, learned_settings, native_space
from foci.spaces.base import Space
from foci.spaces.items import Items
from foci.spaces.matrix import Matrix


class _OnPoints(Estimator):
    _parameter_constraints: ClassVar = {**Estimator._parameter_constraints, "metric": [str, callable]}
    _candidates = "points"
    _indices_name: ClassVar[str]

    def _fitting_space(self, X: Any) -> Space:
        self._unit = 1.0
        self._settings = learned_settings(X, self.metric)
        if native := native_space(X, self.metric):
            space, self._unit = native
            return space
        assert_all_finite(X, input_name="X")
        if callable(self.metric):
            return Items(list(X), self.metric)
        if self.metric != "precomputed":
            return Matrix(all_distances(X, self.metric, self._settings))
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed matrix of distances must be square, but has shape {X.shape}.")
        return Matrix(self._stored(X))

    def _stored(self, X: Any) -> Array:
        X = check_array(X, dtype="numeric")
        check_non_negative(X, f"{type(self).__name__} as precomputed distances")
        return X

    def _keep_centers(self, X: Any, result: Result, order: Array) -> None:
        assert result.center_indices is not None
        indices = result.center_indices[order]
        setattr(self, self._indices_name, indices)
        self.cluster_centers_ = None if self.metric == "precomputed" else X[indices].astype(float_type(X))

    def _native(self, X: Any) -> tuple[Space, Ints, float] | None:
        """The rows with the centres as their sites, those sites' numbers, and the unit."""
        if self.metric == "precomputed":
            return None
        of_rows = native_space(X, self.metric)
        of_centers = of_rows and native_space(self.cluster_centers_, self.metric)
        if not (of_rows and of_centers):
            return None
        (space, unit), (sites, _) = of_rows, of_centers
        return space.with_sites(sites), np.arange(len(sites)), unit

    def _distances(self, X: Any) -> Floats:
        if native := self._native(X):
            space, centers, unit = native
            return space.distances(centers) * unit
        if self.metric == "precomputed":
            return self._stored(X)[:, getattr(self, self._indices_name)]
        return pairwise_distances(X, self.cluster_centers_, metric=self.metric, **self._settings)

    def _nearest(self, X: Any, with_distances: bool) -> tuple[Labels, Floats | None]:
        if native := self._native(X):
            space, centers, unit = native
            labels, distances = space.nearest(centers)
            return labels[:, 0], distances[:, 0] * unit
        distances = self._distances(X)
        return distances.argmin(axis=1).astype(np.int32), distances.min(axis=1)


class KMedoids(_OnPoints):
    """k-medoids, in place of `sklearn_extra.cluster.KMedoids`.

    By default it runs `foci.Auto(effort)`. Setting any of `method`, `init` and `max_iter` runs the classic way:
    "alternate" is `foci.Lloyd`, and "pam" is `foci.Swap`. A row of weight 0 is never a medoid.

    Args:
        n_clusters, method, init, max_iter, random_state: As in scikit-learn-extra.
        metric: Any that `pairwise_distances` takes.
        effort, n_jobs: As in `KMeans`.

    Attributes:
        cluster_centers_, medoid_indices_, labels_, inertia_, n_iter_: As in scikit-learn-extra.
        result_: The `foci.Result`, in foci's own units.

    Example:
        >>> foci.sklearn.KMedoids(2, random_state=0).fit([[0], [1], [5], [20]]).medoid_indices_.tolist()
        [1, 3]
    """

    _parameter_constraints: ClassVar = {
        **_OnPoints._parameter_constraints,
        "method": [StrOptions({"alternate", "pam"}), None],
        "init": [StrOptions({"random", "heuristic", "k-medoids++", "build"}), "array-like", None],
        "max_iter": [whole_from(0), None],
    }
    _objective = "kmedian"
    _indices_name = "medoid_indices_"
    _classic_options = ("method", "init", "max_iter")

    def __init__(
        self,
        n_clusters: int = 8,
        metric: Any = "euclidean",
        method: str | None = None,
        init: Any = None,
        max_iter: int | None = None,
        random_state: Any = None,
        *,
        effort: float = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.method = method
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self.effort = effort
        self.n_jobs = n_jobs

    def _classic_runs(self, X: Any, posed: Posed, random_state: Any) -> Iterator[tuple[Method, Any]]:
        method: Method = Lloyd() if self.max_iter is None else Lloyd(self.max_iter)
        if self.method == "pam" and self.max_iter != 0:
            method = Swap()
            if (self.max_iter or np.inf) < Lloyd.max_iter:
                message = f'method="pam" swaps until no swap helps, so max_iter={self.max_iter} does not stop it.'
                warnings.warn(message, UserWarning, stacklevel=3)
        yield method, self._start(X, posed, random_state)

    def _start(self, X: Any, posed: Posed, random_state: Any) -> Ints | None:
        problem = posed.problem
        if self.init is None or isinstance(self.init, str):
            if self.init == "heuristic":
                totals = cluster_costs(problem, np.arange(len(problem.space)), problem.sites)
                return problem.sites[np.argsort(totals, kind="stable")[: problem.k]]
            return random_start(posed, random_state) if self.init == "random" else None
        rows = check_array(self.init)
        if rows.shape != (self.n_clusters, X.shape[1]):
            raise ValueError(f"`init` has shape {rows.shape}, not (n_clusters, n_features).")
        return np.array(list(dict.fromkeys(pairwise_distances_argmin(rows, X).tolist())))


class KCenter(_OnPoints):
    """Rows as centres, chosen to minimise the largest distance from any row to its nearest centre.

    By default it runs `foci.Auto(effort)`. A weight says only whether a row counts.

    Args:
        method: "gonzalez" picks farthest-first, which makes a diverse subset.
        n_clusters, metric, random_state, effort, n_jobs: As in `KMedoids`.

    Attributes:
        cluster_centers_, center_indices_, labels_, n_iter_, result_: As in `KMedoids`.
        radius_, inertia_: Both the largest distance.

    Example:
        >>> foci.sklearn.KCenter(2, random_state=0).fit([[0], [1], [5], [20]]).radius_
        4.0
    """

    _parameter_constraints: ClassVar = {**_OnPoints._parameter_constraints, "method": [StrOptions({"gonzalez"}), None]}
    _objective = "kcenter"
    _indices_name = "center_indices_"
    _classic_options = ("method",)

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Any = "euclidean",
        method: str | None = None,
        random_state: Any = None,
        effort: float = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.method = method
        self.random_state = random_state
        self.effort = effort
        self.n_jobs = n_jobs

    def _classic_runs(self, X: Any, posed: Posed, random_state: Any) -> Iterator[tuple[Method, Any]]:
        yield Gonzalez(), None

    @property
    def radius_(self) -> float:
        return self.inertia_
