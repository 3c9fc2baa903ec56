"""What the estimators share: scikit-learn's checks on the way in, and its attributes on the way out."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from foci._support.arrays import Array, Floats, Ints, Labels
from foci._support.budget import Budget
from foci._support.checks import generator
from foci._support.progress import progress_bar
from foci._support.thread_limits import processors
from foci._support.threads import MAX_THREADS, using_threads
from foci.api.clustering import solve_posed
from foci.methods.auto import Auto
from foci.methods.base import Method, Run
from foci.problem.posing import Posed, pose
from foci.results.result import Result
from foci.spaces.base import Space
from foci.spaces.inputs.names import row_names
from foci.spaces.objectives import objective_named

_LEAST_GAIN = 1e-12  # a later run must save this share of the cost, since equal clusterings can differ by rounding


def whole_from(least: int) -> Interval:
    return Interval(Integral, least, None, closed="left")


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator, ABC):
    """A classic option is None until it is set. With none set, `Auto` runs."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_clusters": [whole_from(1)],
        "random_state": ["random_state"],
        "effort": [Interval(Real, 0, None, closed="neither")],
        "n_jobs": [
            Interval(Integral, 1, MAX_THREADS, closed="both"),
            Interval(Integral, None, -1, closed="right"),
            None,
        ],
    }
    _objective: ClassVar[str]
    _candidates: ClassVar[str]
    _classic_options: ClassVar[tuple[str, ...]]
    _unit = 1.0
    """What a distance of 1 in foci is in scikit-learn."""
    verbose: Any = 0
    n_jobs: int | None = None

    @abstractmethod
    def _fitting_space(self, X: Any) -> Space: ...

    @abstractmethod
    def _classic_runs(self, X: Any, posed: Posed, random_state: Any) -> Iterator[tuple[Method, Any]]:
        """The method and start of each run."""

    @abstractmethod
    def _keep_centers(self, X: Any, result: Result, order: Array) -> None: ...

    @abstractmethod
    def _distances(self, X: Any) -> Floats: ...

    @abstractmethod
    def _nearest(self, X: Any, with_distances: bool) -> tuple[Labels, Floats | None]: ...

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X, which may have weights, and return the estimator. `y` is ignored."""
        self._validate_params()
        rows = self._checked(X, reset=True)
        if rows.shape[0] < self.n_clusters:
            raise ValueError(f"n_samples={rows.shape[0]} should be >= n_clusters={self.n_clusters}.")
        classic = [name for name in self._classic_options if not _is_unset(getattr(self, name))]
        if classic and self.effort != 1:
            raise ValueError(
                f"`effort` is for the default search, and `{classic[0]}` asks for the classic one. Drop one."
            )
        random_state = check_random_state(self.random_state)
        best = None
        with using_threads(self._threads()), progress_bar(bool(self.verbose)) as reporter:
            space = self._fitting_space(rows)
            space.ids = space.site_ids = row_names(X, None, len(space))
            if hasattr(self, "feature_names_in_"):
                space.columns = self.feature_names_in_.tolist()
            posed = self._posed(space, None if sample_weight is None else _weights(sample_weight, rows))
            runs = self._classic_runs(rows, posed, random_state) if classic else [(Auto(self.effort), None)]
            for method, start in runs:
                run = Run(generator(random_state), Budget(None, reporter))
                result = solve_posed(posed, method, start, run)
                if self.verbose:
                    print(result)
                if best is None or result.cost < best.cost * (1 - _LEAST_GAIN):
                    best = result
                    self.n_iter_ = max(run.budget.iterations, 1)
        assert best is not None
        self._keep(rows, best)
        return self

    def _posed(self, space: Space, weights: Floats | None) -> Posed:
        """In scikit-learn a row of weight 0 is absent, so it is no candidate either."""
        if self._candidates == "points" and weights is not None and not weights.all():
            present = np.flatnonzero(weights)
            return pose(space, min(self.n_clusters, len(present)), self._objective, candidates=present, weights=weights)
        return pose(space, self.n_clusters, self._objective, candidates=self._candidates, weights=weights)

    def _threads(self) -> int | None:
        """An `n_jobs` of -1 is all the processors, -2 all but one, and so on."""
        if self.n_jobs is None or self.n_jobs > 0:
            return self.n_jobs
        return max(processors() + 1 + self.n_jobs, 1)

    def _keep(self, X: Any, result: Result) -> None:
        if result.k < self.n_clusters:
            message = (
                f"Number of distinct clusters ({result.k}) found smaller than n_clusters ({self.n_clusters}). "
                "Possibly due to duplicate points in X."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.result_ = result
        self.labels_ = result.labels.copy()
        self.inertia_ = result.cost * self._unit**result._objective.power
        self._n_features_out = self.n_clusters
        self._keep_centers(X, result, np.minimum(np.arange(self.n_clusters), result.k - 1))

    def _checked(self, X: Any, reset: bool = False) -> Any:
        """NaN and infinity are left to foci, which names the cell."""
        if not reset:
            check_is_fitted(self, "cluster_centers_")
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype="numeric", ensure_all_finite=False)

    def predict(self, X: Any) -> Labels:
        """The nearest centre of each row."""
        with using_threads(self._threads()):
            return self._nearest(self._checked(X), with_distances=False)[0]

    def transform(self, X: Any) -> Array:
        """The distance from each row to every centre."""
        X = self._checked(X)
        with using_threads(self._threads()):
            return self._distances(X).astype(float_type(X), copy=False)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of serving these rows from the fitted centres."""
        with using_threads(self._threads()):
            distances = self._nearest(self._checked(X), with_distances=True)[1]
        assert distances is not None
        weights = _weights(sample_weight, distances)
        objective = objective_named(self._objective, "euclidean")
        return -objective.total(objective.costs(distances[weights > 0], weights[weights > 0]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = getattr(self, "metric", None) == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def float_type(X: Any) -> type:
    return np.float32 if X.dtype == np.float32 else np.float64


def random_start(posed: Posed, random_state: Any) -> Ints:
    """Distinct rows, drawn by weight."""
    weights = posed.weights
    count = min(posed.problem.k, int(np.count_nonzero(weights)))
    return random_state.choice(len(weights), count, replace=False, p=weights / weights.sum())


def _is_unset(option: Any) -> bool:
    return option is None or (isinstance(option, str) and option == "auto")


def _weights(sample_weight: Any, X: Any) -> Floats:
    return _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
