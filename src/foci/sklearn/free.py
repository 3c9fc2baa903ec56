"""The estimators whose centres lie anywhere."""

import warnings
from collections.abc import Iterator
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_array
from sklearn.utils._param_validation import Interval, StrOptions

from foci._support.arrays import Array, Floats, Labels
from foci.methods.base import Method
from foci.methods.lloyd import Lloyd
from foci.problem.posing import Posed
from foci.results.result import Result
from foci.sklearn.base import Estimator, float_type, random_start, whole_from
from foci.sklearn.metrics import NATIVE_NAMES
from foci.spaces.objectives import objective_named
from foci.spaces.vectors import Vectors

_RANDOM_STARTS = 10  # what scikit-learn takes n_init="auto" to mean, unless the start is k-means++


class _FreeCenters(Estimator):
    _parameter_constraints: ClassVar = {
        **Estimator._parameter_constraints,
        "init": [StrOptions({"k-means++", "random"}), callable, "array-like", None],
        "n_init": [StrOptions({"auto"}), whole_from(1)],
        "max_iter": [whole_from(1), None],
        "tol": [Interval(Real, 0, None, closed="left"), None],
    }
    _candidates = "free"
    _classic_options: ClassVar[tuple[str, ...]] = ("init", "n_init", "max_iter", "tol")

    def _fitting_space(self, X: Any) -> Vectors:
        return Vectors(X, NATIVE_NAMES[getattr(self, "metric", "euclidean")])

    def _classic_runs(self, X: Any, posed: Posed, random_state: Any) -> Iterator[tuple[Method, Any]]:
        method = Lloyd(**{name: getattr(self, name) for name in ("max_iter", "tol") if getattr(self, name) is not None})
        init = "k-means++" if self.init is None else self.init
        if not isinstance(init, str) and not callable(init):
            if self.n_init not in ("auto", 1):
                message = (
                    "Explicit initial center position passed: performing only one init in "
                    f"{type(self).__name__} instead of n_init={self.n_init}."
                )
                warnings.warn(message, RuntimeWarning, stacklevel=3)
            yield method, self._checked_start(init, X)
            return
        n_runs = self.n_init
        if n_runs == "auto":
            n_runs = 1 if init == "k-means++" else _RANDOM_STARTS
        for _ in range(n_runs):
            if callable(init):
                yield method, self._checked_start(init(X, self.n_clusters, random_state=random_state), X)
            else:
                yield method, random_start(posed, random_state) if init == "random" else None

    def _checked_start(self, centers: Any, X: Any) -> Floats:
        centers = check_array(centers, dtype=np.float64)
        for axis, (count, things) in enumerate([(self.n_clusters, "clusters"), (X.shape[1], "features of the data")]):
            if centers.shape[axis] != count:
                raise ValueError(
                    f"The shape of the initial centers {centers.shape} does not match the number of {things} {count}."
                )
        return centers

    def _keep_centers(self, X: Any, result: Result, order: Array) -> None:
        self.cluster_centers_ = result.centers[order].astype(float_type(X))

    def _centers(self) -> Floats:
        """Those of the fit, at full precision, unless the caller has set others."""
        centers = np.asarray(self.cluster_centers_)
        result = getattr(self, "result_", None)
        if result is not None and np.array_equal(centers, result.centers.astype(centers.dtype)):
            return result.centers.copy()
        return check_array(centers, dtype=np.float64, order="C", copy=True)

    def _measured(self, X: Any) -> tuple[Vectors, Floats]:
        space, centers = self._fitting_space(X), self._centers()
        if centers.shape[1] != X.shape[1]:
            raise ValueError(f"X has {X.shape[1]} features, but cluster_centers_ has {centers.shape[1]}.")
        return space, centers

    def _distances(self, X: Any) -> Floats:
        space, centers = self._measured(X)
        return space.distances(centers)

    def _nearest(self, X: Any, with_distances: bool) -> tuple[Labels, Floats | None]:
        space, centers = self._measured(X)
        if not with_distances:
            return space.labels(centers), None
        assignment = space.assign(centers, objective_named(self._objective, space.metric), np.ones(len(space)))
        return assignment.labels, assignment.distances


class KMeans(_FreeCenters):
    """k-means, in place of `sklearn.cluster.KMeans`.

    By default it runs `foci.Auto(effort)`. Setting any of `init`, `n_init`, `max_iter`, `tol` and `algorithm` runs
    `foci.Lloyd` as scikit-learn would, with scikit-learn's defaults for the rest. X is never changed.

    Args:
        n_clusters, init, n_init, max_iter, tol, verbose, random_state, copy_x, algorithm: As in scikit-learn.
        effort: Scales the work of the default search.
        n_jobs: The number of threads: -1 is all the processors, and None as many as the usual limits allow.

    Attributes:
        cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_: As in scikit-learn.
        result_: The `foci.Result`, which can be certified, profiled and saved.

    Example:
        >>> foci.sklearn.KMeans(2, random_state=0).fit([[0], [2], [10], [12]]).inertia_
        4.0
    """

    _parameter_constraints: ClassVar = {
        **_FreeCenters._parameter_constraints,
        "verbose": ["verbose"],
        "copy_x": ["boolean"],
        "algorithm": [StrOptions({"lloyd", "elkan"}), None],
    }
    _objective = "kmeans"
    _classic_options = (*_FreeCenters._classic_options, "algorithm")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = None,
        n_init: Any = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str | None = None,
        effort: float = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.effort = effort
        self.n_jobs = n_jobs


class KMedians(_FreeCenters):
    """Free centres that minimise the sum of distances: coordinate medians under Manhattan, geometric under Euclidean.

    The attributes are those of `KMeans`, but `inertia_` is the sum of distances.

    Args:
        metric: "manhattan" or "euclidean".
        n_clusters, init, n_init, max_iter, tol, random_state, effort, n_jobs: As in `KMeans`.

    Example:
        >>> foci.sklearn.KMedians(2, random_state=0).fit([[0], [1], [5], [20]]).inertia_
        5.0
    """

    _parameter_constraints: ClassVar = {
        **_FreeCenters._parameter_constraints,
        "metric": [StrOptions({name for name, ours in NATIVE_NAMES.items() if ours in ("manhattan", "euclidean")})],
    }
    _objective = "kmedian"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "manhattan",
        init: Any = None,
        n_init: Any = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        random_state: Any = None,
        effort: float = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.random_state = random_state
        self.effort = effort
        self.n_jobs = n_jobs
